"""The tuned constants behind a verdict, each with its reason.

Changing one can change a verdict, so measure the effect in `benchmarks/calibration`.
Limits on time or memory, and tolerances for rounding, stand beside their code.
"""

# Stage 1: predictions and baselines

# A third of large data is tested on this many rows, and on more if a class would have
# fewer than the second number. They show a model's instability as well as all would.
THIRD_TEST_ROWS = 1000
THIRD_TEST_ROWS_PER_CLASS = 100
# The fold factor of a model whose score depends on its training rows alone.
GREATEST_FOLD_FACTOR = 2**0.5
# Forward splits have no thirds, so this many of the first, which are the smallest, are
# fitted again with other seeds. As with thirds, that costs about one more fit.
FORWARD_SEED_TRIALS = 3
# Each horizon is a segment. More are joined into ranges, since a longer table is not
# read, and the correction for its length would cost every horizon power.
MOST_HORIZONS = 12
# In a backtest, the constant of all series is a baseline if its error is under this
# multiple of that of their own. The slack is for metrics other than the absolute error.
POOLED_LOSS_RATIO = 1.1
# Holidays leave a few cutoffs without a value. With more, the history is incomplete.
MOST_STALE_SHARE = 0.1
# The simple baselines give no label or leaf with fewer rows an answer of its own, so
# that identifiers and free text cannot be memorised.
SIMPLE_LEAST_ROWS = 5
# Each cell's mean includes this many rows at the overall mean, so no class has none.
SIMPLE_PRIOR_ROWS = 0.5
# The best column tries numbers in this many ranges. The tree cuts between the finest.
SIMPLE_RANGES = (2, 4, 8, 16, 64, 256)
# It is chosen by holding out each of this many parts of the training rows.
SIMPLE_INNER_PARTS = 5
# Eight leaves can be read at a glance.
SIMPLE_TREE_DEPTH = 3
# The commonest labels of a column that are told apart. The tree orders labels by their
# outcomes, so with many it would prefer a column of noise. The linear model shrinks.
SIMPLE_TREE_LABELS = 32
SIMPLE_LINEAR_LABELS = 256
# The columns of a sparse matrix that the tree and the best column look at closely.
SIMPLE_SPARSE_COLUMNS = 100
# Of a target that is never negative, a line predicts at least this share of the mean.
SIMPLE_FLOOR_SHARE = 0.01
# Folds whose weights differ by more than this factor may favour another constant than
# all the rows do, since each fold counts equally in the mean.
UNEVEN_FOLDS_RATIO = 2
# Fitted on fewer of the very rows that it is scored on, a series' constant all but
# repeats them.
FEWEST_ROWS_PER_SERIES = 8
# The quantiles of fewer errors of a naive forecast do no better than its value alone.
FEWEST_KNOWN_ERRORS = 3
# Each distance of a naive forecast's errors costs a sort. Beyond this many seasons,
# only distances that are this ratio apart are measured, and the others are stretched.
MOST_EXACT_DISTANCES = 100
LONG_DISTANCE_RATIO = 1.1
# A quantile that is below the one before this many times as often as above it is more
# likely a misplaced column than a crossing.
FALLS_PER_RISE = 3
# Periods that fill less of their grid are more likely codes, such as 202412, or have
# closed hours, than they are a calendar with gaps.
LEAST_FILLED_GRID = 0.7
# More distinct whole numbers than this are as likely to be amounts as classes.
MOST_LIKELY_CLASSES = 20
# A gap is a whole number of steps if it is within this share of one. Months differ in
# length by up to 11%, and so, by less, do the days on which clocks change.
GAP_TOLERANCE = 0.12
# Dates are monthly if they are within this share of a month from whole months apart.
# The last business days of months stray by up to five days.
MONTH_TOLERANCE = 0.17
# Series share a spacing if this share of their own gaps are whole multiples of it. By
# chance, a quarter would be.
LEAST_REGULAR_GAPS = 0.9
# With fewer gaps between dates, a long one is no exception to a rule.
FEWEST_GAPS_FOR_A_BREAK = 10
# Fewer dates span too few weeks to show that some weekday never has a row.
FEWEST_DATES_FOR_WEEKDAYS = 11
# Fewer days cannot show that some hour never has one.
FEWEST_DAYS_FOR_HOURS = 3
# A weekday or an hour is closed, and its rows are strays, if it has rows at most this
# share as often as the fullest. So is one that has a single row in this many weeks.
STRAY_SHARE = 0.1
FEWEST_CYCLES_FOR_STRAY = 4
# A weekday that has rows at most this share as often may be thought of as closed.
RARE_WEEKDAY_SHARE = 0.5
# Predictions are in another coding if decoding them makes many more of them right: more
# than this many rows, and more than one row in so many. Less could well be chance.
RECODING_GAIN_ROWS = 5
RECODING_GAIN_ONE_ROW_IN = 20
# This many of a custom splitter's splits show whether it goes forward in time. There
# may be as many splits as rows, so not all are made.
SPLITS_INSPECTED = 5
# Besides a half, this many quantiles of the series' positive shares are tried as the
# threshold for the positive label: one at every 5%. Each costs a pass over the rows.
N_SERIES_THRESHOLDS = 21
# A trained baseline's class is plainly outnumbered in the scored rows if it trails by
# this many standard errors. Of two equal classes, one does so in 1 sample of 740.
OUTNUMBERED_BY_ERRORS = 3

