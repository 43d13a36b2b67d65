"""The tuned constants behind a background, each with its reason.

Changing one can change which rows a seed gives, and how neutral and local they are.
Limits that only guard an input, format a message or save time stand beside their code.

Distances are in standard deviations of the outputs. A residual is the distance from a
background's mean output to f0.
"""

from math import inf

# What counts as a good background

# The largest residual that is called neutral. It moves an explanation's base value by
# a hundredth of the outputs' spread.
NEUTRAL = 0.01
# The largest residual that is called exact, which calibrated weights promise.
EXACT = 1e-10
# Kernel weights do not promise to be neutral, so they warn only of a larger residual.
KERNEL_WARNING_RESIDUAL = 0.1
# Below this effective size, explanations reflect the quirks of a few rows.
FEW_ROWS = 10
# The outputs of this many rows show their distribution well enough for a plot, for
# their spread, and to tell whether they are on a doubtful scale.
OUTPUT_SAMPLE_SIZE = 2000

# Scales

# The shape of a model's answers shows on this many rows.
PROBE_ROWS = 100
# Probabilities must sum to one within this, which allows for low precision.
PROBABILITY_SUM_TOLERANCE = 1e-3
# Above this probability, every large logit looks right, so it verifies nothing.
SATURATED_PROBABILITY = 0.99
# Logits reproduce a log probability if they are within this much of it, plus this many
# roundings of the numbers that went into it.
LOGIT_TOLERANCE = 1e-7
LOGIT_ROUNDINGS = 16
# A row this near a decision threshold, relative to the threshold's size, may fall on
# either side by rounding alone.
THRESHOLD_TOLERANCE = 1e-5
# Probabilities that a user gives must sum to one, and centred logits to zero, within
# this. It allows for single precision.
F0_SUM_TOLERANCE = 1e-6
# More distinct whole numbers than this are as likely to be amounts as class labels.
MOST_LIKELY_LABELS = 20
# Within this, stored outputs are taken to be log probabilities, or to be centred.
STORED_LOGIT_TOLERANCE = 1e-4
# A model reproduces a stored output if it is within this share of the outputs' spread,
# plus this share of the output's size. That allows for single precision.
REPRODUCTION_SPREAD_TOLERANCE = 1e-5
REPRODUCTION_SIZE_TOLERANCE = 2e-6

# Calibrations

# A calibration must give the model's own probabilities within this. A steep step of an
# isotonic one magnifies the rounding of scores in single precision.
CALIBRATION_TOLERANCE = 1e-3
# Probabilities that differ by less than this, relative to their size, are the same.
PLATEAU_TOLERANCE = 1e-12
# A narrower run of outputs with one probability is rounding, and not a plateau.
NARROWEST_PLATEAU = 1e-4
# A step in probability below this share of the largest has no direction that counts.
NEGLIGIBLE_STEP = 1e-4

# Whitening, and the convex hull

# An output has passed through several operations, so it may be off by this many
# roundings.
OUTPUT_ROUNDINGS = 8
# A direction in which the standardised outputs spread less than this is rounding, not
# signal.
FLAT_SPREAD = 1e-6
# How far f0 may lie from the outputs along such a direction. It is ten times their
# largest spread there, which leaves room for rows in the tails.
FLAT_TOLERANCE = 10 * FLAT_SPREAD
# How far f0 may lie from a constant output, relative to its size. A mean that was
# summed naively can be off by far more than one rounding.
CONSTANT_TOLERANCE = 1e-11
# f0 is in the hull if it is this near, which leaves room for an exact background.
HULL_TOLERANCE = EXACT / 10
# A row must lie beyond the separating plane by this share of the plane's distance.
# Otherwise rounding alone would keep the search for the hull's nearest point going.
PLANE_TOLERANCE = 1e-9
# That search takes in this many rows at a time for each dimension, and starts with
# this many such batches. A few passes over all the rows then suffice.
HULL_BATCH_PER_DIMENSION = 4
HULL_FIRST_BATCHES = 4

# Equal weights: the size and the start

