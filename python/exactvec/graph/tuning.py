"""The constants of a graph's features, and how each was found. No stored file depends on them."""

# The features of a node and of the nodes up to so many steps away are its contexts.
FEATURE_STEPS = 2
# A node's row sums to the first, times (1 + its neighbours) to the second. The features have up to
# FEATURE_FRACTION of it, and the penalty is FEATURE_PENALTY times that fraction times the usual
# noise. All were chosen on Cora and Citeseer, by the mean of ten random splits.
FEATURE_ROW_SUM = 14.0
FEATURE_DEGREE_POWER = 0.25
FEATURE_FRACTION = 0.8
FEATURE_PENALTY = 2.15
# The weight falls in proportion where linked nodes' features agree by under so many standard
# deviations, less so many standard errors, on so many nodes.
FULL_FEATURE_AGREEMENT = 0.5
AGREEMENT_ERRORS = 2.5
COMPARED_NODES = 20_000
