"""Which keys to show of a model, when the user names none."""

import numpy as np

from exactvec.model.embedding import Embedding
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array

GROUPS, GROUP_KEYS = 9, 8
# A model of no more keys is shown whole.
FEW_KEYS = 100
# Keys are chosen among this many frequent ones, whose vectors are reliable and names familiar.
CANDIDATES = 1000
# In a corpus, this many of the most frequent keys are mostly "the", "of" and their like.
STOP_WORDS = 150


def representative_groups(model: Embedding, size: int = GROUP_KEYS) -> dict[str, str]:
    """Tight groups of frequent keys, far from one another: each key, and its group's first."""
    rows = _candidates(model)
    unit = model.space.unit[rows].astype(np.float64)
    with serial_blas():
        cosines = unit @ unit.T
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :size]
    tightness = np.take_along_axis(cosines, nearest, 1).mean(axis=1)
    # Of two groups that are about as tight, the more frequent says more of the data.
    score = tightness - tightness.std() * np.log1p(nearest).mean(axis=1)
    groups: dict[str, str] = {}
    similarity, is_taken = np.zeros(len(rows)), np.zeros(len(rows), bool)
    while len(groups) < GROUPS * size and (is_free := ~is_taken[nearest].any(axis=1)).any():
        members = np.sort(nearest[np.where(is_free, score - similarity, -np.inf).argmax()])
        groups |= {model.keys[row]: model.keys[rows[members[0]]] for row in rows[members]}
        is_taken[members] = True
        similarity = np.maximum(similarity, cosines[members].mean(axis=0)[nearest].mean(axis=1))
    return groups


def _candidates(model: Embedding) -> Array:
    """The most frequent first. A file of vectors has no counts, but is usually in that order."""
    rows = np.flatnonzero(~model.space.is_zero)
    if model.definition:
        rows = rows[np.argsort(-model.definition.row_sums[rows], kind="stable")]
    is_prose = model.kind in ("text", Embedding.kind)
    return rows[min(STOP_WORDS, len(rows) // 10) * is_prose :][:CANDIDATES]
