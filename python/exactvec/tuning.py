"""Every constant that can change a vector, and how it was found.

The defaults of options that users set, such as `dim` and `window`, stand beside those options.
`bench/suite.py --set NAME=VALUE` tries another value on every input.
"""

# Counting

SPARED_SHARE = 0.22
# Subsampling pulls far tokens into a window. They are followed until their expected factor falls
# below this, or for this many windows. Bounds on the work, not searched.
LEAST_FACTOR = 0.02
REACH_IN_WINDOWS = 20
# The bits of a window factor, and the most after a count's point: what 64-bit sums allow.
FACTOR_BITS = 24
MOST_FRACTION_BITS = 32
# A point's weight is spread over only so many of its copies. A bound on the work, not searched.
MAX_COPIES = 4
# The bootstrap cuts longer documents, so that a corpus on one line still has many. Not searched.
MOST_DOCUMENT_TOKENS = 1000

# The objective

# word2vec's power on the frequencies, for the weighting "damped".
DAMPING_POWER = 0.75
LEAST_PENALTY = 1.5
FENCE_FACTOR = 10
FENCE_POWER = 3
FENCE_SAMPLE = 1 << 20
# The vectors shrink to zero as λ nears the largest singular value of N − r qᵀ, so it stays well
# under a bound on that from so many rounds of the power method. Not searched.
LARGEST_SHARE_OF_SIGNAL = 0.2
POWER_ROUNDS = 8

# The far field

# Up to this many contexts every term is kept: an evaluation then takes about two seconds.
FULL_LIMIT = 20_000
# Three times the clusters took only a sixth off the error on the dictionaries.
EXACT_CONTEXTS = 384
CLUSTERS = 256
FAR_GROWTH = ((2, 4), (2, 16))
LLOYD_ROUNDS = 2
CHECKED_ROWS = 384
ERROR_LIMIT = 0.03
NEGATIVE_FAVOUR = 1.5
LEAST_NEGATIVE_FAVOUR = 0.5
NEGATIVE_SHORTENING = 0.35
ALIKE_NEGATIVE_SHARE = 0.4
START_ROW_POWER = 0.3
RAISED_SUMS = 1.0
# A mean near zero has no direction for its cluster to be stretched in. A guard, not searched.
SHORTEST_SQUARE = 0.1
# The rough far field has one context in so many exact, and a cluster for every so many of those.
# Chosen for the time on BlogCatalog (bench/graphs.py).
CONTEXTS_AN_EXACT = 12
EXACT_A_CLUSTER = 4
MOST_ROUGH_EXACT = 1024
# It is not used on fewer contexts, which take no time anyway, or for a smaller saving, since the
# last iteration is exact whatever happens.
FEWEST_CONTEXTS = 2000
LEAST_SAVING = 3
ROUGH_TOL = 0.15

# The start

# word2vec's power on the context frequencies.
PMI_SMOOTHING = 0.75
# Of the randomised SVD. The fit's start takes fewer rounds, since the solver mends what they miss.
OVERSAMPLING = 12
START_ROUNDS = 3
SVD_ROUNDS = 8
# The SVD makes some rows far too long and most too short. So lengths are evened out by this power,
# and capped at this multiple of their mean. Chosen for the fewest iterations on text and graphs.
LENGTH_POWER = 0.4
LONGEST_ROW = 1.3
# The mean lengths that are tried, on this many rows. A grid that holds every length seen.
LENGTHS = tuple(0.25 * 1.2**step for step in range(17))
TRIAL_ROWS = 192
# A warm start's regression for new keys: its ridge beside the features' mean square, and its
# examples. Guards against too few rows, not searched.
RIDGE = 1e-3
EXAMPLES_A_FEATURE = 16
# The rows in which each axis's largest entry is sought, to fix its sign. Any number would do.
ROWS_THAT_SET_THE_SIGNS = 4096

# The climb

# Scores on the dictionaries had levelled off here (bench/text.py), and those of walks, whose start
# is nearer, sooner (bench/graphs.py).
TOL = 0.05
LEAST_TOL = 0.002
NATS_A_KEY = 3.0
DEAR_WORK = 1e10
# On text, 0.1 gave a replicate 80% of the spread between disjoint samples, and this 93%.
REPLICATE_TOL = 0.01
# One iteration may gain little by chance, so the gain is judged over this many.
GAIN_WINDOW = 3
# A gradient this small beside the row sums has vanished, by type: some way above the rounding.
VANISHING_GRADIENT = 1e-5
FOLD_IN_TOLS = {"float32": VANISHING_GRADIENT, "float64": 1e-11}
FOLD_IN_ITERATIONS = 300
# The steps that L-BFGS remembers: fewer where they would pass so many bytes. The usual range.
LONGEST_MEMORY = 6
SHORTEST_MEMORY = 2
MEMORY_BYTES = 4 << 30
# The usual weak Wolfe conditions, the growth of a step that is too short, and the most trials.
SUFFICIENT_GAIN = 1e-4
FLATTENING = 0.9
GROWTH = 3
MOST_TRIALS = 20
# Values this many roundings apart are a tie, which the slope decides.
TIE = 16
# The preconditioner takes Cov(C) as (SHORT_ROW + |w_i|²) times the mean square of an entry of C.
# W and C move together, so neither goes the whole way. Chosen for the fewest evaluations.
SHORT_ROW = 2.0
FIRST_STEP = 0.7
SMALLEST_SQUARE = 1e-6
# The curvature of exp changes within a unit or so of logit. A few rows that stepped further would
# spoil the step for all. From 0.35 to 0.5 served text and three graphs about equally.
LONGEST_STEP = 0.4

WHITENING_ROW_POWER = 0.75
WHITENING = 0.25
READOUT_SCALE = 2.0
READOUT_LENGTH_POWER = 0.5

# Shards. These set the order of the sums, and so only the last bits.

# An observed pair costs about this many logits of the tile loop (bench/stages.py).
ENTRY_COST = 6
# Adding up a shard's gradient costs about 8 logits a context, so this keeps it near 1%.
WORK_PER_CONTEXT = 800
# Enough for 32 threads to have a block each. Shards are cut at multiples of it, so that none idles.
FEWEST_ROWS = 3072
