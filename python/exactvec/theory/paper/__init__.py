"""The paper's experiments and worked examples, as `exactvec paper` runs them."""
