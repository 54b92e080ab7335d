"""Text and sequences of tokens: counting, training and the model."""
