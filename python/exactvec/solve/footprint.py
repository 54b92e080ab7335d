"""Estimates of a fit's memory and disk, and the refusal of a fit that needs too much."""

import shutil
import tempfile
from dataclasses import replace
from typing import Any

from exactvec import tuning
from exactvec.matrices.weights import ENTRY_BYTES, MOST_HELD_ENTRIES, Size
from exactvec.optimize.lbfgs import Memory
from exactvec.solve.plan import Plan
from exactvec.support.errors import InputError, option
from exactvec.support.resources import (
    HEADROOM,
    Resources,
    available_memory,
    resident_if_limited,
    size_text,
)

# Python, NumPy and the core, before any data.
PROGRAM_BYTES = 50 << 20
# The fraction of a row's pairs that are its first in a cluster, on text.
FIRST_IN_CLUSTER = 0.3
# The fraction of a row's highest logits that are not carried already.
NEW_HIGHEST = 0.85
# A key's sums and factors, and half of its string, as a row or as a column.
BYTES_PER_KEY = 100
# The recurring n-grams in a typical word or identifier.
NGRAMS_PER_KEY = 30


def point_bytes(plan: Plan) -> int:
    rows = plan.size.rows + (0 if plan.tied else plan.size.columns)
    return rows * plan.settings.dim * plan.dtype.itemsize


def history_bytes(plan: Plan) -> int:
    numbers = point_bytes(plan) // plan.dtype.itemsize
    memory = Memory.of(numbers, plan.dtype)
    return 2 * min(memory.steps, plan.phases[-1].max_iter) * numbers * memory.dtype.itemsize


def highest_logits(plan: Plan) -> float:
    """The pairs that a far field carries for their logits alone."""
    far = plan.phases[-1].far
    return NEW_HIGHEST * plan.size.rows * far.highest if far else 0


def carried_pairs(plan: Plan) -> float:
    """Those that a far field treats exactly: the heavier pairs, and the highest logits."""
    form, size = plan.form, plan.size
    entries = size.observed if size.products_only else min(size.observed, 2 * form.most_pairs)
    return entries / (2 if form.mirrored else 1) * form.far_field + highest_logits(plan)


def least_bytes(plan: Plan) -> int:
    """What must be in memory: the solver's arrays, and the pairs that it carries."""
    size, settings, point, width = plan.size, plan.settings, point_bytes(plan), plan.dtype.itemsize
    contexts = size.columns * settings.dim * width
    # The point, its gradient, a trial point, and what an evaluation makes.
    copies = 3 * plan.form.every_term + 2 * size.products_only
    # A far field keeps the point at which it was drawn, and the light pairs' product with it.
    kept = (plan.form.far_field + plan.has_light_pairs) * point
    optimising: float = 3 * point + kept + history_bytes(plan) + copies * contexts
    start = 3.5 * max(size.rows, size.columns) * (settings.dim + tuning.OVERSAMPLING) * width
    # Each pair is held by row and by column, with its term and, if it was observed, its count.
    held = 2 * (carried_pairs(plan) * (4 + 2 * width) - highest_logits(plan) * width)
    held += size.products_only * size.observed * width + plan.form.rounds * contexts / 2
    if settings.bootstrap:
        optimising += 6 * point + held + settings.bootstrap * size.rows * settings.dim * width
    small = BYTES_PER_KEY * (size.rows + size.columns) + 32 * settings.dim**2
    weighing = (8 + 2 * width) * min(size.observed, tuning.PIECE_ENTRIES) * plan.form.far_field
    solving = max(optimising, start, weighing) + held
    if plan.tunes:  # The best trial, the last one, and the counts without those held out.
        solving += 2 * point + 24 * size.observed
    return round(max(solving + size.extra_bytes, plan.subwords * _subword_bytes(plan)) + small)


def _subword_bytes(plan: Plan) -> float:
    """They come after the fit: the model, the keys' n-grams, and the regression's arrays."""
    rows, dim = plan.size.rows, plan.settings.dim
    keys = min(rows, tuning.MOST_SPELLING_KEYS)
    ngrams = min(2.5 * keys, 4 * tuning.MOST_NGRAMS_PER_LENGTH)
    model = (3 + (plan.settings.bootstrap or 0)) * rows * dim * plan.dtype.itemsize
    regression = 6 * ngrams * dim + 30 * min(ngrams * dim, tuning.RIDGE_NUMBERS)
    return model + keys * (16 * NGRAMS_PER_KEY + 8 * dim) + regression


