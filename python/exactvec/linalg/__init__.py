"""Dense and randomised linear algebra, with the same bytes at any thread count."""
