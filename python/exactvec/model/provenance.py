"""What a model records of its making. Nothing in it depends on the machine, paths or the clock."""

from dataclasses import asdict
from typing import Any

import numpy as np

from exactvec import __version__
from exactvec.model.embedding import Embedding
from exactvec.pairs.dense import OperatorWeights
from exactvec.pairs.pairs import Pairs
from exactvec.solve.settings import Settings
from exactvec.support.archive import pack_json
from exactvec.support.digest import digest_arrays


def provenance_of(
    pairs: Pairs, settings: Settings, start: Embedding | None, threads: int
) -> dict[str, Any]:
    return {
        "version": __version__,
        "settings": settings_record(settings, start, threads),
        "input": {
            "kind": pairs.kind,
            "settings": pairs.settings,
            "summary": pairs.summary,
            "digest": _pairs_digest(pairs, threads),
        },
    }


def settings_record(settings: Settings, start: Embedding | None, threads: int) -> dict[str, Any]:
    """The model that a fit starts from counts as a setting, and is known by its digest."""
    return asdict(settings) | {"start": None if start is None else _model_digest(start, threads)}


def _pairs_digest(pairs: Pairs, threads: int) -> str:
    weights = pairs.weights
    fields: dict[str, Any]
    if isinstance(weights, OperatorWeights):  # One product with a random vector stands for it.
        probe = np.random.default_rng(0).random((pairs.shape[1], 1))
        fields, arrays = {}, {"product": weights.times(probe, threads)}
    else:
        fields, arrays = weights.to_arrays()
    names = pack_json([pairs.keys, pairs.context_keys, fields])
    return digest_arrays([names, *arrays.values()], threads)


def _model_digest(model: Embedding, threads: int) -> str:
    arrays = [model.word_vectors, model.context_vectors, model.bias]
    names = pack_json([model.keys, model.context_keys])
    return digest_arrays([names, *(array for array in arrays if array is not None)], threads)
