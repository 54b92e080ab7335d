"""Training on points, baskets or a matrix, which need nothing beyond the solution."""

from exactvec.matrix.model import BasketEmbedding, BasketPairs, MatrixEmbedding
from exactvec.pairs import Pairs
from exactvec.training import Training


def train_matrix(pairs: Pairs, training: Training) -> MatrixEmbedding:
    return training.model(MatrixEmbedding, pairs, training.solve(pairs))


def train_baskets(pairs: BasketPairs, training: Training) -> BasketEmbedding:
    return training.model(BasketEmbedding, pairs, training.solve(pairs))
