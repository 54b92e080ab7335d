"""Stage one: each kind of input becomes `Pairs`."""
