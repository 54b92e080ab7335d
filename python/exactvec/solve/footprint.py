"""The memory and disk that a fit takes, and refusing one that cannot have them."""

import shutil
import tempfile
from dataclasses import dataclass, replace

import numpy as np

from exactvec.pairs.corpus.options import Resources
from exactvec.pairs.dense import DenseWeights
from exactvec.pairs.sparse import SparseWeights
from exactvec.pairs.walks import WalkWeights
from exactvec.pairs.weights import Weights
from exactvec.solve import far_field
from exactvec.solve.lbfgs import memory_length
from exactvec.solve.rough import begins_roughly
from exactvec.solve.settings import Settings
from exactvec.solve.workspace import Workspace
from exactvec.support.errors import InputError
from exactvec.support.memory import available_memory, resolve_memory, size_text

# A budget is not held against less than this, which Python and its buffers may take anyway.
LEAST_LIMIT = 256 << 20
# The share of the observed pairs that are the first of their row in a cluster, on text.
FIRST_IN_CLUSTER = 0.4
# A key's string, sums and factors, as a row or as a column.
BYTES_A_KEY = 100


@dataclass(frozen=True)
class Size:
    """What the cost of a fit depends on, besides its settings.

    Attributes:
        entries: The stored pairs, or a graph's edges.
        held: The bytes of those that are in memory, not in a file.
        products_only: Whether the counts are an operator.
    """

    rows: int
    columns: int
    entries: int = 0
    held: int = 0
    products_only: bool = False

    @classmethod
    def of(cls, weights: Weights) -> "Size":
        stored = weights.edges if isinstance(weights, WalkWeights) else weights
        if not isinstance(stored, SparseWeights | DenseWeights):
            return cls(*weights.shape, products_only=True)
        arrays = stored.to_arrays()[1].values()
        held = sum(array.nbytes for array in arrays if not isinstance(array, np.memmap))
        return cls(*weights.shape, stored.values.size, held, stored is not weights)

    def is_far(self, settings: Settings) -> bool:
        return far_field.is_large(settings, self.columns) and (
            self.entries > 0 or not self.products_only
        )

    def is_rough(self, settings: Settings) -> bool:
        """Whether the early iterations of a full softmax will be on a far field."""
        known = self.entries > 0 and not self.is_far(settings)
        return known and begins_roughly(self.rows, self.columns, self.entries, settings)


def point_bytes(size: Size, settings: Settings) -> int:
    return (size.rows + size.columns) * settings.dim * np.dtype(settings.dtype).itemsize


def remembered_steps(size: Size, settings: Settings) -> int:
    return min(memory_length(point_bytes(size, settings)), settings.most_iterations)


def vector_bytes(size: Size, settings: Settings) -> int:
    """What must be in memory: the solver's arrays, each as large as W and C together."""
    point = point_bytes(size, settings)
    side = point * size.columns // (size.rows + size.columns)
    # The point, its gradient and a direction, then a step and a change for each step.
    total = point * (3 + 2 * remembered_steps(size, settings))
    total += side * (5 if size.products_only else 2)  # Partial gradients, and a graph's products.
    if settings.bootstrap:
        total += 6 * point + (point - side) * (settings.bootstrap + 1)
    return total + BYTES_A_KEY * (size.rows + size.columns) + 32 * settings.dim**2


def matrix_bytes(size: Size, settings: Settings) -> int:
    """What may be in files: the weighted counts, and the far field's division of them."""
    entries = size.entries
    if size.products_only and settings.method == "sgns":
        entries = size.rows * size.columns
    total = float(entries)
    if size.is_far(settings) or size.is_rough(settings):
        total += entries + min(FIRST_IN_CLUSTER * entries, size.rows * far_field.CLUSTERS)
    elif not size.products_only:  # The start's PMI matrix is gone before the solver's arrays come.
        total += max(entries - vector_bytes(size, settings) / 8, 0)
    return round(total * (4 + np.dtype(settings.dtype).itemsize) * (2 if settings.bootstrap else 1))


def checkpoint_bytes(size: Size, settings: Settings) -> int:
    """The counts, each replicate, and two states: while one is written, the last is still there."""
    points = 2 * (2 + 2 * remembered_steps(size, settings)) + (settings.bootstrap or 0)
    return 12 * size.entries + points * point_bytes(size, settings)


def workspace_for(size: Size, settings: Settings, resources: Resources) -> Workspace:
    """The matrices go to files if all would not fit the budget, and if that is a real saving."""
    matrices, others = matrix_bytes(size, settings), size.held + vector_bytes(size, settings)
    mapped = matrices + others > resources.memory and 10 * matrices > others
    folder = resources.temp_dir or tempfile.gettempdir()
    if mapped and (free := shutil.disk_usage(folder).free) < matrices // 2:
        raise InputError(
            f"the fit needs about {size_text(matrices)} for temporary files, and {folder} has "
            f"{size_text(free)}; choose another --temp-dir, or raise --memory or --min-count"
        )
    return Workspace(resources.threads, mapped, resources.temp_dir)


def check_room(size: Size, settings: Settings, memory: int | str | None) -> None:
    """Refuse a fit whose vectors are more than `memory`, or than all that this process may have."""
    free, needed = available_memory() - size.held, vector_bytes(size, settings)
    limit = free if memory is None else min(max(resolve_memory(memory), LEAST_LIMIT), free)
    if needed <= limit:
        return

    def fits(size: Size = size, settings: Settings = settings) -> bool:
        return vector_bytes(size, settings) <= limit

    dims = range(settings.dim, 0, -1)
    cures = {
        "--memory": needed <= free and size_text(needed),
        "--dtype": fits(settings=replace(settings, dtype="float32")) and "float32",
        "--dim": next((dim for dim in dims if fits(settings=replace(settings, dim=dim))), None),
    }
    if size.rows == size.columns:
        counts = (int(float(f"{size.rows * 0.9**step:.2g}")) for step in range(1, 100))
        keys = next((n for n in counts if n and fits(replace(size, rows=n, columns=n))), None)
        cures["at most"] = keys and f"{keys} keys (for a corpus, --max-vocab {keys})"
    advice = ", or ".join(f"{name} {value}" for name, value in cures.items() if value)
    raise InputError(
        f"fitting {size.rows:,} keys and {size.columns:,} contexts at dim {settings.dim} needs "
        f"{size_text(needed)} of memory, and there is {size_text(max(limit, 0))}; "
        f"it would fit with {advice or 'a smaller input'}"
    )
