"""The tuned constants of explanations, each with its reason."""

# Predicting mixtures of rows

# Ten features have 1,024 subsets to predict for each background row, and each further
# feature doubles that. Beyond ten, orders of the features are sampled instead.
MOST_ENUMERATED_FEATURES = 10
# Mixtures go to the model in tables of about this many entries: enough to outweigh the
# fixed cost of a call, in about 8 MB.
ENTRIES_PER_PREDICTION = 1_000_000
# Taken off a number of orders before it is rounded up, so that 5.000000000000001 is 5.
ORDER_COUNT_SLACK = 1e-9

# Standard errors

# The jackknife leaves out each of this many parts of the background. With ten parts,
# 1.96 errors would cover only 92%: Student's t has heavy tails.
N_PARTS = 20

# Checking the results

# An exact route must reproduce the model on this many pairs of background rows, and on
# a mixture of each. Few will do, since every explained row is checked too.
N_PROBES = 64
# The relative errors that a short sum can gather in each precision.
FLOAT64_ROUNDING = 1e-12
FLOAT32_ROUNDING = 1e-6
# A probability near one may be off by this many times the spacing of floats there.
PROBABILITY_ROUNDINGS = 2
# Two encodings of the same value may differ by this much, as preprocessing may work in
# float32.
ENCODING_RTOL = 1e-6
ENCODING_ATOL = 1e-12
# Contributions from mixtures add up by construction, unless the model's output for a
# row varies between calls. It may vary by rounding: by the first share of the sizes of
# what is added, plus the second share of the largest output, which may be a float32.
ADDITIVITY_RTOL = 1e-4
OUTPUT_RTOL = 2e-6
# Weights that differ by no more than this are equal but for rounding.
EQUAL_WEIGHTS_ATOL = 1e-12

# Chunks of explained rows

# A chunk's largest array has about this many entries, or 32 MB, however many rows are
# explained.
ENTRIES_PER_CHUNK = 2**22
# Predicting mixtures is slow, so it gets enough chunks to report progress in steps of
# 5%, and to keep every worker busy until the end.
FEWEST_SLOW_CHUNKS = 20
CHUNKS_PER_WORKER = 4

# Trees. The first five keep temporary arrays near the size of a processor's cache. Each
# timing is of that bound alone, on 100 boosted trees of depth 8.

# A section's array of failed tests has about two rows for each leaf.
LEAVES_PER_SECTION = 2048
# Leaves times slots in a batch. Without a bound, explaining takes 1.5 times as long.
SHARES_PER_BATCH = 384
# Explained rows. Without a bound, 4,000 rows take 1.3 times as long.
ROWS_PER_PASS = 1024
# Splits times rows. Without a bound, explaining takes 8% longer.
COMPARISONS_PER_PASS = 2**16
# Pairs of a row's pattern and a background row's, where there is no table.
PAIRS_PER_PASS = 2**18
# The most patterns times parts for which a leaf's shares are tabulated. A larger table
# would be costly to fill and to keep, and most of it would never be read.
LARGEST_SHARE_TABLE = 2**10
# Tables and histograms of the background are kept for later calls, up to 256 MB.
KEPT_BYTES = 2**28
