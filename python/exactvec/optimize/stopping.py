"""When a climb ends."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactvec import tuning

# Fits of text took 8 to 11 iterations to reach this tolerance.
TYPICAL_COURSE = 10, 0.05


@dataclass(frozen=True)
class Stopping:
    """Stop at the first of: `max_iter` iterations; a gradient norm of `gradient_tol`; or, from
    `min_iter` on, a recent gain under `gain_tol` of all that was gained over `baseline`.
    """

    max_iter: int
    gradient_tol: float = 0.0
    gain_tol: float = 0.0
    baseline: float = 0.0
    min_iter: int = 0

    def reason(self, history: list[float], gradient_norm: float) -> str | None:
        done = len(history) - 1
        if gradient_norm <= self.gradient_tol:
            return "the gradient vanished"
        judged = self.gain_tol and done >= max(tuning.GAIN_WINDOW, self.min_iter)
        if judged and recent_gain(history) < self.gain_tol * (history[-1] - self.baseline):
            return "the gain levelled off"
        return "the limit on iterations was reached" if done >= self.max_iter else None

    def expected_iterations(self, history: Sequence[float] = ()) -> int:
        """A guess, and the least certain part of any forecast of time."""
        if not self.gain_tol:
            return self.max_iter
        done, (seen, gain) = len(history) - 1, TYPICAL_COURSE
        if done >= 2 * tuning.GAIN_WINDOW and history[-1] > self.baseline:
            seen, gain = done, recent_gain(history) / (history[-1] - self.baseline)
        guess = seen * (gain / self.gain_tol) ** 0.4  # The gains fall as a power of the iterations.
        return min(max(round(guess), done + 1), self.max_iter)


def recent_gain(history: Sequence[float]) -> float:
    """A fall, where the objective was changed, also says that the climb is not done."""
    return float(np.abs(np.diff(history[-1 - tuning.GAIN_WINDOW :])).sum())
