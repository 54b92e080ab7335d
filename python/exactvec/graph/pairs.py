"""The pairs of a graph."""

from dataclasses import dataclass
from typing import Any

from exactvec.features.encoding import Encoding, FeatureTable
from exactvec.graph.weights import Balance, FeatureWeights
from exactvec.matrices.weights import Weights
from exactvec.pairs import Pairs
from exactvec.support.types import Array


@dataclass(frozen=True, eq=False, repr=False)
class GraphPairs(Pairs):
    """The three fields are None for a graph without features."""

    features: FeatureTable | None = None
    encoding: Encoding | None = None
    balance: Balance | None = None

    @classmethod
    def _read_weights(
        cls, header: dict[str, Any], arrays: dict[str, Array], parts: dict[str, Any]
    ) -> Weights:
        if header["storage"] == FeatureWeights.storage:
            return FeatureWeights.from_arrays(header["weights"], arrays, parts[Balance.name])
        return super()._read_weights(header, arrays, parts)
