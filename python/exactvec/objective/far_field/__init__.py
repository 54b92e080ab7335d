"""The normaliser of a large softmax, in which clusters stand in for the rare contexts."""
