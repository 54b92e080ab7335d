"""Features of nodes and items."""
