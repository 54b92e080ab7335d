"""From a corpus to window counts: read, tokenise, choose the vocabulary, count."""
