"""The engine's constants, and how each was found. Each job has a module of its own like this.

They shape new fits only: a stored file holds whatever it needs. The defaults of options
that users set, such as `dim`, stand beside those options.

"The suite" is bench/suite.py, whose `--set NAME=VALUE` tries another value on every input.
"""

# Outliers

# A value is an outlier above the fence FACTOR·q90·(q90 / median)^POWER. The quantiles are taken on
# a sample of about FENCE_SAMPLE values. Set by hand to leave normal clouds of 1 to 50 dimensions
# inside, and the suite's faults outside.
FENCE_FACTOR = 10
FENCE_POWER = 3
FENCE_SAMPLE = 1 << 20

# The objective

# A floor on the penalty, for sparse graphs. Cora and Citeseer want more at d = 16, and less at 128.
LEAST_PENALTY = 2.0
# The default stops growing at this times √d. On Wikipedia, 0.7 to 1.4 score alike, and 3.4 loses
# 0.03 on syntactic analogies.
PRIOR_PENALTY = 1.3
# The vectors shrink to zero as λ nears the largest singular value of N − r qᵀ, so λ stays under
# this fraction of a bound on it. At 0.2 the suite's flat matrix overfits. The floor has a
# fraction of its own, since at 0.25 it flattens a short path.
MAX_PENALTY_FRACTION = 0.25
FLOOR_PENALTY_FRACTION = 0.2
# Rounds of power iteration for that bound. A penalty above the noise level lies near the bound, so
# it takes the second number: with the first, the bound on Citeseer with features was a fifth too
# low.
POWER_ROUNDS = 8
HEAVY_POWER_ROUNDS = 24

# The far field

# Up to this many contexts every term is kept: an evaluation then takes about two seconds.
FULL_LIMIT = 20_000
# Beside a block and the highest logits, 384 and 256 scored no better on Wikipedia, and 64 and 128
# lost 0.02 on semantic analogies.
EXACT_CONTEXTS = 96
CLUSTERS = 192
LLOYD_ROUNDS = 2
# The dense block's size, in terms per observed pair. On Wikipedia, four times as many gained under
# 0.01 on analogies, in a fifth more time.
BLOCK_TERMS_A_PAIR = 0.5
# A row's highest logits are this fraction of its pairs, within these limits. With none, Wikipedia
# loses 0.03 on semantic analogies, and DBLP's error is three times as large. The search keeps at
# most 96.
HIGHEST_PER_PAIR = 1 / 32
HIGHEST_LOGITS = (32, 96)
# Each step is checked against the full softmax on this many rows, which takes about a twentieth of
# an iteration. It is rejected if the true objective falls by this many standard errors.
CHECKED_ROWS = 384
REJECTION_Z_SCORE = 2.0
# If a far field's own gain is still this multiple of the tolerance, it is rebuilt before the fit
# may stop. Without this, DBLP stopped after 14 iterations and lost 0.6 points.
STALE_GAIN = 2.0
# The size of the rough far field that precedes a full softmax: contexts per exact context, the most
# exact contexts, and exact contexts per cluster. Chosen for the time on BlogCatalog.
CONTEXTS_PER_EXACT = 12
MOST_ROUGH_EXACT = 1024
EXACT_PER_CLUSTER = 4
# The rough far field is skipped on fewer contexts, which are fast anyway, or if it would speed up
# an evaluation by a smaller factor, since the last iteration is always exact.
FEWEST_CONTEXTS = 2000
LEAST_SAVING = 3

# Light pairs

# A far field treats about PAIRS_IN_ANY_CASE + PAIRS_A_KEY·keys unordered pairs exactly. On
# Wikipedia, 14 million in all gained about 0.01 on analogies, in a third more time.
PAIRS_IN_ANY_CASE = 2_000_000
PAIRS_A_KEY = 16
# The size of the sample that sets the threshold under which pairs are light.
SURVEYED_ENTRIES = 1 << 19

# The start

