"""What sets baskets and plain matrices apart."""

from dataclasses import replace

from exactvec.matrices.weights import Size
from exactvec.model.embedding import Embedding
from exactvec.pairs import Pairs


class BasketPairs(Pairs):
    @property
    def size(self) -> Size:
        return replace(self.weights.size, assortative=True)


class MatrixEmbedding(Embedding):
    """A model of points, or of a matrix."""

    kind = "matrix"


class BasketEmbedding(Embedding):
    """A model of baskets. An item never meets itself in one, so `predict` leaves it out."""

    kind, _meets_itself = "baskets", False
