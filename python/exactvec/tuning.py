"""The engine's constants, and how each was found. Each job has a module of its own like this.

They shape new fits only: a stored file holds whatever it needs. The defaults of options
that users set, such as `dim`, stand beside those options.

"The suite" is bench/suite.py, whose `--set NAME=VALUE` tries another value on every input.
"""

# Outliers

# The fence is FACTOR·q90·(q90 / median)^POWER, with the quantiles taken on about so many values.
# Set by hand to leave normal clouds of 1 to 50 dimensions inside, and the suite's faults outside.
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
# That bound takes so many rounds. A penalty heavier than the noise lies near it, and takes the
# second number: at the first, the bound on Citeseer with features was a fifth too low.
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
# The dense block has so many terms for each observed pair. On Wikipedia, four times as many gained
# under 0.01 on analogies, in a fifth more time.
BLOCK_TERMS_A_PAIR = 0.5
# A row's highest logits are this fraction of its pairs, within these limits. With none, Wikipedia
# loses 0.03 on semantic analogies, and DBLP's error is three times as large. The search keeps at
# most 96.
HIGHEST_A_PAIR = 1 / 32
HIGHEST_LOGITS = (32, 96)
# Each step is checked on so many rows, which takes about a twentieth of an iteration. It is
# refused if it loses by so many standard errors.
CHECKED_ROWS = 384
ERRORS_FOR_A_LOSS = 2.0
# A far field whose own gain is so many times the tolerance is drawn again before the fit may stop.
# Without this, DBLP stopped after 14 iterations and lost 0.6 points.
STALE_GAIN = 2.0
# Before a full softmax, the rough far field has one context in so many exact, up to a limit, and a
# cluster for every so many of those. Chosen for the time on BlogCatalog.
CONTEXTS_AN_EXACT = 12
MOST_ROUGH_EXACT = 1024
EXACT_A_CLUSTER = 4
# It is not used on fewer contexts, which take no time anyway, or for a smaller saving, since the
# last iteration is exact whatever happens.
FEWEST_CONTEXTS = 2000
LEAST_SAVING = 3

# Light pairs

# A far field carries about so many unordered pairs, and so many more for each key. On Wikipedia,
# 14 million in all gained about 0.01 on analogies, in a third more time.
PAIRS_IN_ANY_CASE = 2_000_000
PAIRS_A_KEY = 16
# The level under which pairs are light is found on about so many.
SURVEYED_ENTRIES = 1 << 19

# The start

# word2vec's power on the context frequencies. Taken as it is.
PMI_SMOOTHING = 0.75
# Rows and columns of PMI are weighted by their sums to this power. In a tied fit it also decides
# the negative axes, and the second holds. At 0 the novels got 3 of those and lost 0.1 on analogies.
# At 0.3 each corpus loses about 0.01 on the syntactic ones.
START_ROW_POWER = 0.3
TIED_START_ROW_POWER = 0.4
# For products alone, the sums are raised by this multiple of their median. It gains Cora 2 points
# at d = 16, and 3 or 10 gain no more.
RAISED_SUMS = 1.0
# A negative eigenvalue competes at the first times its size, plus the second with full evidence.
# More helps the novels' analogies; under 1, items that are bought together get positive axes.
LEAST_NEGATIVE_FAVOUR = 0.5
NEGATIVE_FAVOUR = 1.5
# Of the randomised SVD. On the corpora each round up to 5 ends at a slightly higher objective.
OVERSAMPLING = 12
START_ROUNDS = 4
# pmi_embedding has no solver to mend what few rounds miss.
SVD_ROUNDS = 8
# The mean lengths that are tried, on this many rows. A grid that holds every length seen.
LENGTHS = tuple(0.25 * 1.2**step for step in range(17))
TRIAL_ROWS = 192
# A warm start's regression for new keys: its ridge beside the features' mean square, and its
# examples. Guards against too few rows, not searched.
RIDGE = 1e-3
EXAMPLES_A_FEATURE = 16

# The optimisation

