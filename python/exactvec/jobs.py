"""The table of jobs, and opening the pairs or the model of any of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from exactvec.graph.model import GraphEmbedding
from exactvec.graph.pairs import GraphPairs
from exactvec.graph.train import train_graph
from exactvec.matrix.model import BasketEmbedding, BasketPairs, MatrixEmbedding
from exactvec.matrix.train import train_baskets, train_matrix
from exactvec.model import formats
from exactvec.model.embedding import Embedding
from exactvec.model.stored import read_model
from exactvec.pairs import Pairs, read_pairs
from exactvec.recommend.model import InteractionEmbedding, SessionEmbedding
from exactvec.recommend.pairs import InteractionPairs, SessionPairs
from exactvec.recommend.train import train_interactions, train_sessions
from exactvec.storage.users import USERS_SUFFIX
from exactvec.support.errors import InputError, option
from exactvec.support.types import PathLike
from exactvec.support.unpack import is_packed
from exactvec.text.corpus.rules import TextPairs
from exactvec.text.model import TextEmbedding
from exactvec.text.train import train_text
from exactvec.training import Training


class JobClasses(NamedTuple):
    pairs: type[Pairs]
    train: Callable[[Any, Training], Embedding]
    model: type[Embedding]


_TEXT = JobClasses(TextPairs, train_text, TextEmbedding)
_MATRIX = JobClasses(Pairs, train_matrix, MatrixEmbedding)
_JOBS = {
    "text": _TEXT,
    "tokens": _TEXT,
    "graph": JobClasses(GraphPairs, train_graph, GraphEmbedding),
    "interactions": JobClasses(InteractionPairs, train_interactions, InteractionEmbedding),
    "sessions": JobClasses(SessionPairs, train_sessions, SessionEmbedding),
    "baskets": JobClasses(BasketPairs, train_baskets, BasketEmbedding),
}


def job_of(kind: str) -> JobClasses:
    """Points, and any kind without a job of its own, are a plain matrix."""
    return _JOBS.get(kind, _MATRIX)


def load(path: PathLike, limit: int | None = None) -> Embedding:
    """Open a model, or the vectors of any tool.

    Args:
        path: A model (.npz), word2vec binary (.bin), or word2vec, fastText or GloVe text.
            A log's model gets its users from the file MODEL.npz.users, if that is there.
        limit: Read only the first so many rows of a vector file.

    Returns:
        A model of the class that was saved. A vector file gives a plain `Embedding`.

    Example:
        >>> ev.Embedding(["tea", "milk"], np.eye(2)).save("vectors.txt")
        >>> ev.load("vectors.txt", limit=1).keys
        ['tea']
    """
    if str(path).lower().endswith(formats.MODEL + USERS_SUFFIX):
        raise InputError(f"{path} holds only users; open {str(path)[: -len(USERS_SUFFIX)]}")
    if formats.suffix_of(path) != formats.MODEL or is_packed(path):
        return Embedding(*formats.read_vectors(path, limit))
    if limit is not None:
        raise InputError(f"{option('limit')} applies to vector files, and {path} is a whole model")
    return read_model(
        path, lambda kind: Embedding if kind == Embedding.kind else job_of(kind).model
    )


def load_pairs(path: PathLike) -> Pairs:
    """Open saved pairs. Their arrays are memory-mapped, not read into memory.

    Args:
        path: A file from `Pairs.save`, `exactvec count` or `exactvec merge`.

    Returns:
        The pairs, ready for `fit`.

    Example:
        >>> ev.matrix_pairs([[4, 1, 0], [1, 4, 2]]).save("pairs.npz")
        >>> ev.load_pairs("pairs.npz").shape
        (2, 3)
    """
    return read_pairs(path, lambda kind: job_of(kind).pairs)
