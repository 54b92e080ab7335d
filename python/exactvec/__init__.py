"""word2vec solved exactly: count what co-occurs once, then maximise the real objective."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Each public name and its module. They load on first use, which keeps `import exactvec` quick.
_HOMES = {
    "Embedding": "model.embedding",
    "ExactEmbedding": "estimator",
    "InputError": "support.errors",
    "Pairs": "pairs.pairs",
    "Progress": "support.progress",
    "basket_pairs": "pairs.baskets",
    "compare": "theory.comparison",
    "energy": "theory.energy",
    "energy_and_gradient": "theory.energy",
    "fit": "fitting",
    "graph_pairs": "pairs.graph",
    "interaction_pairs": "pairs.logs.builders",
    "load": "model.embedding",
    "load_pairs": "pairs.pairs",
    "log_partition": "theory.energy",
    "matrix_pairs": "pairs.matrix",
    "pmi": "solve.pmi",
    "pmi_embedding": "solve.pmi",
    "point_pairs": "pairs.points",
    "positive_pmi": "solve.pmi",
    "session_pairs": "pairs.logs.builders",
    "shift": "model.alignment",
    "text_pairs": "pairs.text",
    "token_pairs": "pairs.text",
}
# `from exactvec import *` must work without scikit-learn.
__all__ = [name for name in _HOMES if name != "ExactEmbedding"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
