"""Point clouds: points co-occur by how near they are."""

from typing import Any

import numpy as np

from exactvec.matrix.checks import check_shape, checked_keys, real_array
from exactvec.matrix.files import Labelled
from exactvec.matrix.kernel import GaussianKernel
from exactvec.pairs import Pairs
from exactvec.support.errors import InputError, check_keywords
from exactvec.support.progress import ProgressOption
from exactvec.support.resources import check_fits, resolve_threads
from exactvec.support.types import Array
from exactvec.tables.arrays import is_array_file, read_array
from exactvec.tables.frames import is_frame
from exactvec.tables.grid import grid_sheet, read_grid
from exactvec.tables.options import TABLE_KEYWORDS, TableOptions, is_path, refuse_options
from exactvec.tables.sheet import open_table

# Squared distances must not overflow.
MAX_COORDINATE = 1e100


def point_pairs(
    X: Any,
    keys: Any = None,
    *,
    neighbors: int | None = None,
    scale: float | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
    **file_options: Any,
) -> Pairs:
    """The row-stochastic Gaussian kernel of the rows of X, with self-loops kept.

    Args:
        X: An array with a row for each point, a DataFrame, or a file: .npy, .npz or a table.
        keys: A name for each point, or a file with one a line. They default to X's own labels, or
            else to 0, 1, 2 …
        neighbors: Keep only each point's nearest neighbours, and those that chose it. By default
            the kernel is dense up to 5,000 points, and has 15 neighbours past that.
        scale: α in exp(−|x_i − x_j|² / α). The default is 2 · max_i min_{j≠i} |x_i − x_j|², over
            the distinct points.
        threads, progress: As for `fit`.
        file_options: For a table: `row_keys`, and the fields of `TableOptions`.

    Returns:
        `Pairs`, ready for `fit`.

    Example:
        >>> ev.point_pairs([[0, 0], [0, 1], [5, 5]]).shape
        (3, 3)
    """
    check_keywords("point_pairs", file_options, *TABLE_KEYWORDS, "row_keys")
    threads = resolve_threads(threads)
    if is_path(X) or is_frame(X):
        source = _read_points(X, **file_options)
    else:
        refuse_options(file_options, "points in memory")
        source = Labelled("X", X)
    points = checked_points(source.matrix, source.name)
    keys = source.keys if keys is None else keys
    keys = checked_keys(keys, len(points), f"the keys of {source.name}")
    check_fits(4 * points.nbytes, source.name)
    kernel = GaussianKernel(points, neighbors, scale)
    weights = kernel.among_points(threads, progress)
    summary = {
        "points": len(points),
        "coordinates": points.shape[1],
        "repeated points": len(points) - len(kernel.distinct),
        "kernel": f"{kernel.neighbors} neighbours" if kernel.neighbors else "dense",
        **source.notes,
    }
    return Pairs(keys, keys, weights, "points", kernel.settings, summary)


def checked_points(X: Any, name: str) -> Array:
    if hasattr(X, "toarray"):
        raise InputError(f"{name} is sparse; points must be dense. For affinities, use kind matrix")
    points = real_array(X, name)
    check_shape(points.shape, name)
    if not (points.min() >= -MAX_COORDINATE and points.max() <= MAX_COORDINATE):
        row, column = np.argwhere(~(np.abs(points) <= MAX_COORDINATE))[0]
        value = str(points[row, column]).replace("nan", "NaN")
        raise InputError(
            f"{name}, row {row}: coordinate {column} is {value}; "
            f"each must be a number within ±{MAX_COORDINATE:g}"
        )
    return points


def _read_points(source: Any, row_keys: bool | None = None, **table_options: Any) -> Labelled:
    if is_path(source) and is_array_file(source):
        refuse_options({"row_keys": row_keys, **table_options}, str(source))
        return Labelled(str(source), read_array(source))
    with open_table(source, options := TableOptions(**table_options)) as rows:
        grid = read_grid(grid_sheet(rows, options), row_keys)
    return Labelled(rows.name, grid.values, grid.row_keys, notes=grid.notes)