# word2vec's power on the context frequencies. Taken as it is.
PMI_SMOOTHING = 0.75
# Rows and columns of PMI are weighted by their sums to this power. A tied fit uses the second,
# which also decides how many axes are negative. At 0 the novels got 3 of those and lost 0.1 on
# analogies. At 0.3 each corpus loses about 0.01 on the syntactic ones.
START_ROW_POWER = 0.3
TIED_START_ROW_POWER = 0.4
# For an operator, this multiple of the median is added to the row and column sums, as in
# regularised spectral clustering. It gains Cora 2 points at d = 16, and 3 or 10 gain no more.
RAISED_SUMS = 1.0
# Eigenvalues are ranked by magnitude, and a negative one is weighted by the first of these, plus
# the second times the evidence.
# More helps the novels' analogies; under 1, items that are bought together get positive axes.
LEAST_NEGATIVE_WEIGHT = 0.5
NEGATIVE_WEIGHT = 1.5
# The randomised SVD's extra columns and power iterations. On the corpora, each iteration up to 5
# leads to a slightly higher objective.
OVERSAMPLING = 12
START_ROUNDS = 4
# pmi_embedding has no solver to correct an inaccurate SVD, so it takes more rounds.
SVD_ROUNDS = 8
# The start's mean vector length is chosen from this grid, on a sample of TRIAL_ROWS rows. The grid
# covers every length that has been seen.
LENGTHS = tuple(0.25 * 1.2**step for step in range(17))
TRIAL_ROWS = 192
# A warm start's regression for new keys: the ridge, relative to the features' mean square, and the
# training rows per feature. They guard against too few rows, and were not tuned.
RIDGE = 1e-3
EXAMPLES_PER_FEATURE = 16

# The optimisation

# A default fit stops when its recent gain is under this many nats per key. The threshold falls in
# proportion where an evaluation takes under DEAR_WORK multiplications, and always stays between
# LEAST_TOL and TOL of the whole gain. On the suite, the novels and d = 16 need this much. Half as
# many iterations again gain Wikipedia under 0.01.
NATS_PER_KEY = 3.0
DEAR_WORK = 1e10
# Where keys have few observations, as in a sparse graph, a gain of this many nats a pair is pursued
# too. At 0.02, DBLP stops 0.3 points lower.
NATS_PER_PAIR = 0.012
TOL = 0.05
LEAST_TOL = 0.002
# LEAST_TOL for a far field, whose gains come in bursts as it is rebuilt. On Wikipedia's 30,000 most
# frequent words, this gains 0.01 on semantic analogies.
LEAST_FAR_TOL = 0.001
# The tolerance at which the start's clusters are replaced. Not tuned.
ROUGH_TOL = 0.15
# On text, 0.1 gave a replicate 80% of the spread between disjoint samples, and this 93%.
REPLICATE_TOL = 0.01
# This fraction of the rise from the start to the baseline counts as gain. At 1, Cora with features
# stopped at zero.
RECOVERY_FRACTION = 0.04
# One iteration may gain little by chance, so the gain is judged over this many.
GAIN_WINDOW = 3
# A gradient has vanished at this size relative to the row sums, which is some way above rounding.
VANISHING_GRADIENT = 1e-5
FOLD_IN_TOLS = {"float32": VANISHING_GRADIENT, "float64": 1e-11}
FOLD_IN_ITERATIONS = 300
# The length of the L-BFGS history, which shortens where it would exceed MEMORY_BYTES. On the
# dictionaries, 6 did no better than 4. With more than WHOLE_MEMORY_NUMBERS parameters, the history
# and the gathered tables are kept in bfloat16.
LONGEST_MEMORY = 6
SHORTEST_MEMORY = 3
MEMORY_BYTES = 1 << 27
WHOLE_MEMORY_NUMBERS = 1 << 21
# The usual weak Wolfe conditions, the growth of a step that is too short, and the most trials.
WOLFE_C1 = 1e-4
WOLFE_C2 = 0.9
GROWTH = 3
MOST_TRIALS = 20
# A step this short shows that the history misleads, as it does near a saddle, so L-BFGS restarts.
# Without this, fits under a heavy penalty stalled with a quarter of their gain.
RESTARTING_STEP = 0.15
# Values within this many machine epsilons count as equal, and the slope decides between them.
TIE_EPSILONS = 16
# The preconditioner takes Cov(C) as (SHORT_ROW + |w_i|²) times the mean square of an entry of C.
# Both keep its factors finite near zero; the dictionaries cannot tell 0.5 from 2.
SHORT_ROW = 2.0
SMALLEST_SQUARE = 1e-6
# The curvature of exp changes within a unit or so of logit. A few rows that stepped further would
# spoil the step for all. From 0.4 to 0.55 serve alike, and 0.7 outruns the far field.
LONGEST_STEP = 0.5

