"""Choosing settings by trials on held-out data."""
