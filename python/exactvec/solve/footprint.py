"""The memory and disk that a fit takes, and refusing one that cannot have them."""

import shutil
import tempfile
from dataclasses import replace
from typing import Any

from exactvec.matrices.weights import Size
from exactvec.optimize.lbfgs import memory_length
from exactvec.solve.plan import Plan
from exactvec.support.errors import InputError, option
from exactvec.support.resources import Resources, available_memory, size_text

# A budget is not held against less than this, which Python and its buffers may take anyway.
LEAST_LIMIT = 256 << 20
# The share of the observed pairs that are the first of their row in a cluster, on text.
FIRST_IN_CLUSTER = 0.4
# A key's string, sums and factors, as a row or as a column.
BYTES_A_KEY = 100


def point_bytes(plan: Plan) -> int:
    rows = plan.size.rows + (0 if plan.tied else plan.size.columns)
    return rows * plan.settings.dim * plan.dtype.itemsize


def remembered_steps(plan: Plan) -> int:
    return min(memory_length(point_bytes(plan)), plan.phases[-1].max_iter)


def vector_bytes(plan: Plan) -> int:
    """What must be in memory: the solver's arrays, most as large as the point."""
    size, settings, point = plan.size, plan.settings, point_bytes(plan)
    side = size.columns * settings.dim * plan.dtype.itemsize
    # The point, its gradient and a direction, then a step and a change for each step.
    total = point * (3 + 2 * remembered_steps(plan))
    total += side * (5 if size.products_only else 2)  # Partial gradients, and a graph's products.
    if settings.bootstrap:
        total += 6 * point + (point - side) * (settings.bootstrap + 1)
    return total + BYTES_A_KEY * (size.rows + size.columns) + 32 * settings.dim**2


def matrix_bytes(plan: Plan) -> int:
    """What may be in files: the weighted counts, and the far field's division of them."""
    total = entries = float(plan.size.observed)
    if far := plan.phases[-1].far or plan.phases[0].far:
        total += entries + min(FIRST_IN_CLUSTER * entries, plan.size.rows * far.clusters)
    elif not plan.size.products_only:  # The start's PMI is gone before the solver's arrays come.
        total += max(entries - vector_bytes(plan) / 8, 0)
    return round(total * (4 + plan.dtype.itemsize) * (2 if plan.settings.bootstrap else 1))


def checkpoint_bytes(plan: Plan) -> int:
    """The counts, each replicate, and two states: while one is written, the last is still there."""
    points = 2 * (2 + 2 * remembered_steps(plan)) + (plan.settings.bootstrap or 0)
    return 12 * plan.size.observed + points * point_bytes(plan)


def resources_for(plan: Plan, resources: Resources) -> Resources:
    """The matrices go to files if all would not fit the budget, and if that is a real saving."""
    matrices, others = matrix_bytes(plan), plan.size.held + vector_bytes(plan)
    mapped = matrices + others > resources.memory and 10 * matrices > others
    folder = resources.temp_dir or tempfile.gettempdir()
    if mapped and (free := shutil.disk_usage(folder).free) < matrices // 2:
        raise InputError(
            f"the fit needs about {size_text(matrices)} for temporary files, and {folder} has "
            f"{size_text(free)}; choose another {option('temp_dir')}, "
            f"or raise {option('memory')} or {option('min_count')}"
        )
    return replace(resources, mapped=mapped)


def check_room(plan: Plan, resources: Resources) -> None:
    """Refuse a fit whose vectors are more than a given budget, or than this process may have."""
    size, settings = plan.size, plan.settings
    free, needed = available_memory() - size.held, vector_bytes(plan)
    limit = min(max(resources.memory, LEAST_LIMIT), free) if resources.capped else free
    if needed <= limit:
        return

    def fits(size: Size = size, **changes: Any) -> bool:
        return vector_bytes(Plan.of(replace(settings, **changes), size)) <= limit

    cures = {
        "memory": needed <= free and size_text(needed),
        "dtype": fits(dtype="float32") and "float32",
        "dim": next((dim for dim in range(settings.dim, 0, -1) if fits(dim=dim)), None),
    }
    advice = [option(name, value) for name, value in cures.items() if value]
    if size.rows == size.columns:
        counts = (int(float(f"{size.rows * 0.9**step:.2g}")) for step in range(1, 100))
        if keys := next((n for n in counts if n and fits(replace(size, rows=n, columns=n))), None):
            advice.append(f"at most {keys} keys (for a corpus, {option('max_vocab', keys)})")
    raise InputError(
        f"fitting {size.rows:,} keys and {size.columns:,} contexts at dim {settings.dim} needs "
        f"{size_text(needed)} of memory, and there is {size_text(max(limit, 0))}; "
        f"it would fit with {', or '.join(advice) or 'a smaller input'}"
    )
