"""Training on text or tokens."""

from exactvec.text.corpus.rules import TextPairs
from exactvec.text.documents import Pooling
from exactvec.text.model import TextEmbedding
from exactvec.training import Training


def train_text(pairs: TextPairs, training: Training) -> TextEmbedding:
    fitted = training.solve(pairs)
    return training.model(
        TextEmbedding, pairs, fitted, corpus=pairs.corpus, pooling=Pooling.usual()
    )