# The readout

# With full evidence, each principal axis longer than the mean is scaled by its variance to the
# power −WHITENING. Rows are weighted by their sums to the second power. At 0.35, the first
# trades 0.007 of Wikipedia's syntactic analogies for 0.002 of similarity.
WHITENING = 0.25
WHITENING_ROW_POWER = 0.75
# A variance counts as at most this many times the mean, as Wikipedia's longest is. A longer axis is
# one of a few that hold all the structure, as in the suite's planted inputs.
MOST_WHITENED_RATIO = 5.0
# With no evidence, the negative axes lose the first fraction of their length. Alice's neighbours
# gain from it, and at 0.5 Wikipedia loses 1.6 points. In baskets they keep the second fraction.
NEGATIVE_SHORTENING = 0.35
ALIKE_NEGATIVE_FRACTION = 0.4
# Lengths are scaled to this mean, and then taken to the power, which no cosine sees.
# That gains about a point in node classification on BlogCatalog and Wikipedia.
READOUT_SCALE = 2.4
READOUT_LENGTH_POWER = 0.5
# The rows in which each axis's largest entry is sought, to fix its sign. Any number would do.
SIGN_SAMPLE_ROWS = 4096

# Subwords, and any other regression on the keys' features

# How much an n-gram counts, for each length from 1: at a key's start, inside it, and at its end.
# The marks at the ends count as characters. Equal scales cost the novels 0.01 on two sets.
NGRAM_SCALES = ((0, 0, 0), (0, 0, 0.5), (0.5, 0.2, 0.25), *[(1, 0.35, 0.25)] * 3, (1, 0, 0))
# For an n-gram of Chinese, Japanese or Korean characters, however short. Not tuned.
WIDE_NGRAM_SCALE = 0.5
# The ridge, and the number of observations at which a key has half weight in the regression. From
# 0.5 to 1.2 and from 30 to 300, these kept the novels' similarity scores best.
SPELLING_RIDGE = 0.5
HALF_TRUSTED_OBSERVATIONS = 150
# The weight of a key's spelling beside its fitted direction. Under 1.5 the dictionaries lack three
# quarters of fastText's syntactic analogies, and at 2 the novels lose 0.01 on WS353. It falls in
# proportion where `Ridge.agreement` is under FULL_AGREEMENT: English and German have 0.4 or more,
# and random ids none.
SUBWORD_WEIGHT = 1.6
FULL_AGREEMENT = 0.25
# Bounds on the time and the memory, which only the code corpus reaches. Not tuned.
MOST_SPELLING_KEYS = 250_000
MOST_NGRAMS_PER_LENGTH = 120_000
# With more n-grams of one length than this, those of a single key go. They doubled the size, and
# changed no score on the corpora.
FEW_NGRAMS = 2000
# Conjugate gradient steps: twice as many changed no similarity score by over 0.001. Axes are solved
# in blocks of about RIDGE_NUMBERS coefficients.
RIDGE_STEPS = 6
RIDGE_NUMBERS = 1 << 23
# The agreement is measured on this many leading axes, with every k-th key held out.
AGREEMENT_AXES = 16
RIDGE_HOLD_OUT_EVERY = 5

# Tuning on held-out data

# The fraction that is held out, and the most users, prefixes or rows that are scored.
HELD_OUT_FRACTION = 0.125
HELD_OUT_CASES = 5000
# The factor from one penalty to the next.
LIKELIHOOD_PENALTY_STEP = 1.5
# The powers of that factor that are taken in turn. Sparse and hub-heavy logs wanted over 3 times
# the default.
PENALTY_STRIDES = (1, 1, 1, 1, 2, 2, 2, 3)
# The standard errors by which another penalty must win.
PENALTY_Z_SCORE = 0.2

# The order of sums, and so only the last bits

# An observed pair costs about this many logits of the tile loop (bench/stages.py).
ENTRY_COST = 6
# A worker's shard has enough rows to give each of 32 threads a block, and there are few shards.
FEWEST_ROWS = 3072
MOST_SHARDS = 64
# The counts are read this many entries at a time, which bounds their memory. The logits of a few
# rows are computed for this many contexts at a time, so that they stay in the cache.
PIECE_ENTRIES = 1 << 21
CONTEXTS_AT_ONCE = 4096
