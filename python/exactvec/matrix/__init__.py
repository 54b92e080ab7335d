"""Baskets, points and plain matrices."""
