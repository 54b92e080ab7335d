"""How far each key moved between two models."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactvec.linalg.dense import best_rotation
from exactvec.model import intervals
from exactvec.model.embedding import Embedding, check_model
from exactvec.model.neighbours import DEFAULT_TOPN, Query, Space, unit_rows
from exactvec.support.display import html_table, text_table
from exactvec.support.errors import InputError, check_whole
from exactvec.support.resources import resolve_threads, serial_blas
from exactvec.support.types import Array

DEFAULT_TOP = 20
NEIGHBOURS_SHOWN = 5
OVERLAP_SAMPLE = 1000
# A cosine distance below this is what a file with four decimals loses, not a move.
ROUNDING = 1e-6
# Keys are compared in bands of like frequency. The first has this many, and later ones grow.
FIRST_BAND = 100
BAND_GROWTH = 1.3
# Keeps scores finite where nothing moves. A floor of 0.02 or more found fewer swapped words.
LEAST_SPREAD = 1e-3


@dataclass(frozen=True)
class Move:
    """One key's move.

    Attributes:
        distance: 1 − cosine between its two aligned vectors.
        usual: The median distance of keys that are as frequent.
        score: How far it lies above that, in units of their spread. The ranking is by this.
        noise: The distance that sampling alone stays under 90% of the time. It takes replicates.
    """

    key: str
    distance: float
    usual: float
    score: float
    neighbours_a: list[str]
    neighbours_b: list[str]
    noise: float | None
    exceeds_noise: bool | None


@dataclass(frozen=True, eq=False, repr=False)
class Shift:
    """Two models aligned. `keys` are those they share, with the most unusual move first.

    Attributes:
        distances, usual, scores: One for each of `keys`, as in `Move`.
        rotation: Takes the vectors of `b` into the coordinates of `a`.
    """

    a: Embedding
    b: Embedding
    keys: list[str]
    distances: Array
    usual: Array
    scores: Array
    rotation: Array

    @property
    def agreement(self) -> float:
        """The mean cosine between a key's two aligned vectors."""
        return float(1 - self.distances.mean())

    @cached_property
    def neighbour_overlap(self) -> float:
        """The fraction of a key's ten nearest shared keys that both models name, on a sample."""
        keys = sorted(self.keys)
        sample = range(0, len(keys), -(-len(keys) // OVERLAP_SAMPLE))
        queries = [Query([(1, row)]) for row in sample]
        spaces = (Space(keys, m.vectors[m.space.solved_rows(keys)]) for m in (self.a, self.b))
        pairs = zip(*(space.nearest(queries, DEFAULT_TOPN) for space in spaces), strict=True)
        return float(np.mean([len(dict(a).keys() & dict(b)) / len(a) for a, b in pairs]))

    @cached_property
    def aligned(self) -> Embedding:
        """All of `b`, in the coordinates of `a`."""
        with serial_blas():
            vectors = self.b.vectors @ self.rotation
        return Embedding(self.b.keys, vectors.astype(self.b.vectors.dtype))

    def top(self, count: int = DEFAULT_TOP) -> list[Move]:
        """List the most unusual moves. A key that did not move is not among them.

        Args:
            count: The most keys to list.

        Returns:
            A `Move` for each key, the most unusual first.
        """
        check_whole("top", count, 1)
        return [self._move(place) for place in np.flatnonzero(self.distances)[:count]]

    def to_dict(self, top: int = DEFAULT_TOP) -> dict[str, Any]:
        """Describe the comparison as `exactvec shift --json` does.

        Args:
            top: The most keys to list.

        Returns:
            JSON values by name.
        """
        return {
            "moved": [vars(move) for move in self.top(top)],
            "shared_keys": len(self.keys),
            "keys_a": len(self.a),
            "keys_b": len(self.b),
            "agreement": self.agreement,
            "neighbour_overlap": self.neighbour_overlap,
        }

    def to_text(self, top: int = DEFAULT_TOP) -> str:
        """Describe the comparison as `exactvec shift` does.

        Args:
            top: The most keys to list.

        Returns:
            The text to print.
        """
        header, rows = self._table(top)
        return f"{self._headline()}\n\n{text_table(rows, header) if rows else 'No key moved.'}"

    def _move(self, place: int) -> Move:
        key = self.keys[place]
        near_a, near_b = (
            [near for near, _ in model.most_similar(key, topn=NEIGHBOURS_SHOWN)]
            for model in (self.a, self.b)
        )
        distance, usual, score = (
            float(x[place]) for x in (self.distances, self.usual, self.scores)
        )
        noise = self._noise(key)
        exceeds = None if noise is None else distance > noise
        return Move(key, distance, usual, score, near_a, near_b, noise, exceeds)

    def _noise(self, key: str) -> float | None:
        """A model without replicates is taken to be as noisy as the other."""
        errors, padding = [], np.eye(self.a.dim, self.rotation.shape[1])
        for model, turn in ((self.a, padding), (self.b, self.rotation)):
            if model.replicates is not None:
                row = model.space.row(key)
                error = unit_rows(model.replicates[:, row]) - unit_rows(model.vectors[row])
                errors.append(error @ turn)
        return intervals.noise_distance(errors[0], errors[-1]) if errors else None

    def _headline(self) -> str:
        return (
            f"{len(self.keys):,} shared keys, of {len(self.a):,} and {len(self.b):,}; "
            f"mean cosine after alignment {self.agreement:.3f}; "
            f"nearest neighbours in common {self.neighbour_overlap:.0%}"
        )

    def _table(self, top: int) -> tuple[list[str], list[list[object]]]:
        has_noise = self.a.replicates is not None or self.b.replicates is not None
        noise = ["noise", "exceeds noise"] if has_noise else []
        header = ["key", "score", "distance", "usual", *noise, "near it in A", "near it in B"]
        rows: list[list[object]] = [
            [move.key, f"{move.score:.1f}", f"{move.distance:.3f}", f"{move.usual:.3f}"]
            + ([f"{move.noise:.3f}", move.exceeds_noise] if has_noise else [])
            + [move.neighbours_a, move.neighbours_b]
            for move in self.top(top)
        ]
        return header, rows

    def __repr__(self) -> str:
        return f"<Shift: {len(self.keys):,} shared keys, agreement {self.agreement:.3f}>"

    def _repr_html_(self) -> str:
        header, rows = self._table(DEFAULT_TOP)
        return html_table(self._headline(), rows, header)


def shift(a: Embedding, b: Embedding) -> Shift:
    """Rotate `b` onto `a` by their shared keys, and rank those by how far they moved.

    A rare key moves further by chance, so each is judged against keys that are as frequent. Where
    the dimensions differ, the smaller model is padded with zeros.

    Args:
        a, b: Two models with keys in common.

    Returns:
        A `Shift`, with the aligned model and a score for each shared key.

    Example:
        >>> vectors = np.random.default_rng(0).normal(size=(40, 3))
        >>> keys = [f"key{i}" for i in range(40)]
        >>> round(ev.shift(ev.Embedding(keys, vectors), ev.Embedding(keys, -vectors)).agreement, 3)
        1.0
    """
    for model in a, b:
        check_model("shift", model)
    rows_b = b.space.solved_rows(a.keys)
    rows_a = np.flatnonzero((rows_b >= 0) & ~a.space.is_zero)
    rows_b = rows_b[rows_a]
    if len(rows_a) < 2:
        raise InputError(
            f"the models have {'only one' if len(rows_a) else 'no'} shared key, so they cannot be "
            f"aligned; one has keys like {a.keys[0]!r:.40}, the other like {b.keys[0]!r:.40}"
        )
    dim = max(a.dim, b.dim)
    first, second = _padded(a.space.unit[rows_a], dim), _padded(b.space.unit[rows_b], dim)
    with serial_blas():
        rotation = best_rotation([second], [first], resolve_threads(None))
        distances = np.square(first - second @ rotation).sum(axis=1) / 2
    distances[distances < ROUNDING] = 0
    # Noise goes as 1/count and, by Zipf's law, so does a rank: the two models' ranks add.
    usual, spread = _usual_distances(distances, _ranks(a, rows_a) + _ranks(b, rows_b))
    scores = (distances - usual) / (spread + LEAST_SPREAD)
    order = np.argsort(-scores, kind="stable")
    keys = [a.keys[row] for row in rows_a[order]]
    return Shift(a, b, keys, distances[order], usual[order], scores[order], rotation[: b.dim])


def _padded(unit: Array, dim: int) -> Array:
    return np.pad(unit.astype(np.float64), ((0, 0), (0, dim - unit.shape[1])))


def _ranks(model: Embedding, rows: Array) -> Array:
    """From the most frequent. A plain vector file has only its order to tell."""
    rarity = -model.definition.row_sums[rows] if model.definition else rows
    return np.argsort(np.argsort(rarity, kind="stable"))


def _usual_distances(distances: Array, rarity: Array) -> tuple[Array, Array]:
    """For each key: the median among keys as rare, and the width of their upper half."""
    order, edges = np.argsort(rarity, kind="stable"), [FIRST_BAND]
    while edges[-1] + FIRST_BAND <= len(order):
        edges.append(max(edges[-1] + FIRST_BAND, int(edges[-1] * BAND_GROWTH)))
    bands = np.split(order, edges[:-1])
    centres = [np.median(rarity[band]) for band in bands]
    # For normal noise, the second quantile lies one standard deviation above the first.
    median, upper = np.transpose([np.quantile(distances[band], [0.5, 0.84]) for band in bands])
    return np.interp(rarity, centres, median), np.interp(rarity, centres, upper - median)
