"""The constants of logs, and how each was found. No stored file depends on them."""

# A user's entry for an item is divided by the user's size and by the item's popularity, to these
# powers. Together they gained Last.fm 0.02 of NDCG and MovieLens 0.01.
USER_POWER = 0.5
ITEM_POWER = 0.25
# A user's vector grows as the history's size to this power. From 0 to 0.5 rank alike on long
# histories; short ones are trusted less.
LIST_GROWTH = 0.25
# A short history is trusted as if it had so many average items more. Without that, new users of
# MovieLens with two films were served worse than by popularity. Short is under this quantile.
SHRINKAGE_PSEUDO_COUNT = 3
SHORT_QUANTILE = 0.1
ITEM_WORDS_RIDGE = 1e-4
# The counts: how far apart two items may stand, the power of the partner's popularity by which
# they are divided, and the partners that an item keeps.
TOGETHER_REACH = 100
NEARBY_WINDOW = 10
NEXT_WINDOW = 3
COUNTS_POPULARITY_POWER = 0.3
PARTNERS_KEPT = 100
# Where the search of the blend begins, and what it may choose.
USERS_BLEND = {"sharpness": 1.2, "together": 0.25, "nearby": 1.0}
SESSIONS_BLEND = {"decay": 0.7, "together": 0.25, "nearby": 0.25, "next": 0.25, "own": 0.5}
_WEIGHTS = (0.0, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)
BLEND_CHOICES = {
    "own": _WEIGHTS,
    "decay": (0.1, 0.3, 0.5, 0.7, 0.85, 1.0),
    "next": _WEIGHTS,
    "nearby": _WEIGHTS,
    "together": _WEIGHTS,
    "sharpness": (0.3, 0.45, 0.6, 0.8, 1.0, 1.2, 1.5, 2.0, 3.0),
    "popularity": (-0.6, -0.3, -0.15, 0.0, 0.15, 0.3, 0.6),
}
# With fewer held-out cases than this, a log keeps the first settings. They are scored by NDCG@10.
FEWEST_HELD_OUT_CASES = 50
TUNED_TOP = 10
# The factor from one penalty to the next. Users' scores fall off quickly past the best.
USERS_PENALTY_STEP = 1.2
SESSIONS_PENALTY_STEP = 1.5
# The standard errors by which a change must win. The values must never do harm, so they need more.
ERRORS_FOR_A_BLEND = 0.5
ERRORS_FOR_VALUES = 2.5
