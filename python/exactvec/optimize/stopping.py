"""When an optimisation ends."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from exactvec import tuning

LEVELLED_OFF = "the gain levelled off"


@dataclass(frozen=True)
class Stopping:
    """Stop at the first of: `max_iter` iterations; a gradient norm of `gradient_tol`; or, from
    `min_iter` on, a recent gain under `gain_tol` of all that was gained over `baseline`. Only a
    small part of the rise up to the baseline counts, since there may be a saddle at that level.

    A gain of `worthwhile` or more is pursued all the same, down to a fraction of `least_tol`.
    `corrections` are added to the values of those iterations before a gain is judged.
    """

    max_iter: int
    gradient_tol: float = 0.0
    gain_tol: float = 0.0
    baseline: float = 0.0
    min_iter: int = 0
    worthwhile: float = math.inf
    least_tol: float = 0.0
    corrections: Mapping[int, float] = field(default_factory=dict)

    def relative_gain(self, history: Sequence[float]) -> tuple[float, float] | None:
        """The recent gain as a fraction of the whole, and the fraction at which to stop."""
        history = [value + self.corrections.get(at, 0) for at, value in enumerate(history)]
        recovered = max(min(history[-1], self.baseline) - history[0], 0)
        gain = max(history[-1] - self.baseline, 0) + tuning.RECOVERY_FRACTION * recovered
        if not (self.gain_tol and gain > 0 and len(history) > tuning.GAIN_WINDOW):
            return None
        tolerance = min(self.gain_tol, max(self.worthwhile / gain, self.least_tol))
        return recent_gain(history) / gain, tolerance

    def reason(self, history: list[float], gradient_norm: float) -> str | None:
        done, fractions = len(history) - 1, self.relative_gain(history)
        if gradient_norm <= self.gradient_tol:
            return "the gradient vanished"
        if fractions and done >= self.min_iter and fractions[0] < fractions[1]:
            return LEVELLED_OFF
        return "the limit on iterations was reached" if done >= self.max_iter else None


def recent_gain(history: Sequence[float]) -> float:
    """A fall, where the objective was changed, also says that the optimisation is not done."""
    return float(np.abs(np.diff(history[-1 - tuning.GAIN_WINDOW :])).sum())
