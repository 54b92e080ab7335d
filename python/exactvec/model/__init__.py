"""The result: `Embedding`, its files, its queries and its scores."""
