"""Graphs: reading, walks, training and the model."""
