"""The constants of features, and how each was found. No stored file depends on them."""

# A standardised value is cut off here, so that one outlier does not take its whole row.
LARGEST_FEATURE = 4.0
# For keys that have features and nothing else.
FEATURE_RIDGE = 3.0
