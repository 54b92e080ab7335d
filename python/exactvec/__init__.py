"""word2vec solved exactly: count what co-occurs once, then maximise the real objective."""

from importlib import import_module
from typing import Any

__version__ = "0.4.0"

# Each public name and its module. They load on first use, which keeps `import exactvec` quick.
_HOMES = {
    "Embedding": "model.embedding",
    "ExactEmbedding": "estimator",
    "InputError": "support.errors",
    "Pairs": "pairs",
    "Progress": "support.progress",
    "basket_pairs": "matrix.baskets",
    "compare": "theory.comparison",
    "energy": "theory.energy",
    "energy_and_gradient": "theory.energy",
    "fit": "fitting",
    "graph_pairs": "graph.builder",
    "interaction_pairs": "recommend.builders",
    "load": "jobs",
    "load_pairs": "jobs",
    "log_partition": "theory.energy",
    "matrix_pairs": "matrix.builder",
    "pmi": "solve.pmi",
    "pmi_embedding": "solve.pmi",
    "point_pairs": "matrix.points",
    "positive_pmi": "solve.pmi",
    "session_pairs": "recommend.builders",
    "shift": "model.alignment",
    "text_pairs": "text.builders",
    "token_pairs": "text.builders",
}
# `from exactvec import *` must work without scikit-learn.
__all__ = [name for name in _HOMES if name != "ExactEmbedding"]


def __getattr__(name: str) -> Any:
    if name in ("model", "tables", "theory"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)
