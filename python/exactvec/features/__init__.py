"""The features of a graph's nodes, or of a log's items."""
