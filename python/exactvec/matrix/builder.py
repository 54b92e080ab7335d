"""A user's own matrix: dense, sparse, an operator, or a file."""

from typing import Any

import numpy as np

from exactvec.matrices.dense import DenseWeights, OperatorWeights
from exactvec.matrices.weights import Weights
from exactvec.matrix.checks import (
    Place,
    check_entries,
    check_shape,
    checked_keys,
    real_array,
    sparse_weights,
)
from exactvec.matrix.files import Labelled, read_matrix
from exactvec.pairs import Pairs
from exactvec.support.errors import InputError, check_keywords
from exactvec.tables.frames import is_frame
from exactvec.tables.options import TABLE_KEYWORDS, is_path, refuse_options


def matrix_pairs(P: Any, keys: Any = None, context_keys: Any = None, **file_options: Any) -> Pairs:
    """Pairs from a non-negative matrix, which may be rectangular. The keys keep their order.

    Args:
        P: An array, a SciPy sparse matrix or a LinearOperator; a .npy, .npz, .mat or Matrix Market
            file; or a table or data frame, of numbers or of (row, column, value) triples.
        keys, context_keys: Names for the rows and the columns, or a file with one a line. They
            default to P's own labels, or else to 0, 1, 2 … A square P shares `keys` between both.
        file_options: For a table: `layout` (grid or triples), `row_keys`, and the fields of
            `TableOptions`. For another file: `format`, where its banner or suffix does not tell.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.matrix_pairs([[4, 1, 0], [1, 4, 2]], keys=["a", "b"]).context_keys
        ['0', '1', '2']
    """
    check_keywords("matrix_pairs", file_options, *TABLE_KEYWORDS, "layout", "row_keys", "format")
    if is_path(P) or is_frame(P) or file_options.get("layout") == "triples":
        source = read_matrix(P, **file_options)
    else:
        refuse_options(file_options, "a matrix in memory")
        source = _in_memory(P)
    weights = as_weights(source.matrix, source.name, source.place)
    if not 0 < (total := float(weights.row_sums.sum())) < np.inf:
        problem = "is all zeros" if total == 0 else "sums to more than a float can hold"
        raise InputError(f"{source.name} {problem}; its shape is {weights.shape}")
    rows, columns = weights.shape
    keys = source.keys if keys is None else keys
    context_keys = source.context_keys if context_keys is None else context_keys
    keys = checked_keys(keys, rows, f"the row keys of {source.name}")
    if context_keys is None and rows == columns:
        context_keys = keys
    context_keys = checked_keys(context_keys, columns, f"the column keys of {source.name}")
    summary = {"rows": rows, "columns": columns, **source.notes}
    return Pairs(keys, context_keys, weights, "matrix", {}, summary)


def as_weights(P: Any, name: str = "P", place: Place | None = None) -> Weights:
    """A Pairs, array, sparse matrix or LinearOperator, checked. An error names the bad entry."""
    from scipy import sparse

    if isinstance(P, Pairs | Weights):
        return P.weights if isinstance(P, Pairs) else P
    entry = place or (lambda row, column: f"{name}[{row}, {column}]")
    if sparse.issparse(P):
        return sparse_weights(P, name, entry)
    if hasattr(P, "matvec"):
        return _operator_weights(P, name)
    values = real_array(P, name)
    check_shape(values.shape, name)
    check_entries(values, lambda at: entry(*divmod(at, values.shape[1])))
    return DenseWeights(values)


def _in_memory(P: Any) -> Labelled:
    if isinstance(P, Pairs):
        return Labelled("P", P.weights, P.keys, P.context_keys)
    return Labelled("P", P)


def _operator_weights(operator: Any, name: str) -> Weights:
    """Its entries cannot be seen, so its sums stand in for them."""
    from scipy.sparse.linalg import aslinearoperator

    operator = aslinearoperator(operator)
    check_shape(operator.shape, name)
    if operator.dtype is not None and operator.dtype.kind == "c":
        raise InputError(f"{name} must hold real numbers; its type is {operator.dtype}")
    try:
        operator.rmatvec(np.ones(operator.shape[0]))
    except NotImplementedError as error:
        raise InputError(f"{name} is a LinearOperator with no rmatvec; it needs one") from error
    weights = OperatorWeights(operator)
    check_entries(weights.row_sums, lambda at: f"the sum of row {at} of {name}")
    check_entries(weights.column_sums, lambda at: f"the sum of column {at} of {name}")
    return weights