# SHAP's own explainers keep 100 rows of a background.
DEFAULT_SIZE = 100
# Below this many rows, the default size is over half of the population and leaves
# little choice, so another size is taken if that one is neutral.
SMALL_POPULATION = 2 * DEFAULT_SIZE
# The multiples of the size to try after a miss, nearest first. Fewer rows reach farther
# into a tail, and more rows allow finer steps.
OTHER_SIZE_FACTORS = (1 / 2, 2, 1 / 4, 4, 1 / 8)
# Beyond this the linear programme takes minutes, so the search starts from the nearest
# rows, and no other size is tried.
MOST_DIMENSIONS = 64
# The programme's first pool holds this many rows for each row wanted, so that it has a
# choice and is still small.
POOL_PER_ROW = 3
# The pool stops growing once new rows could lower the total squared distance by less
# than this share. The swaps that follow give up more than that.
POOL_LEAST_GAIN = 0.02
# The programme's cost for a unit of imbalance, where a row's coordinates are at most
# one. It is so high that balance comes before nearness.
IMBALANCE_COST = 1e4
# With one output and at least this many rows, the nearest rows are a few swaps from
# neutral if their imbalance is only chance: if its squared z-score is at most this.
CHANCE_FEWEST_ROWS = 50
CHANCE_SQUARED_Z = 6

# Equal weights: the swaps

# The search stops at this residual, which no explanation would show.
NEGLIGIBLE_RESIDUAL = 1e-7
# The factors by which the rows' total squared distance may grow, in successive steps.
# The first lets the rows lie about a fifth farther from f0, the second twice as far.
DISTANCE_GROWTH_STEPS = (1.45, 4.0, inf)
# Tied outputs have no rows slightly farther out, so the first step gains little. They
# take the later steps until the residual is this small.
TIED_RESIDUAL = NEUTRAL / 100
# Below this residual, another search for a compound move does not pay for its time.
COMFORTABLE_RESIDUAL = NEUTRAL / 4
# A move must shrink the imbalance to this share of itself. That is more than rounding,
# or ties would cycle.
PROGRESS = 0.9999
# Each round of pairing doubles the number of swaps in a move.
PAIRING_ROUNDS = 4
MOST_SWAPS_PER_MOVE = 2**PAIRING_ROUNDS
# The growth in distance is budgeted for a swap of one row in this many, so that no one
# entering row uses it all.
ROWS_PER_SWAP = 10
# The rows that may enter: cheap ones for fine steps, and random ones for long steps.
# With the rows that may leave, they bound the table of all single swaps.
CHEAP_SPARE_ROWS = 600
RANDOM_SPARE_ROWS = 200
SPARE_ROWS = CHEAP_SPARE_ROWS + RANDOM_SPARE_ROWS
MOST_LEAVING_ROWS = 200
# Tied outputs get more spare rows, as copies of an output count once in that table.
TIED_SPARE_ROWS = 2 * SPARE_ROWS
# The moves that each round keeps. A round's time grows with the square of this.
KEPT_MOVES = 400
# For each move to be kept, this many are shortlisted. The rest prove to be duplicates,
# too costly, or (more often for pairs of moves) to use a row twice.
SWAPS_SHORTLISTED_PER_KEPT = 2
PAIRS_SHORTLISTED_PER_KEPT = 5

# Equal weights: the last resorts

# The positions tried for a window of rows on each side of a hole in the outputs. The
# swaps that follow make up for the coarseness.
WINDOW_POSITIONS = 200
# Residuals that agree to this many decimals are equal, so the more local rows win.
RESIDUAL_DECIMALS = 9
# Enumerating counts takes exponential time, so it is tried for at most this many
# distinct outputs, and follows at most this many partial choices at once.
MOST_ENUMERATED_VALUES = 24
MOST_PARTIAL_CHOICES = 6000

# Kernel and calibrated weights

