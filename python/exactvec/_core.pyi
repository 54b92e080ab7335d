"""The C++ core. Arrays must be C-contiguous and of the stated type; nothing is converted."""

def has_openmp() -> bool: ...

# Linear algebra

# Objectives

# Scalar interpolation

# Counting

# Vector files