# Stage 2: metrics, and their best trivial baselines

# A search tries this many of the most frequent classes or labels as constants. A
# rarer one is seldom the best, and each may cost a call of a slow scorer.
MOST_CONSTANTS = 20
# Without a kernel, the best constant is sought among quantiles of the target, or
# probabilities, at this many levels: every 2.5%. Each costs a call of the scorer.
N_SEARCH_LEVELS = 41
# For a regression, it then calls the scorer at most this often to refine the best.
MOST_REFINING_STEPS = 20
# Guesses are tried in proportion to the class frequencies to these powers. The best
# guess for a macro average lies in or very near this family. The plainest come first.
GUESS_POWERS = (1, 0, 0.5, 1.5, 2, 3, 5)
# A guess of several outputs has too many outcomes to list, so its terms are averaged
# over this many draws. The noise left is small beside that of the rows themselves.
GUESS_DRAWS = 32
# Each draw of a guess costs a call for each resample, so a resample takes only this
# many. They show how the score moves with the rows, though not just where it lies.
GUESS_DRAWS_PER_RESAMPLE = 4
# A probe is scored in this many orders, the given one included. A score that takes few
# values can be the same in two orders by luck.
N_PROBE_ORDERS = 4
# A scorer reads neighbouring rows if this many trials agree, as by luck they do twice
# in a million.
N_NEIGHBOUR_TRIALS = 20
# Curves with no more bins than this, in all, stay exact. They have few positives or few
# distinct scores, which makes the tangent poor and the exact form cheap.
MOST_EXACT_BINS = 2048
# With many models, the exact form is too slow for all but the shortest curves.
MOST_EXACT_BINS_WITH_MANY_MODELS = 128
# On large data, values that no resample's quantile can reach are merged, which leaves
# few to accumulate. A resample lacks all of this many largest values with a chance of
# about exp(-64).
LARGEST_VALUES_KEPT = 64
# Nor does its weight below a value stray by this many standard deviations.
QUANTILE_REACH = 8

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
# The resamples of the fits on thirds or with other seeds: a variance needs fewer than
# the end of an interval does, and a scorer without a kernel is slow.
REFIT_RESAMPLES = 500
REFIT_RESAMPLES_WITHOUT_KERNEL = 100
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

# Stage 4: intervals

# The skewness that a loss with no ceiling is taken to have, at least. It and the two
# multipliers were set by simulation.
LEAST_SKEWNESS = 1.5
# How far a sample understates the skewness of such a loss, and of a squared one.
UNBOUNDED_SKEW_MULTIPLIER = 3
SQUARED_SKEW_MULTIPLIER = 5
# For stable models, the variance between folds counts as luck only beyond this multiple
# of what the rows explain. With five folds and no luck, it gets there in 9% of studies,
# and a power of 80% falls to 77%. At a multiple of 1 it would fall to 67%.
STABLE_FOLD_VARIANCE_RATIO = 2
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
# An end of a difference is withheld beyond this multiple of the larger score, if it is
# also beyond this multiple of the largest difference that the scores' intervals allow.
# A correction for many tests seldom doubles the reach of an interval that is of use.
FARTHEST_END_IN_SCORES = 5
FARTHEST_END_IN_REACHES = 2
# A candidate's errors count for at most this many times the winner's, in the estimate
# of the winner's optimism. One that blows up on a single row would swamp it.
GREATEST_SPREAD_RATIO = 2
# A scorer is biased if its resamples are shifted by this many standard errors. Set by
# simulation: the usual metrics stay below it, and a calibrated model's binned error
# passes it wherever the bias could decide a verdict.
BIASED_SHIFT = 0.4
# The shift must also be this share of the score. A mean of R² or F1 over small folds
# has a steady shift below it, where a score that is all noise has one of about 0.4.
BIASED_SHARE = 0.1
# The bias is taken to be up to this many times that shift. A resample has twice the
# sample's noise variance, so a bias in proportion to the noise is 1 / (sqrt(2) - 1) =
# 2.4 shifts. It is more where bins hold few rows.
BIAS_PER_SHIFT = 3
# A scorer that depends on the order of the rows is tried in this many random orders.
N_OTHER_ORDERS = 40
# The given order stands out if its score is this many of their standard deviations from
# their mean. For rows that came in a random order, that happens once in 200.
ORDER_STANDS_OUT = 3
# An interval then reaches this many standard deviations past their mean, and so holds
# the score in nearly any order.
ORDER_SPREADS = 2

