"""Plumbing that every stage shares. Nothing here knows about embeddings."""
