"""How far to go along a direction."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactvec import _core
from exactvec.support.types import Array

# Returns the value at its first argument, and writes the gradient to its second.
Function = Callable[[Array, Array], float]

SUFFICIENT_GAIN = 1e-4
FLATTENING = 0.9
GROWTH = 3
MOST_TRIALS = 20
# Values this many roundings apart are a tie, which the slope decides.
TIE = 16


class Found(NamedTuple):
    step: float  # 0 if nothing gained
    value: float
    evaluations: int


def search_line(
    objective: Function,
    origin: Array,
    value: float,
    origin_gradient: Array,
    direction: Array,
    point: Array,
    gradient: Array,
    threads: int,
) -> Found:
    """Find a step that meets the weak Wolfe conditions; `point` and `gradient` are left there."""

    def slope_of(some_gradient: Array) -> float:
        return float(_core.dots([some_gradient], [direction], threads)[0, 0])

    slope = slope_of(origin_gradient)
    if not slope > 0:
        return Found(0, value, 0)
    rounding = TIE * float(np.finfo(origin.dtype).eps) * abs(value)
    step, too_short, too_long = 1.0, 0.0, math.inf
    for trial in range(1, MOST_TRIALS + 1):
        _core.combine([1, step], [origin, direction], point, threads)
        new_value = float(objective(point, gradient))
        gain, new_slope = new_value - value, slope_of(gradient)
        if abs(gain) <= rounding:
            gain = step * (slope + new_slope) / 2
        finite = math.isfinite(gain) and math.isfinite(new_slope)
        if finite and gain >= SUFFICIENT_GAIN * step * slope:
            # Once a longer step has failed, any gain will do.
            if new_slope <= FLATTENING * slope or too_long < math.inf or trial == MOST_TRIALS:
                return Found(step, new_value, trial)
            too_short, step = step, step * GROWTH
        else:
            too_long = step
            # The peak of the parabola through what we know, kept well inside the bracket.
            peak = slope * step / (2 * (slope * step - gain)) if finite else 0
            step = too_short + (step - too_short) * min(max(peak, 0.1), 0.5)
    return Found(0, value, MOST_TRIALS)
