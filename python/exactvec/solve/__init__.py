"""Stage two, on plain arrays: the start, the objectives and the solver."""