# Below this many units on which two systems' item scores differ, the sample is not
# trusted to show how large a difference can be. From here on, scores of 0 and 1 have a
# half-width above that floor anyway.
FEW_DISCORDANT_BELOW = 10

# Notes

# The effective size below which there is no verdict, and below which there is a note.
NO_VERDICT_BELOW = 5
FEW_UNITS_BELOW = 10
# A rival is tested against a trivial baseline if it has less than this share of the
# model's lead over that. One with more is hardly misaligned, however few the rows.
WEAK_RIVAL_SHARE = 0.5
# That test decides only a note, so it takes few resamples. Its tail is strict, so that
# just one misaligned file in 200 passes by chance.
RIVAL_CHECK_RESAMPLES = 400
RIVAL_CHECK_TAIL = 0.005
# One column is far above a trivial baseline if it closes this share of the gap to a
# perfect score.
ONE_COLUMN_SKILL = 0.5
# It is about as good as the model with this share of the model's lead. By ROC AUC, a
# leak that misses one positive in 50 has about 0.98. The best column of the breast
# cancer table, which is no leak, has 0.93 to 0.96.
ONE_COLUMN_SAME_SHARE = 0.97
# This share is enough where the model is not clearly better.
ONE_COLUMN_NEAR_SHARE = 0.9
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

# Calibration

# The recalibrated rival answers each fifth of the rows from the other four. In time it
# has more stretches, because the first has no past, and so repeats the model.
RECALIBRATION_PARTS = 5
RECALIBRATION_STRETCHES = 20
# What stands for a probability of zero in a logit lies between these. The first keeps
# one sure mistake from deciding a fit, and the second suits a vote of a few members.
ZERO_PROBABILITY_LIMITS = (1e-12, 0.005)
# So many steps of the logit give the intercept and slope of the rows to three digits.
CALIBRATION_CELLS = 200
# The most bins in the reliability plot, their fewest rows, and its histogram's steps.
RELIABILITY_BINS = 10
FEWEST_ROWS_IN_BIN = 20
SPREAD_STEPS = 40
# The note needs a test at this level, and logits that are typically off by this much:
# five points at a probability of a half, or a fifth of a small risk.
MISCALIBRATED_ERROR_RATE = 0.025
MATERIAL_LOGIT_SHIFT = 0.2

# Features that overlap

# Two columns with this rank correlation each keep a tenth of their variance to
# themselves, so each shows about a tenth of what they gain together. A sum of
# columns is held to the same tenth, the usual limit of 10 on variance inflation.
OVERLAP_CORRELATION = 0.95
# A term of such a sum is named if it explains this share of what the others leave.
OVERLAP_TERM_SHARE = 0.2
# An overlap must show on this many rows that lack a column's commonest value. Among
# thousands of sparse columns, two would agree on fewer by chance.
OVERLAP_FEWEST_ROWS = 8

# Slices

# A rule needs this many rows in each half, and this share of the searched half.
SLICE_FEWEST_ROWS = 20
SLICE_LEAST_SHARE = 0.001
# Only the commonest labels of a column are conditions.
SLICE_MOST_LABELS = 50
# The pairs of columns grow with their square, so a wider table pairs only its best.
SLICE_MOST_PAIRED_COLUMNS = 30
# A second condition nearly always gains a little by chance, so it must gain more.
SLICE_PAIR_DISCOUNT = 0.95
# Of the best rules, this many are inspected for a shortlist that the metric rescores.
SLICE_MOST_INSPECTED = 300
SLICES_SHORTLISTED = 10
# Rules whose Jaccard index reaches this are much the same slice.
SLICE_MOST_OVERLAP = 0.5
# A rule must keep this share of its score without the rows of worse rules.
SLICE_OWN_SHARE = 0.5
# Where a model's wins are rare, a slice must expect this many: it then lacks them all
# with a chance of exp(-6), or 0.25%. Not so if it loses this multiple of their worth.
SLICE_FEWEST_WINS = 6
SLICE_BEYOND_WINS = 2
# The rules tested for each metric. Each one more widens the intervals of all.
SLICES_TESTED = 3