# The Gaussian kernel ends at this many bandwidths, where it is 1% of its peak.
GAUSSIAN_REACH = 3.0
# The default neighbourhood of n rows in d dimensions holds max(100, 20 d, 2 sqrt(n)).
# The count grows and the width shrinks with the rows, as in any local estimate, but
# slowly: an explainer pays for every row.
NEIGHBOURS_FEWEST = 100
NEIGHBOURS_PER_DIMENSION = 20
NEIGHBOURS_PER_ROOT_ROW = 2
# Ties and holes can draw most of the data into a default neighbourhood, so calibration
# thins one that holds over this many times its usual count.
MOST_SWELLING = 4
# By default the whole population is thinned to this many rows. Their standard errors
# are under a quarter of those of 100 rows, and boosted trees take under twice as long.
POPULATION_MOST_ROWS = 2000
# Predicting mixtures takes a time in proportion to the background's rows. Beyond this
# many rows of a whole population, the user is told so before the wait.
SLOW_ROUTE_MOST_ROWS = 500
# The kernel reaches a little beyond the last row, which would otherwise get no weight.
RADIUS_FACTOR = 1.001
# The least radius, for rows that lie on f0 itself. Any rows within it are exact.
SMALLEST_RADIUS = EXACT / 100
# Widening doubles the count of rows, but an empty or tiny count jumps to this.
FEWEST_AFTER_WIDENING = 20
# A default bandwidth widens until the effective size is well clear of a warning, or
# until a doubling raises it by less than this factor.
WANTED_EFFECTIVE_SIZE = 3 * FEW_ROWS
LEAST_WIDENING_GAIN = 1.05
# Calibration drops the rows that together hold less weight than this. They cost an
# explainer time, and hardly move the mean.
NEGLIGIBLE_WEIGHT = 1e-3 * EXACT
# A tilt that leaves a larger residual has failed. The other half of `EXACT` is room
# for rounding.
LARGEST_TILT_RESIDUAL = EXACT / 2

# Newton's method for the tilt

# It converges quadratically, so a residual near rounding costs a step or two more.
NEWTON_RESIDUAL = 1e-4 * EXACT
# Only an f0 on the edge of the hull, where the slope is infinite, needs many steps.
NEWTON_MOST_STEPS = 200
# These shares of the largest curvature and of the squared residual are added to each
# curvature. They keep the step finite when one row holds nearly all the weight.
CURVATURE_DAMPING = 1e-15
RESIDUAL_DAMPING = 1e-6
# One step raises no log weight by more than this, so that `exp` cannot overflow.
LARGEST_LOG_STEP = 30
# A step must gain this share of what its slope promises (Armijo's condition). After
# this many halvings it is too short to matter.
SUFFICIENT_DECREASE = 0.1
MOST_HALVINGS = 40

# Features that the background holds fixed. The thresholds were chosen on the
# tuning tables of `benchmarks/references.py`.

# A column is suspect if the background keeps less than this share of its variation.
# The screen is loose: a label that rises from 55% of rows to 80% keeps 0.6, and can
# already have stopped being anyone's first reason.
FIXED_MOST_KEPT_VARIATION = 0.8
# It matters if it makes up this share of the way from some rows to the population.
FIXED_LEAST_SHARE = 0.2
# It is hidden if, against the background, it loses this much of that share, and this
# many standard errors. The way to a background is short, so its shares are noisy.
FIXED_LEAST_LOSS = 0.15
FIXED_LEAST_Z = 3
# Any loss will do if this share of the rows have the very value of their donor.
FIXED_LEAST_MATCHES = 2 / 3
# Every tilt towards f0 takes some of a share, so a whole population must lose more.
FIXED_LEAST_LOSS_OF_TILTED = 0.6
# A share of a shorter way than this, in standard deviations, is noise. A side of f0
# that holds most of the rows lies that close to the population by its nature.
FIXED_LEAST_DISTANCE = 0.5
# Columns are compared on this many rows, which gives a percentage to about 2 points.
FIXED_SAMPLE_SIZE = 600
# They are drawn from at most this many, which hold 200 rows of a side of one in 100.
FIXED_MOST_ROWS = 20_000
# These bound the model's work: 2 * 200 predictions for each suspect and side of f0.
FIXED_ROWS_PER_SIDE = 200
FIXED_MOST_SUSPECTS = 6
FIXED_MOST_SIDES = 6
# Wider tables, such as counts of words, would be costly to make dense, and no one of
# their columns is likely to hold a large share.
FIXED_MOST_COLUMNS = 1000
