"""Scaling P into the range where the paper's energy has a maximum."""

import numpy as np

from exactvec.pairs.weights import Weights
from exactvec.support.errors import InputError, check_choice
from exactvec.theory.spectral import operator_norm
from exactvec.theory.views import DividedRows

NORMALIZATIONS = {
    "rows": "P was made row-stochastic",
    "spectral": "P was divided by its spectral norm",
    "none": "P was used as given",
}
# Wide enough for rows that were normalised in float32.
ROW_SUM_TOLERANCE = 1e-6
MAX_ROW_SUM = 1e100


def normalized(weights: Weights, normalize: str, threads: int) -> Weights:
    """Rows that are all zero stay so."""
    check_choice("normalize", normalize, NORMALIZATIONS)
    if normalize == "rows":
        return DividedRows(weights, weights.row_sums)
    if normalize == "spectral":
        return DividedRows(weights, np.array([operator_norm(weights, threads).value]))
    if (largest := weights.row_sums.max()) > MAX_ROW_SUM:
        raise InputError(
            f"a row of P sums to {largest:.3g}, and the energy overflows; normalise it"
        )
    return weights


def is_row_stochastic(weights: Weights) -> bool:
    return bool(np.abs(weights.row_sums - 1).max() <= ROW_SUM_TOLERANCE)
