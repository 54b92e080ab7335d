"""Where a model comes from: the model that it continues, and the record of its making."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from exactvec import __version__
from exactvec.model.embedding import Embedding, check_model, kind_of
from exactvec.model.neighbours import index_of, rows_of
from exactvec.model.subwords import Subwords
from exactvec.pairs.logs.histories import Histories
from exactvec.pairs.pairs import Pairs
from exactvec.solve.settings import Settings
from exactvec.solve.warm import Shared, WarmStart
from exactvec.support.archive import pack_json
from exactvec.support.digest import digest_arrays
from exactvec.support.errors import InputError, option
from exactvec.support.types import Array


def settings_from(start: Embedding | None, dim: int | None = None, **others: Any) -> Settings:
    """The settings of a fit, whose `dim` follows the model that it starts from, if there is one."""
    if start is None:
        return Settings(Settings.dim if dim is None else dim, **others)
    check_model("start", start)
    if start.definition is None:
        raise InputError("plain vectors cannot be a start; only a model saved as .npz keeps enough")
    settings = settings_from(None, start.dim if dim is None else dim, **others)
    if settings.dim != start.dim:
        raise InputError(f"dim is {settings.dim}, but the start has {start.dim}; leave dim out")
    if settings.method == "spectral":
        raise InputError("start has no effect on the method spectral")
    if settings.tune:
        raise InputError(
            f"the start has seen the data that {option('tune')} would hold out; leave one out"
        )
    if settings.subwords is None and Subwords.name in start.parts:
        settings = replace(settings, subwords=True)
    method = "softmax" if start.definition.method == "spectral" else start.definition.method
    if settings.method != method:
        raise InputError(
            f"the start was fitted for {method}; continue it with {option('method', method)}"
        )
    return settings


def warm_start(start: Embedding, pairs: Pairs) -> WarmStart:
    """What `start` knows about the keys and contexts of `pairs`, matched by name."""
    definition, words, contexts = start.definition, start.word_vectors, start.context_vectors
    assert definition and start.context_keys and start.bias is not None
    assert words is not None and contexts is not None
    if (kind_of(start) == "interactions") != (pairs.kind == "interactions"):
        raise InputError(f"a model of {kind_of(start)} cannot be the start for {pairs.kind}")
    if pairs.kind != "interactions":
        rows = _shared("keys", pairs.keys, start.keys, definition.row_sums)
    columns = _shared("contexts", pairs.context_keys, start.context_keys, definition.column_sums)
    if pairs.kind == "interactions" and (lists := Histories.of(pairs.parts)):
        # Each user, new or not, starts from the vector of what they have.
        lists = lists.frequent(pairs.settings["min_count"])
        old = rows_of(pairs.context_keys, start.space.index)[lists.members]
        known = Histories.of_known(lists.sizes, old, len(start))
        words = start.recommender.ranker.vectors(known, 1)
        rows = Shared(*[np.flatnonzero(known.sizes)] * 2)
    return WarmStart(words, contexts, start.bias, definition, rows, columns)


def _shared(name: str, keys: list[str], old_keys: list[str], old_sums: Array) -> Shared:
    """A key that was in no pair has no vector to hand on."""
    old = rows_of(keys, index_of(old_keys))
    new = ((old >= 0) & (old_sums[old] > 0)).nonzero()[0]
    if not len(new):
        raise InputError(
            f"the start shares no {name} with this input; it has {name} like "
            f"{old_keys[0]!r:.40}, and the input like {keys[0]!r:.40}"
        )
    return Shared(new, old[new])


def provenance_of(
    pairs: Pairs, settings: Settings, start: Embedding | None, threads: int
) -> dict[str, Any]:
    """Nothing in it depends on the machine, paths or the clock."""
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
    if weights.storage == "operator":  # One product with a random vector stands for it.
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
