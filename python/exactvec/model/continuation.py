"""A model as the start of a fit on other pairs."""

from typing import Any

from exactvec.model.embedding import Embedding, check_model
from exactvec.model.neighbours import index_of, rows_of
from exactvec.pairs.pairs import Pairs
from exactvec.solve.settings import Settings
from exactvec.solve.warm import Earlier, Shared
from exactvec.support.errors import InputError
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
    method = "sgns" if start.definition.method == "sgns" else "softmax"
    if settings.method != method:
        raise InputError(f"the start was fitted for {method}; continue it with --method {method}")
    return settings


def earlier_fit(start: Embedding, pairs: Pairs) -> Earlier:
    """What `start` knows about the keys and contexts of `pairs`, matched by name."""
    definition, words, contexts = start.definition, start.word_vectors, start.context_vectors
    assert definition and start.context_keys and start.bias is not None
    assert words is not None and contexts is not None
    return Earlier(
        words,
        contexts,
        start.bias,
        definition,
        _shared("keys", pairs.keys, start.keys, definition.row_sums),
        _shared("contexts", pairs.context_keys, start.context_keys, definition.column_sums),
    )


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