def matrix_bytes(plan: Plan) -> int:
    """What may be spilled to files: the weighted counts, and a far field's unseen fractions."""
    form, size, far = plan.form, plan.size, plan.phases[0].far
    total = float(size.observed * (form.every_term and not size.products_only))
    if far:
        pairs = carried_pairs(plan) * (2 if form.mirrored else 1)
        fraction = 1 if size.products_only else FIRST_IN_CLUSTER
        total += min(fraction * pairs, size.rows * far.clusters)
    elif not size.products_only:  # The start's PMI is gone before the solver's arrays come.
        total += max(size.observed - least_bytes(plan) / 8, 0)
    return round(total * (4 + plan.dtype.itemsize) * (2 if plan.settings.bootstrap else 1))


def checkpoint_bytes(plan: Plan) -> int:
    """The counts, each replicate, and two states: while one is written, the last is still there."""
    trials = plan.tunes * len(tuning.PENALTY_STRIDES)
    # A state with a far field also holds the point at which that was drawn.
    points = 2 + (2 + trials) * (1 + plan.form.far_field) + (plan.settings.bootstrap or 0)
    return ENTRY_BYTES * plan.size.observed + points * point_bytes(plan) + 2 * history_bytes(plan)


def resources_for(plan: Plan, resources: Resources) -> Resources:
    """The matrices go to files if all would not fit the budget, and if that is a real saving."""
    matrices, others = matrix_bytes(plan), _taken(plan.size) + least_bytes(plan)
    exceeds = matrices + others + 2 * HEADROOM * resources.capped > resources.memory
    mapped = exceeds and (resources.capped or 10 * matrices > others)
    folder = resources.temp_dir or tempfile.gettempdir()
    if mapped and (free := shutil.disk_usage(folder).free) < matrices // 2:
        raise InputError(
            f"the fit needs about {size_text(matrices)} for temporary files, and {folder} has "
            f"{size_text(free)}; choose another {option('temp_dir')}, "
            f"or raise {option('memory')} or {option('min_count')}"
        )
    spare = resources.memory - others - 2 * HEADROOM - matrices * (not mapped)
    return replace(resources, mapped=mapped, spare=spare if resources.capped else resources.spare)


def check_room(plan: Plan, resources: Resources) -> None:
    """Refuse a fit that needs more than a given budget, or than this process may have."""
    size, settings = plan.size, plan.settings
    if resources.device:
        resources.device.reserve(size.rows, size.columns, settings.dim, plan.dtype)
    free, taken = available_memory(), _taken(size)
    needed = taken + least_bytes(plan)
    limit = min(resources.limit, free) if resources.capped else free
    if needed <= limit:
        return

    def most_needed(size: Size = size, **changes: Any) -> int:
        """A remedy must still hold once the pairs of a corpus are counted."""
        if size.observed or size.products_only:
            other = Plan.of(replace(settings, **changes), size, untied=not plan.tied)
            return taken + least_bytes(other)
        size = replace(size, observed=size.rows * size.columns)
        return most_needed(size, **changes) + ENTRY_BYTES * min(size.observed, MOST_HELD_ENTRIES)

    def fits(size: Size = size, **changes: Any) -> bool:
        return most_needed(size, **changes) <= limit

    enough = needed <= free and size_text(most_needed() + HEADROOM * bool(resident_if_limited()))
    remedies = {
        "memory": enough,
        "dtype": fits(dtype="float32") and "float32",
        "dim": next((dim for dim in range(settings.dim, 0, -1) if fits(dim=dim)), None),
    }
    advice = [option(name, value) for name, value in remedies.items() if value]
    if size.rows == size.columns:
        counts = (int(float(f"{size.rows * 0.9**step:.2g}")) for step in range(1, 100))
        fitting = (n for n in counts if n and fits(replace(size, rows=n, columns=n, contexts=n)))
        if keys := next(fitting, None):
            advice.append(f"at most {keys} keys (for a corpus, {option('max_vocab', keys)})")
    raise InputError(
        f"fitting {size.rows:,} keys and {size.columns:,} contexts at dim {settings.dim} needs "
        f"{size_text(needed)} of memory, and there is {size_text(limit)}; "
        f"it would fit with {', or '.join(advice) or 'a smaller input'}"
    )


def _taken(size: Size) -> int:
    """In memory before the fit: the whole process if that is limited, or else the counts."""
    return resident_if_limited() or size.held
