"""Bringing an older archive up to today's version, once, as it is read.

The numbers here are those that the older releases used. They never change.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from exactvec.support.types import Array

Header = dict[str, Any]
Arrays = dict[str, Array]

_CORPUS_OPTIONS = ("window", "flat", "side", "boundary", "sample", "separator")
_MODEL_KINDS = {"tokens": "text", "points": "matrix"}


def _model(header: Header, arrays: Arrays) -> None:
    source = header["provenance"].get("input")
    kind = header["kind"] = (
        _MODEL_KINDS.get(source["kind"], source["kind"]) if source else "vectors"
    )
    parts = header.setdefault("parts", {})
    if "definition" in header and "readout" not in header:  # Before version 3: W, or W + C.
        dim, is_words = arrays["vectors"].shape[1], arrays["vectors"] == arrays["word_vectors"]
        arrays |= {"centre": np.zeros(dim), "matrix": np.eye(dim)}
        header["readout"] = {"adds_contexts": not is_words.all()}
    if source:
        _add_constants(source, parts, arrays, len(arrays["vectors"]))
    if kind == "text":
        parts["pooling"] = {"half_weight_frequency": 0.01, "inferred_weight": 0.5}
    if kind == "graph":
        parts["graph"] = {name: source["settings"][name] for name in ("directed", "bipartite")}
    if kind == "sessions":
        parts["sessions"] = {"gap": source["settings"]["gap"]}
    if "scoring" in parts:
        parts["scoring"]["blend"]["pseudo_count"] = 3


def _pairs(header: Header, arrays: Arrays) -> None:
    rows = header["weights"].get("shape", [0])[0]
    _add_constants(header, header.setdefault("parts", {}), arrays, rows)


def _add_constants(source: Header, parts: Header, arrays: Arrays, keys: int) -> None:
    """What pairs and models both have. `source` has the input's kind, settings and summary."""
    settings = source["settings"]
    if source["kind"] in ("text", "tokens") and "corpus" not in parts:
        # The keys' counts were not stored, so Zipf's law estimates them from their ranks.
        tokens, odds = source["summary"]["tokens kept"], 1 / (np.arange(1, keys + 1) + 2.7)
        arrays["corpus.counts"] = np.ceil(tokens * (odds / odds.sum())).astype(np.int64)
        options = {name: settings.get(name) for name in _CORPUS_OPTIONS}
        parts["corpus"] = {"kind": source["kind"], "options": options, "tokens": tokens}
        parts["corpus"] |= {"firsts": [], "seconds": [], "is_estimate": True}
    if "encoding" in parts:
        parts["encoding"]["largest"] = 4.0
    if "feature_share" in settings:
        share = settings["feature_share"]
        parts["balance"] = {"share": share, "row_sum": 14.0, "degree_power": 0.25, "steps": 2}


def _checkpoint(header: Header, arrays: Arrays) -> None:
    """The objective has changed since, so only the point and the history carry over."""
    work = header.get("state") or header.get("outcome") or {}
    header.pop("search", None)
    header["outdated"] = bool(work)
    for name, value in {"rough": False, "drawn": 0, "corrections": {}}.items():
        header.setdefault(name, value)
    if work:
        work.setdefault("rough_iterations", 0)
    for name in [name for name in arrays if name.startswith(("steps", "changes"))]:
        del arrays[name]


UPGRADES: dict[str, Callable[[Header, Arrays], None]] = {
    "model": _model,
    "pairs": _pairs,
    "checkpoint": _checkpoint,
}
