"""`Embedding`: keys and their vectors."""

from dataclasses import dataclass, field
from typing import Any

from exactvec.solve.report import Definition, Report
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class Embedding:
    """Keys and their vectors. One read from a plain vector file has only those two.

    Attributes:
        vectors: The vectors to use, one row for each key.
        word_vectors, context_vectors, bias: W, C and b of the objective.
        provenance: The version, the settings, and the input's kind, summary and digest. JSON values.
        replicates: `vectors` from each bootstrap refit, stacked, in this model's coordinates.
    """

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