# A default fit stops at a recent gain of so many nats a key, or less in proportion where an
# evaluation takes under so many multiplications; but at a fraction of the whole gain between the
# two tolerances. On the suite, the novels and d = 16 need this much. Half as many iterations
# again gain Wikipedia under 0.01.
NATS_A_KEY = 3.0
DEAR_WORK = 1e10
# Where keys have few observations, as in a sparse graph, a gain of so many nats a pair is pursued
# too. At 0.02, DBLP stops 0.3 points lower.
NATS_A_PAIR = 0.012
TOL = 0.05
LEAST_TOL = 0.002
# A far field's gains come in bursts, as it is drawn again. On Wikipedia's 30,000 most frequent
# words, this gains 0.01 on semantic analogies.
LEAST_FAR_TOL = 0.001
# The clusters of the start are left at this tolerance. Not searched.
ROUGH_TOL = 0.15
# On text, 0.1 gave a replicate 80% of the spread between disjoint samples, and this 93%.
REPLICATE_TOL = 0.01
# So much of the way up to the baseline counts as gain. At 1, Cora with features stopped at zero.
RECOVERY_FRACTION = 0.04
# One iteration may gain little by chance, so the gain is judged over this many.
GAIN_WINDOW = 3
# A gradient this small beside the row sums has vanished, by type: some way above the rounding.
VANISHING_GRADIENT = 1e-5
FOLD_IN_TOLS = {"float32": VANISHING_GRADIENT, "float64": 1e-11}
FOLD_IN_ITERATIONS = 300
# The steps that L-BFGS remembers: fewer where they would pass so many bytes. On the dictionaries,
# 6 did no better than 4. Past so many numbers they, and gathered tables, are in half precision.
LONGEST_MEMORY = 6
SHORTEST_MEMORY = 3
MEMORY_BYTES = 1 << 27
WHOLE_MEMORY_NUMBERS = 1 << 21
# The usual weak Wolfe conditions, the growth of a step that is too short, and the most trials.
WOLFE_C1 = 1e-4
WOLFE_C2 = 0.9
GROWTH = 3
MOST_TRIALS = 20
# A step this short shows that the remembered ones mislead, as they do near a saddle, and they are
# forgotten. Without this, fits under a heavy penalty stalled with a quarter of their gain.
RESTARTING_STEP = 0.15
# Values this many roundings apart are a tie, which the slope decides.
TIE = 16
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
# A variance counts as at most so many times the mean, as Wikipedia's longest is. A longer axis is
# one of a few that hold all the structure, as in the suite's planted inputs.
MOST_WHITENED_RATIO = 5.0
# With no evidence, the negative axes lose this fraction of their length. Alice's neighbours gain
# from it, and at 0.5 Wikipedia loses 1.6 points. In baskets they keep only the second.
NEGATIVE_SHORTENING = 0.35
ALIKE_NEGATIVE_FRACTION = 0.4
# Lengths are scaled to this mean, and then taken to the power, which no cosine sees.
# That gains about a point in node classification on BlogCatalog and Wikipedia.
READOUT_SCALE = 2.4
READOUT_LENGTH_POWER = 0.5
# The rows in which each axis's largest entry is sought, to fix its sign. Any number would do.
ROWS_THAT_SET_THE_SIGNS = 4096

# Subwords, and any other regression on the keys' features

# How much an n-gram counts, for each length from 1: at a key's start, inside it, and at its end.
# The marks at the ends count as characters. Equal scales cost the novels 0.01 on two sets.
NGRAM_SCALES = ((0, 0, 0), (0, 0, 0.5), (0.5, 0.2, 0.25), *[(1, 0.35, 0.25)] * 3, (1, 0, 0))
# For an n-gram of Chinese, Japanese or Korean characters, however short. Not searched.
WIDE_NGRAM_SCALE = 0.5
# The ridge, and the observations at which a key has half the weight in it. From 0.5 to 1.2 and
# from 30 to 300, these kept the novels' similarity scores best.
SPELLING_RIDGE = 0.5
HALF_TRUSTED_OBSERVATIONS = 150
# Under 1.5 the dictionaries lack three quarters of fastText's syntactic analogies, and at 2 the
# novels lose 0.01 on WS353. It falls in proportion under this agreement: English and German have
# 0.4 or more, and random ids none.
SUBWORD_WEIGHT = 1.6
FULL_AGREEMENT = 0.25
# Bounds on the time and the memory, which only the code corpus reaches. Not searched.
MOST_SPELLING_KEYS = 250_000
MOST_NGRAMS_A_LENGTH = 120_000
# With more n-grams of one length than this, those of a single key go. They doubled the size, and
# changed no score on the corpora.
FEW_NGRAMS = 2000
# Twice the steps changed no similarity score by over 0.001. Axes are solved together until G
# has so many numbers.
RIDGE_STEPS = 6
RIDGE_NUMBERS = 1 << 23
# The agreement is measured on the first so many axes, with one key in so many held out.
AGREEMENT_AXES = 16
RIDGE_ONE_HELD_IN = 5

# Tuning on held-out data

# The fraction that is held out, in at most so many users, prefixes or rows.
HELD_OUT_FRACTION = 0.125
HELD_OUT_CASES = 5000
# The factor from one penalty to the next.
LIKELIHOOD_PENALTY_STEP = 1.5
# The powers of that factor that are taken in turn. Sparse and hub-heavy logs wanted over 3 times
# the default.
PENALTY_STRIDES = (1, 1, 1, 1, 2, 2, 2, 3)
# The standard errors by which another penalty must win.
ERRORS_FOR_A_PENALTY = 0.2

# The order of sums, and so only the last bits

# An observed pair costs about this many logits of the tile loop (bench/stages.py).
ENTRY_COST = 6
# A worker's shard has rows enough for 32 threads to have a block each, and there are few shards.
FEWEST_ROWS = 3072
MOST_SHARDS = 64
# The counts are read so many entries at a time, which bounds their memory. A few rows meet so many
# contexts at a time, whose logits then stay in the cache.
PIECE_ENTRIES = 1 << 21
CONTEXTS_AT_ONCE = 4096
