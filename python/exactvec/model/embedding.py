"""`Embedding`: keys and their vectors."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from exactvec.model import formats, intervals, stored
from exactvec.model.conditional import Conditional
from exactvec.model.documents import Documents
from exactvec.model.features import embed_nodes
from exactvec.model.neighbours import (
    DEFAULT_TOPN,
    Ranking,
    Space,
    Terms,
    UnknownKeyError,
    is_batch,
    rows_of,
    unit_rows,
    zero_vector_message,
)
from exactvec.model.recommend.ranker import Ranker, Scoring
from exactvec.model.recommend.recommender import Recommender
from exactvec.model.subwords import Subwords
from exactvec.objective.definition import Definition
from exactvec.pairs.corpus.rules import thinned_as
from exactvec.pairs.features.encoding import Encoding
from exactvec.pairs.logs.histories import Histories
from exactvec.pairs.pairs import SET_KINDS, Pairs
from exactvec.solve.readout import Readout
from exactvec.solve.report import Report
from exactvec.support.display import KEYS_SHOWN, flat_rows, html_table
from exactvec.support.errors import (
    InputError,
    check_choice,
    check_type,
    check_whole,
    import_extra,
    option,
)
from exactvec.support.parts import Parts
from exactvec.support.resources import query_threads, resolve_threads
from exactvec.support.types import AlignedOnArrival, Array, PathLike, aligned
from exactvec.support.unpack import is_packed

SIDES = ("keys", "words", "contexts", "users")


class Neighbour(NamedTuple):
    """A cosine with its 90% interval, and the share of replicates that keep this neighbour."""

    key: str
    similarity: float
    low: float
    high: float
    stability: float


@dataclass(frozen=True, eq=False, repr=False)
class Embedding(AlignedOnArrival):
    """Keys and their vectors. One read from a plain vector file has only those two.

    Attributes:
        vectors: The vectors to use, one row for each key.
        word_vectors, context_vectors, bias: W, C and b of the objective.
        provenance: The version, the settings, and the input's kind, summary and digest, as JSON.
        replicates: `vectors` from each bootstrap refit, stacked, in this model's coordinates.
        readout: What takes W to `vectors`. Models from before 0.3 have none.
        parts: What only some kinds of model have, such as subwords.
    """

    keys: list[str]
    vectors: Array
    context_keys: list[str] | None = None
    word_vectors: Array | None = None
    context_vectors: Array | None = None
    bias: Array | None = None
    definition: Definition | None = None
    report: Report | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    replicates: Array | None = None
    readout: Readout | None = None
    parts: Parts = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", _as_keys(self.keys))
        aligned(vars(self))
        self._check_shapes()

    def _check_shapes(self) -> None:
        is_matrix = isinstance(self.vectors, np.ndarray) and self.vectors.ndim == 2
        if (
            not is_matrix
            or not self.vectors.size
            or self.vectors.dtype not in ("float32", "float64")
        ):
            raise InputError("vectors must be a float32 or float64 matrix that is not empty")
        n, m, dim = len(self.keys), len(self.context_keys or ()), self.dim
        shapes = {
            "vectors": (self.vectors, (n, dim)),
            "word_vectors": (self.word_vectors, (n, dim)),
            "context_vectors": (self.context_vectors, (m, dim)),
            "bias": (self.bias, (m,)),
            "signs": (self.definition and self.definition.signs, (dim,)),
            "a centre": (self.readout and self.readout.centre, (dim,)),
            "a readout": (self.readout and self.readout.matrix, (dim, dim)),
            "row_sums": (self.definition and self.definition.row_sums, (n,)),
            "column_sums": (self.definition and self.definition.column_sums, (m,)),
        }
        for name, (array, shape) in shapes.items():
            if array is not None and np.shape(array) != shape:  # type: ignore[arg-type]
                raise InputError(f"the keys call for {name} of shape {shape}")
        if self.replicates is not None and (
            self.replicates.shape[1:] != (n, dim) or len(self.replicates) < 2
        ):
            raise InputError("replicates must be two or more arrays of the shape of vectors")

    @property
    def dim(self) -> int:
        return int(self.vectors.shape[1])

    @cached_property
    def space(self) -> Space:
        return Space(self.keys, self.vectors)

    @cached_property
    def conditional(self) -> Conditional:
        contexts = self._contexts.space
        if self.word_vectors is None or self.bias is None or self.definition is None:
            raise InputError("this model lacks the word vectors, bias or definition of a fit")
        return Conditional(self.word_vectors, contexts, self.bias, self.definition)

    @cached_property
    def recommender(self) -> Recommender:
        fitted, size = self.conditional, len(self)
        if fitted.contexts.keys[:size] != self.keys:
            raise InputError(
                "this model's contexts are not its keys, so it has no items to recommend; "
                "train on the log as kind interactions"
            )
        scoring = Scoring.of(self.parts) or Scoring({}, fitted.definition.column_sums[:size])
        histories = Histories.of(self.parts)
        if len(scoring.popularity) != size or (histories is not None and histories.items != size):
            raise InputError("the stored scoring or histories are damaged: the items do not match")
        ranker = Ranker(
            fitted.words, fitted.contexts.vectors[:size], fitted.log_prior[:size], scoring
        )
        return Recommender(self.space, ranker, histories, kind_of(self) == "sessions")

    def side(self, side: str) -> "Embedding":
        """This model for "keys", W for "words", C for "contexts", or a log's "users"."""
        check_choice("side", side, SIDES)
        if side == "users":
            return self._users
        if side == "words":
            if self.word_vectors is None:
                raise InputError("plain vectors have no W; only a model saved as .npz keeps it")
            return Embedding(self.keys, self.word_vectors)
        return self if side == "keys" else self._contexts

    @cached_property
    def _users(self) -> "Embedding":
        users, threads = self.recommender.users, resolve_threads(None)
        words = self.recommender.ranker.vectors(users.take(np.arange(len(users.users))), threads)
        return Embedding(
            users.users, readout_of(self).vectors(words, None, threads), word_vectors=words
        )

    @cached_property
    def _contexts(self) -> "Embedding":
        if self.context_keys is None or self.context_vectors is None:
            raise InputError(
                "plain vectors have no contexts; only a model saved as .npz keeps them"
            )
        return Embedding(self.context_keys, self.context_vectors)

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys)

    def __contains__(self, key: object) -> bool:
        return key in self.space.index

    def __getitem__(self, keys: str | Sequence[str]) -> Array:
        """A copy of a key's vector, or a matrix for a list of keys."""
        if not isinstance(keys, str | bytes) and np.iterable(keys):
            return np.array([self[key] for key in keys], self.vectors.dtype).reshape(-1, self.dim)
        vector: Array = self.vectors[self.space.row(keys)].copy()
        if not vector.any():
            warnings.warn(zero_vector_message(keys), stacklevel=2)
        return vector

    def similarity(self, first: str, second: str) -> float:
        """The cosine between two keys."""
        a, b = self.space.unit[self._rows(first, second)]
        return float(np.clip(a @ b, -1, 1))

    def most_similar(
        self,
        positive: Terms | Sequence[Terms] = (),
        negative: Terms | Sequence[Terms] = (),
        topn: int = DEFAULT_TOPN,
        side: str = "keys",
    ) -> Any:
        """The nearest keys by cosine, as ``[(key, cosine), ...]``.

        `positive` and `negative` are each a key, a vector, or a list of them to add up:
        ``most_similar(["king", "woman"], "man")``. A list of lists, or a matrix, is a batch of
        queries, and gives a list of rankings: ``most_similar([["king"], ["tea"]])``.
        """
        check_whole("topn", topn, 1)
        space, batch = self.side(side).space, is_batch(positive)
        positives: Any = positive if batch else [positive]
        negatives: Any = negative if batch and is_batch(negative) else [negative] * len(positives)
        if len(negatives) != len(positives):
            raise InputError(f"a batch of {len(positives)} queries has {len(negatives)} negatives")
        rankings = space.nearest(list(map(space.query, positives, negatives)), topn)
        return rankings if batch else rankings[0]

    def similarity_interval(self, first: str, second: str) -> tuple[float, float]:
        """A 90% interval for `similarity`, from the bootstrap replicates."""
        unit = unit_rows(self._replicates()[:, self._rows(first, second)])
        cosine = np.array(self.similarity(first, second))
        low, high = intervals.cosine_intervals(cosine, unit.prod(axis=1).sum(axis=1))
        return float(low), float(high)

    def stable_neighbours(
        self, positive: Terms, negative: Terms = (), topn: int = DEFAULT_TOPN
    ) -> list[Neighbour]:
        """`most_similar` for one query, with what the bootstrap replicates say of each answer."""
        replicates, query = self._replicates(), self.space.query(positive, negative)
        if not (ranking := self.most_similar(positive, negative, topn)):
            return []
        keys, cosines = zip(*ranking, strict=True)
        rows = rows_of(keys, self.space.index)
        replicated, stability = intervals.replicate_neighbours(replicates, query, rows)
        low, high = intervals.cosine_intervals(np.array(cosines), replicated)
        return list(map(Neighbour, keys, cosines, low.tolist(), high.tolist(), stability.tolist()))

    def predict(self, key: str, topn: int = DEFAULT_TOPN) -> Ranking:
        """The likeliest contexts of `key`, each with its probability under the full softmax."""
        check_whole("topn", topn, 1)
        meets_itself = kind_of(self) not in SET_KINDS
        return self.conditional.likeliest(self.space.solved_row(key), topn, meets_itself)

    def recommend(
        self,
        users: Any = None,
        topn: int = DEFAULT_TOPN,
        *,
        items: Any = None,
        exclude_seen: bool | None = None,
        allowed: Any = None,
        banned: Any = None,
        threads: int | None = None,
    ) -> Any:
        """The best items, as ``[(item, score), ...]``; for a batch, a list of those.

        Args:
            users: A user of the log, or a list of them. An unknown one is an error.
            items: In place of `users`: what someone has, oldest first, or a list of such lists.
                An unknown item is passed over, with a warning. With none known, the result is
                the most popular items.
            exclude_seen: Leave out what the user has. The default is True, but False for sessions.
            allowed, banned: Offer only these items; never offer these.
        """
        options = {"exclude_seen": exclude_seen, "allowed": allowed, "banned": banned}
        return self.recommender.recommend(users, items, topn=topn, threads=threads, **options)

    def without_histories(self) -> "Embedding":
        """This model without its users' names and items. It still recommends for `items`."""
        parts = {name: part for name, part in self.parts.items() if name != Histories.name}
        provenance = self.provenance
        if source := provenance.get("input"):
            # A note in the summary may quote any cell of the log, so only the counts are kept.
            counts = {name: x for name, x in source["summary"].items() if not isinstance(x, str)}
            provenance = provenance | {"input": source | {"summary": counts}}
        return replace(self, parts=parts, provenance=provenance)

    def infer(self, words: str | Sequence[str]) -> Array:
        """As `model[words]`, but a word that the model lacks gets a vector from its spelling.

        A model of text first folds a word's letter case, as training did.
        """
        if isinstance(words, str):
            key = spelled(self, words)
            row = self.space.index.get(key)
            return cast(
                Array, self._inferred([key])[0] if row is None else self.vectors[row].copy()
            )
        keys = [spelled(self, word) for word in _as_keys(words if np.iterable(words) else [words])]
        rows = rows_of(keys, self.space.index)
        vectors = self.vectors[rows]
        if unseen := [keys[at] for at in np.flatnonzero(rows < 0).tolist()]:
            vectors[rows < 0] = self._inferred(unseen)
        return vectors

    def _inferred(self, unseen: list[str]) -> Array:
        if self.subwords is None:
            raise UnknownKeyError(
                f"the model has no key {unseen[0]!r:.60}, and no subwords to infer it from; "
                f"train it with {option('subwords', True)}, to an .npz"
            )
        vectors, unknown = self.subwords.infer_and_count(unseen, query_threads())
        if unknown:
            raise UnknownKeyError(
                f"the model has no key {unseen[vectors.any(axis=1).argmin()]!r:.60}, and knows "
                "none of its character n-grams, so it cannot infer a vector"
            )
        return vectors.astype(self.vectors.dtype, copy=False)

    @cached_property
    def subwords(self) -> Subwords | None:
        return Subwords.of(self.parts)

    def embed(
        self, pairs: Pairs, keys: Sequence[str] | None = None, threads: int | None = None
    ) -> "Embedding":
        """Vectors for the keys of `pairs`, or for those of them in `keys`, with C and b fixed.

        Contexts are matched to the model's by name, and those that it lacks are passed over. A
        corpus is subsampled as the model's was; count it with `like=model` to match in all else.
        """
        check_type("embed", pairs, Pairs, "make them with matrix_pairs, and name their contexts")
        keys = [keys] if isinstance(keys, str) else list(pairs.keys if keys is None else keys)
        own, threads = rows_of(keys, self.space.index), resolve_threads(threads)
        if kind_of(self) == "interactions":
            raise InputError(
                "a model of interactions takes a new user as recommend(items=...), and new items "
                "by training again, with their features or their rows, and this model as start"
            )
        if Encoding.name in self.parts:
            share = self.provenance["input"]["settings"]["feature_share"]
            words = embed_nodes(
                self.space, self.conditional, self.parts, share, pairs, keys, threads
            )
        else:
            words = self.conditional.fold_in(thinned_as(self, pairs), keys, own, threads)
        vectors = readout_of(self).vectors(words, None, threads)
        if self.subwords:
            self.subwords.blend(keys, vectors, threads)
        return Embedding(keys, vectors, word_vectors=words)

    def tokenize(self, text: str, kind: str | None = None) -> list[str]:
        """The keys that training would make of `text`, known or not. Plain vectors need `kind`."""
        return self._documents(kind).tokenize(text)

    def embed_documents(self, documents: Any, kind: str | None = None, **options: Any) -> Array:
        """A unit vector for each document, or zeros if it has no word with a vector.

        `documents` is any corpus that `text_pairs` takes, with its `field`, `encoding`,
        `encoding_errors` or `separator`. In a plain file each line is one, unless `per="file"`.
        """
        return np.concatenate(list(self._documents(kind).embed(documents, **options)))

    def _documents(self, kind: str | None) -> Documents:
        return self._own_documents if kind is None else Documents(self, kind)

    @cached_property
    def _own_documents(self) -> Documents:
        return Documents(self)

    def save(self, path: PathLike, side: str = "keys", threads: int | None = None) -> None:
        """Write .npz (the whole model), .txt, .vec, .bin, or .tsv (TensorBoard's projector)."""
        model, threads = self.side(side), resolve_threads(threads)
        formats.check_format(path, model.keys)
        if formats.suffix_of(path) == formats.MODEL:
            stored.write_model(path, vars(model))
        elif len(set(model.keys)) < len(model) or not np.isfinite(model.vectors).all():
            raise InputError(f"{path}: a vector file holds each key once, with finite numbers")
        else:
            formats.write_vectors(path, model.keys, model.vectors, threads)

    def to_gensim(self, side: str = "keys") -> Any:
        """A copy as gensim's `KeyedVectors`."""
        model = self.side(side)
        keyed_vectors = import_extra("gensim.models", "gensim").KeyedVectors
        result = keyed_vectors(model.dim, dtype=model.vectors.dtype.type)
        result.add_vectors(model.keys, model.vectors)
        return result

    def _rows(self, *keys: str) -> list[int]:
        return [self.space.solved_row(key) for key in keys]

    def _replicates(self) -> Array:
        if self.replicates is None:
            raise InputError(
                f"the model has no replicates; train it with {option('bootstrap')}, to an .npz"
            )
        return self.replicates

    def __repr__(self) -> str:
        return f"<Embedding: {len(self):,} keys × {self.dim:,} dimensions>"

    def _repr_html_(self) -> str:
        description = describe_model(self)
        source = description.pop("provenance", {}).get("input", {})
        description |= {"input": source.get("kind")} | source.get("summary", {})
        return html_table("Embedding", flat_rows(description))


