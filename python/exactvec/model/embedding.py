"""`Embedding`: keys, their vectors, and the queries that all models share."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, cast

import numpy as np

from exactvec.model import formats, intervals, stored
from exactvec.model.conditional import Conditional
from exactvec.model.neighbours import (
    DEFAULT_TOPN,
    Key,
    Ranking,
    Space,
    Terms,
    UnknownKeyError,
    as_key,
    is_batch,
    rows_of,
    unit_rows,
    zero_vector_message,
)
from exactvec.model.subwords import Subwords
from exactvec.objective.definition import Definition
from exactvec.pairs import Pairs
from exactvec.solve.readout import Readout
from exactvec.solve.report import Report
from exactvec.support.display import KEYS_SHOWN, flat_rows, html_table
from exactvec.support.errors import (
    InputError,
    check_choice,
    check_keywords,
    check_type,
    check_whole,
    import_extra,
    option,
)
from exactvec.support.resources import query_threads, resolve_threads
from exactvec.support.types import AlignedOnArrival, Array, PathLike, aligned

if TYPE_CHECKING:  # The jobs build on this module, so they are imported only when they are called.
    from exactvec.recommend.recommender import Recommender
    from exactvec.text.documents import Documents

SIDES = ("keys", "words", "contexts", "users")


class Neighbour(NamedTuple):
    """A cosine with its 90% interval, and the fraction of replicates that keep this neighbour."""

    key: str
    similarity: float
    low: float
    high: float
    stability: float


@dataclass(frozen=True, eq=False, repr=False)
class Embedding(AlignedOnArrival):
    """Keys and their vectors. One read from a plain vector file has only those two.

    `fit` and `load` return a subclass, which adds the fields of its kind of input.

    Attributes:
        keys: The words, nodes or items.
        vectors: The vectors to use, one row for each key.
        word_vectors, context_vectors, bias: W, C and b of the objective.
        provenance: A record of the version, the settings and the input. No result depends on it.
        replicates: `vectors` from each bootstrap refit, stacked, in this model's coordinates.
        readout: The map from W to `vectors`.
        subwords: The vectors of character n-grams, if the model was trained with them.
    """

    kind: ClassVar[str] = "vectors"
    _meets_itself: ClassVar[bool] = True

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
    subwords: Subwords | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "keys", _as_keys(self.keys))
        aligned(vars(self))
        self._check_shapes()

    def _check_shapes(self) -> None:
        is_matrix = isinstance(self.vectors, np.ndarray) and self.vectors.ndim == 2
        if not (is_matrix and self.vectors.size and self.vectors.dtype in ("float32", "float64")):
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
        """The length of each vector."""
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
    def recommender(self) -> "Recommender":
        from exactvec.recommend.recommender import Recommender

        return Recommender.of_softmax(self.space, self.conditional)

    def side(self, side: str) -> "Embedding":
        """Another set of this model's vectors.

        Args:
            side: "keys" for this model, "words" for W, "contexts" for C, or a log's "users".

        Returns:
            A plain `Embedding` of those vectors.
        """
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
        raise no_users()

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
        return as_key(key) in self.space.index

    def __getitem__(self, keys: Key | Sequence[Key]) -> Array:
        """A copy of a key's vector, or a matrix for a list of keys."""
        if not isinstance(keys, str | bytes) and np.iterable(keys):
            return np.array([self[key] for key in keys], self.vectors.dtype).reshape(-1, self.dim)
        vector: Array = self.vectors[self.space.row(key := cast(Key, keys))].copy()
        if not vector.any():
            warnings.warn(zero_vector_message(key), stacklevel=2)
        return vector

    def similarity(self, first: Key, second: Key) -> float:
        """Compare two keys.

        Args:
            first, second: Keys of the model.

        Returns:
            The cosine between their vectors.
        """
        a, b = self.space.unit[self._rows(first, second)]
        return float(np.clip(a @ b, -1, 1))

    def most_similar(
        self,
        positive: Terms | Sequence[Terms] = (),
        negative: Terms | Sequence[Terms] = (),
        topn: int = DEFAULT_TOPN,
        side: str = "keys",
    ) -> Any:
        """Find the nearest keys by cosine, as in ``most_similar(["king", "woman"], "man")``.

        Args:
            positive: A key, a vector, or a list of them to add up. A list of lists, or a matrix,
                is a batch of queries: ``most_similar([["king"], ["tea"]])``.
            negative: The same, to subtract.
            topn: How many keys to return.
            side: Which vectors to search; see `side`.

        Returns:
            ``[(key, cosine), ...]``, or a list of those for a batch.
        """
        check_whole("topn", topn, 1)
        space, batch = self.side(side).space, is_batch(positive)
        positives: Any = positive if batch else [positive]
        negatives: Any = negative if batch and is_batch(negative) else [negative] * len(positives)
        if len(negatives) != len(positives):
            raise InputError(f"a batch of {len(positives)} queries has {len(negatives)} negatives")
        rankings = space.nearest(list(map(space.query, positives, negatives)), topn)
        return rankings if batch else rankings[0]

    def similarity_interval(self, first: Key, second: Key) -> tuple[float, float]:
        """Estimate the uncertainty of `similarity` from the bootstrap replicates.

        Args:
            first, second: Keys of the model.

        Returns:
            The two ends of a 90% interval.
        """
        unit = unit_rows(self._replicates()[:, self._rows(first, second)])
        cosine = np.array(self.similarity(first, second))
        low, high = intervals.cosine_intervals(cosine, unit.prod(axis=1).sum(axis=1))
        return float(low), float(high)

    def stable_neighbours(
        self, positive: Terms, negative: Terms = (), topn: int = DEFAULT_TOPN
    ) -> list[Neighbour]:
        """Find the nearest keys, and test each against the bootstrap replicates.

        Args:
            positive, negative, topn: As for one query of `most_similar`.

        Returns:
            A `Neighbour` for each key, nearest first.
        """
        replicates, query = self._replicates(), self.space.query(positive, negative)
        if not (ranking := self.most_similar(positive, negative, topn)):
            return []
        keys, cosines = zip(*ranking, strict=True)
        rows = rows_of(keys, self.space.index)
        replicated, stability = intervals.replicate_neighbours(replicates, query, rows)
        low, high = intervals.cosine_intervals(np.array(cosines), replicated)
        return list(map(Neighbour, keys, cosines, low.tolist(), high.tolist(), stability.tolist()))

    def predict(self, key: Key, topn: int = DEFAULT_TOPN) -> Ranking:
        """Find the likeliest contexts of a key.

        Args:
            key: A key of the model.
            topn: How many contexts to return.

        Returns:
            ``[(context, probability), ...]``, under the full softmax.
        """
        check_whole("topn", topn, 1)
        return self.conditional.likeliest(self.space.solved_row(key), topn, self._meets_itself)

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
        """Rank the items for a user, or for a list of items.

        Args:
            users: A user of the log, or a list of them. An unknown one is an error.
            topn: How many items to return.
            items: In place of `users`: what someone has, oldest first, or a list of such lists.
                An unknown item is passed over, with a warning. With none known, the result is
                the most popular items.
            exclude_seen: Leave out what the user has. The default is True, but False for sessions.
            allowed, banned: Offer only these items; never offer these.
            threads: How many threads to use. The default is all available cores.

        Returns:
            ``[(item, score), ...]``, or a list of those for a batch.
        """
        options = {"exclude_seen": exclude_seen, "allowed": allowed, "banned": banned}
        return self.recommender.recommend(users, items, topn=topn, threads=threads, **options)

    def without_histories(self) -> "Embedding":
        """Leave out the users' names and items.

        Returns:
            A model that still recommends for `items`. One that has no users is returned as it is.
        """
        return self

    def key_of(self, word: str) -> str:
        """Spell a word as training did.

        Args:
            word: A word as a user would type it.

        Returns:
            The key that training would have made of it, if that is one key, or else the word.
        """
        return word

    def infer(self, words: str | Sequence[str]) -> Array:
        """As `model[words]`, but a word that the model lacks gets a vector from its spelling.

        Args:
            words: A word or a list of them. A model of text folds their case, as training did.

        Returns:
            A vector, or a matrix with a row for each word.
        """
        if isinstance(words := as_key(words), str):
            row = self.space.index.get(key := self.key_of(words))
            return np.array(self._inferred([key])[0] if row is None else self.vectors[row])
        listed = map(as_key, words if np.iterable(words) else [words])
        keys = list(map(self.key_of, _as_keys(listed)))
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

    def embed(
        self, pairs: Pairs, keys: Sequence[str] | None = None, threads: int | None = None
    ) -> "Embedding":
        """Fit vectors for new keys, with C and b held fixed.

        Args:
            pairs: The new data. Its contexts are matched to the model's by name, and unknown ones
                are skipped. Count a corpus with `like=model`, to read it as the model's was.
            keys: Which keys of `pairs` to embed. The default is all.
            threads: How many threads to use. The default is all available cores.

        Returns:
            A plain `Embedding` of those keys, in this model's coordinates.
        """
        check_type("embed", pairs, Pairs, "make them with matrix_pairs, and name their contexts")
        keys = pairs.keys if keys is None else as_key(keys)
        keys = [keys] if isinstance(keys, str) else list(map(as_key, keys))
        threads = resolve_threads(threads)
        words = self._fold_in(pairs, keys, threads)
        vectors = self._read_out(words, threads)
        if self.subwords:
            self.subwords.blend(keys, vectors, threads)
        return Embedding(keys, vectors, word_vectors=words)

    def _fold_in(self, pairs: Pairs, keys: Sequence[str], threads: int) -> Array:
        return self.conditional.fold_in(pairs, keys, rows_of(keys, self.space.index), threads)

    def _read_out(self, words: Array, threads: int) -> Array:
        return self.readout.vectors(words, None, threads) if self.readout else words.copy()

    def tokenize(self, text: str, kind: str | None = None) -> list[str]:
        """Split a text as training did.

        Args:
            text: Any text.
            kind: "text" or "tokens". Plain vectors need it, as they do not record it.

        Returns:
            The keys that training would make of the text, whether the model has them or not.
        """
        return self.documents(kind).tokenize(text)

    def embed_documents(self, documents: Any, kind: str | None = None, **options: Any) -> Any:
        """Embed documents as weighted means of their words' vectors.

        Args:
            documents: Any corpus that `text_pairs` takes. In a plain file each line is a document.
            kind: As for `tokenize`.
            options: `field`, `encoding`, `encoding_errors` and `separator` as for `text_pairs`,
                `per="file"` to make each file one document, and with it `return_files=True`.

        Returns:
            A unit vector for each document, or zeros if it has no word with a vector. With
            `return_files`, those vectors and a list of each row's file.
        """
        files: list[str] | None = [] if options.pop("return_files", False) else None
        known = "per", "field", "encoding", "encoding_errors", "separator"
        check_keywords("embed_documents", options, *known)
        rows = np.concatenate(list(self.documents(kind).embed(documents, files=files, **options)))
        return rows if files is None else (rows, files)

    def documents(self, kind: str | None = None) -> "Documents":
        return self._own_documents if kind is None else self._documents_of(kind)

    @cached_property
    def _own_documents(self) -> "Documents":
        return self._documents_of(None)

    def _documents_of(self, kind: str | None) -> "Documents":
        from exactvec.text.documents import Documents

        return Documents(self, kind)

    def save(self, path: PathLike, side: str = "keys", threads: int | None = None) -> None:
        """Write the model to a file. A failed write leaves an earlier file as it was.

        Args:
            path: Its suffix picks the format: .npz (the whole model), .txt, .vec, .bin, or .tsv
                (TensorBoard's projector).
            side: Which vectors to write; see `side`.
            threads: How many threads to use. The default is all available cores.
        """
        model, threads = self.side(side), resolve_threads(threads)
        formats.check_format(path, model.keys)
        if formats.suffix_of(path) == formats.MODEL:
            stored.write_model(path, model.kind, vars(model))
        elif len(set(model.keys)) < len(model) or not np.isfinite(model.vectors).all():
            raise InputError(f"{path}: a vector file holds each key once, with finite numbers")
        else:
            formats.write_vectors(path, model.keys, model.vectors, threads)

    def to_gensim(self, side: str = "keys") -> Any:
        """Copy the vectors for use with gensim.

        Args:
            side: Which vectors to copy; see `side`.

        Returns:
            A `gensim.models.KeyedVectors`.
        """
        model = self.side(side)
        keyed_vectors = import_extra("gensim.models", "gensim").KeyedVectors
        result = keyed_vectors(model.dim, dtype=model.vectors.dtype.type)
        result.add_vectors(model.keys, model.vectors)
        return result

    def _rows(self, *keys: Key) -> list[int]:
        return [self.space.solved_row(key) for key in keys]

    def _replicates(self) -> Array:
        if self.replicates is None:
            raise InputError(
                f"the model has no replicates; train it with {option('bootstrap')}, to an .npz"
            )
        return self.replicates

    def facts(self) -> dict[str, Any]:
        """Describe the model, for `exactvec info` and for notebooks.

        Returns:
            JSON values by name.
        """
        subwords = self.subwords
        facts = {
            "keys": len(self),
            "contexts": self.context_keys and len(self.context_keys),
            "dim": self.dim,
            "dtype": self.vectors.dtype.name,
            "first_keys": self.keys[:KEYS_SHOWN],
            "zero_vectors": int(self.space.is_zero.sum()),
            "replicates": None if self.replicates is None else len(self.replicates),
            "subwords": subwords and {"n-grams": len(subwords.codes), "share": subwords.share},
            "definition": self.definition and _scalars(self.definition),
            "report": self.report and _scalars(self.report),
            "provenance": self.provenance or None,
        }
        return {name: value for name, value in facts.items() if value is not None}

    def __repr__(self) -> str:
        return f"<Embedding: {len(self):,} keys × {self.dim:,} dimensions>"

    def _repr_html_(self) -> str:
        description = self.facts()
        source = description.pop("provenance", {}).get("input", {})
        description |= {"input": source.get("kind")} | source.get("summary", {})
        return html_table("Embedding", flat_rows(description))


def no_users() -> InputError:
    return InputError(
        "this model holds no users: they were left out, or it is not of a log; "
        f"give what someone has, with {option('items')}"
    )


def check_model(name: str, value: object) -> None:
    check_type(name, value, Embedding, "open a file with load")


def _as_keys(keys: Iterable[object]) -> list[str]:
    keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
    for key in keys:
        if not isinstance(key, str):
            raise InputError(f"keys are text, but one is {key!r:.40}; convert each with str")
    return cast(list[str], keys)


def _scalars(record: object) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(record).items()
        if value is not None and not isinstance(value, np.ndarray | list)
    }
