"""A model described in JSON values, for `exactvec info` and for notebooks."""

from typing import TYPE_CHECKING, Any

import numpy as np

from exactvec.support.display import KEYS_SHOWN, flat_rows, html_table

if TYPE_CHECKING:
    from exactvec.model.embedding import Embedding


def describe_model(model: "Embedding") -> dict[str, Any]:
    description = {
        "keys": len(model.keys),
        "contexts": model.context_keys and len(model.context_keys),
        "dim": model.dim,
        "dtype": model.vectors.dtype.name,
        "first_keys": model.keys[:KEYS_SHOWN],
        "zero_vectors": int(model.space.is_zero.sum()),
        "replicates": None if model.replicates is None else len(model.replicates),
        "definition": model.definition and _scalars(model.definition),
        "report": model.report and _scalars(model.report),
        "provenance": model.provenance or None,
    }
    return {name: value for name, value in description.items() if value is not None}


def model_html(model: "Embedding") -> str:
    description = describe_model(model)
    source = description.pop("provenance", {}).get("input", {})
    description |= {"input": source.get("kind")} | source.get("summary", {})
    return html_table("Embedding", flat_rows(description))


def _scalars(record: object) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(record).items()
        if value is not None and not isinstance(value, np.ndarray | list)
    }
