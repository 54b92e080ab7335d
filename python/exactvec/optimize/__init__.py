"""L-BFGS. Nothing here knows about embeddings."""