def kind_of(model: Embedding) -> str | None:
    """That of the input it was trained on. Plain vectors have none."""
    return cast(str | None, model.provenance.get("input", {}).get("kind"))


def spelled(model: Embedding, word: str) -> str:
    """The key that training would have made of `word`, if that is one key."""
    is_plain = word.isascii() and word.isalpha() and word.islower()
    if is_plain or word in model or kind_of(model) != "text":
        return word
    keys = model.tokenize(word)
    return keys[0] if len(keys) == 1 else word


def readout_of(model: Embedding) -> Readout:
    """Before 0.3, `vectors` was W or W + C."""
    return model.readout or Readout(
        np.zeros(model.dim),
        np.eye(model.dim),
        adds_contexts=not np.array_equal(model.vectors, model.conditional.words),
    )


def check_model(name: str, value: object) -> None:
    check_type(name, value, Embedding, "open a file with load")


def _as_keys(keys: Iterable[object]) -> list[str]:
    keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
    for key in keys:
        if not isinstance(key, str):
            raise InputError(f"keys are text, but one is {key!r:.40}; convert each with str")
    return cast(list[str], keys)


def load(path: PathLike, limit: int | None = None) -> Embedding:
    """Open a model (.npz), word2vec binary (.bin), or word2vec, fastText or GloVe text.

    `limit` reads only the first so many rows of a vector file.
    """
    if formats.suffix_of(path) != formats.MODEL or is_packed(path):
        return Embedding(*formats.read_vectors(path, limit))
    if limit is not None:
        raise InputError(f"{option('limit')} applies to vector files, and {path} is a whole model")
    return stored.read_model(path, Embedding)


def describe_model(model: Embedding) -> dict[str, Any]:
    """JSON values, for `exactvec info` and for notebooks."""
    description = {
        "keys": len(model.keys),
        "contexts": model.context_keys and len(model.context_keys),
        "dim": model.dim,
        "dtype": model.vectors.dtype.name,
        "first_keys": model.keys[:KEYS_SHOWN],
        "zero_vectors": int(model.space.is_zero.sum()),
        "replicates": None if model.replicates is None else len(model.replicates),
        "subwords": model.subwords
        and {"n-grams": len(model.subwords.codes), "share": model.subwords.share},
        "users' histories": (lists := Histories.of(model.parts)) and len(lists.users),
        "definition": model.definition and _scalars(model.definition),
        "report": model.report and _scalars(model.report),
        "provenance": model.provenance or None,
    }
    return {name: value for name, value in description.items() if value is not None}


def _scalars(record: object) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(record).items()
        if value is not None and not isinstance(value, np.ndarray | list)
    }
