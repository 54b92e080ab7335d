"""The constants of points, and how each was found. No stored file depends on them."""

# A point's weight is spread over only so many of its copies. A bound on the work, not searched.
MAX_COPIES = 4
