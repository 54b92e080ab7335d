"""The objects and experiments of "The Spectral Underpinning of word2vec" (Jaffe et al.)."""
