"""The tuned constants behind a verdict, each with its reason.

Changing one can change a verdict, so measure the effect in `benchmarks/calibration`.
Sizes that only bound time or memory stand beside the code that they bound.
"""

# Stage 1: predictions and baselines

# A third of large data is tested on this many rows, and on more if a class would have
# fewer than the second number. They show a model's instability as well as all would.
THIRD_TEST_ROWS = 1000
THIRD_TEST_ROWS_PER_CLASS = 100
# The fold factor of a model whose score depends on its training rows alone.
GREATEST_FOLD_FACTOR = 2**0.5
# Folds whose weights differ by more than this factor may favour another constant than
# all the rows do, since each fold counts equally in the mean.
UNEVEN_FOLDS_RATIO = 2
# Fitted on fewer of the very rows that it is scored on, a series' constant all but
# repeats them.
FEWEST_ROWS_PER_SERIES = 8
# Periods that fill less of their grid are more likely codes, such as 202412, or have
# closed hours, than they are a calendar with gaps.
LEAST_FILLED_GRID = 0.7
# More distinct whole numbers than this are as likely to be amounts as classes.
MOST_LIKELY_CLASSES = 20

# Stage 3: resampling

# Above this many independent rows, buckets are resampled in their place. This many
# buckets give the rows' interval to within the noise of resampling.
BUCKETS_ABOVE = 10_000
N_BUCKETS = 4096
# The jackknife leaves out one of at most this many parts, so its cost is linear.
MOST_PARTS = 200
# The default block is three times the target's design effect, so that it holds most
# of the dependence, but there must be enough blocks for resamples to differ.
BLOCK_PER_DESIGN_EFFECT = 3
FEWEST_BLOCKS = 6
MOST_BLOCKS = 10
# Most metrics are erratic on a smaller fold, so the folds are pooled.
SMALLEST_FOLD = 5
# The resamples that measure the fold factor: a ratio of variances needs fewer than
# the end of an interval does, and a scorer without a kernel is slow.
THIRDS_RESAMPLES = 500
THIRDS_RESAMPLES_WITHOUT_KERNEL = 100
# With this many models, and this many rows of the scarcest class in each fold, a
# ranking metric is resampled by its rows' influence, whose error is then negligible.
INFLUENCE_FEWEST_MODELS = 20
INFLUENCE_FEWEST_CLASS_ROWS = 400
# Where the baseline's loss is spread over less than this share of the groups, the
# ratio of losses is steadier than their difference, and decides.
RATIO_DECIDES_BELOW = 0.5
# A scorer without a kernel is called on at least this many resamples of each fold.
SMALLEST_POOL = 100
# Such a scorer merges repeated groups if, over this many probes, opposite changes to
# the groups fail to cancel by more than this share. For a mean they cancel exactly.
N_GROUP_PROBES = 24
MERGED_ASYMMETRY = 0.55
# It is a total if it acts as one to within this share. A mean is off by half or more.
TOTAL_TOLERANCE = 0.2

# Stage 4: intervals. The first three were set by simulation.

# The skewness that a loss with no ceiling is taken to have, at least.
LEAST_SKEWNESS = 1.5
# How far a sample understates the skewness of such a loss, and of a squared one.
UNBOUNDED_SKEW_MULTIPLIER = 3
SQUARED_SKEW_MULTIPLIER = 5
# Fewer resamples beyond a quantile cannot place it.
FEWEST_TAIL_RESAMPLES = 20
# The cosine test, set by simulation for errors with an autocorrelation of up to 0.9.
# It takes at least this many cosines, and one for every so many independent parts.
FEWEST_COSINES = 3
INDEPENDENT_PARTS_PER_COSINE = 6
# Where even those are too many, it has one degree of freedom for every so many
# independent parts, but no fewer than one for every so many periods, nor than 1.5.
INDEPENDENT_PARTS_PER_DEGREE = 4
PERIODS_PER_DEGREE = 30
FEWEST_DEGREES = 1.5
# A candidate's errors count for at most this many times the winner's, in the estimate
# of the winner's optimism. One that blows up on a single row would swamp it.
GREATEST_SPREAD_RATIO = 2

# Notes

# The effective size below which there is no verdict, and below which there is a note.
NO_VERDICT_BELOW = 5
FEW_UNITS_BELOW = 10
# A kind of group that makes up a tenth of all is missed by 4% of samples of 30.
FEW_GROUPS_BELOW = 30
# Groups count as unequal when the loss is spread over fewer than this many, and over
# less than this share of them. A sample then often lacks the largest.
UNEQUAL_GROUPS_BELOW = 50
UNEQUAL_GROUPS_SHARE = 0.6
# A shorter series cannot show how long its errors last.
FEW_PERIODS_BELOW = 60
# With fewer degrees of freedom, the cosine test's intervals can be too narrow.
FEW_DEGREES_BELOW = 5
# A few rows dominate the loss when they hold this share of it. A good classifier's
# loss always lies in few rows; a regressor's should not, given a hundred or more.
DOMINANT_SHARE = 0.5
DOMINANT_SHARE_IN_REGRESSION = 1 / 3
