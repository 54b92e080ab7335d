"""Trial fits, each starting where another ended, and the path of penalties that they follow."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from exactvec import tuning
from exactvec.matrices.weights import Size, Weights
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.settings import Settings
from exactvec.solve.solve import optimise
from exactvec.solve.warm import Parameters, Shared, WarmStart
from exactvec.support.progress import Stage
from exactvec.support.types import Array


@dataclass(frozen=True)
class Trial:
    """`scores` has one for each held-out case. The higher, the better."""

    end: WarmStart
    scores: Array

    @property
    def penalty(self) -> float:
        return self.end.fitted.definition.penalty


@dataclass
class Trials:
    """Runs trial fits. Each is kept in the checkpoint, so a resumed job only scores it again."""

    job: Job
    settings: Settings
    size: Size
    shown: Stage
    tried: dict[str, float] = field(default_factory=dict)
    count: int = 0

    def fit(self, weights: Weights, penalty: float | None, after: WarmStart | None) -> WarmStart:
        name, self.count = f"trial-{self.count}", self.count + 1
        settings = replace(self.settings, penalty=penalty, bootstrap=None, tune=False)
        plan = Plan.of(settings, self.size, after.fitted.definition if after else None)
        objective, at = optimise(replace(self.job, progress=None), name, plan, weights, after)
        self.job.keep(name, at)
        end, definition = objective.factors(at.state.point), objective.definition
        rows, columns = map(np.flatnonzero, (definition.row_sums, definition.column_sums))
        fitted = Parameters(end.words, end.signed(end.contexts), end.bias, definition)
        return WarmStart(fitted, Shared(rows, rows), Shared(columns, columns))

    def note(self, label: str, scores: Array) -> None:
        self.tried[label] = round(float(scores.mean()), 5)
        self.shown.reach(len(self.tried), f"{label}: {scores.mean():.4f}")

    def best_penalty(
        self, weights: Weights, step: float, score: Callable[[WarmStart], Array]
    ) -> Trial:
        """From the default, the penalty rises by `step` while the score does, or else it falls."""

        def attempt(penalty: float | None, after: WarmStart | None) -> Trial:
            end = self.fit(weights, penalty, after)
            trial = Trial(end, score(end))
            self.note(f"penalty {trial.penalty:.4g}", trial.scores)
            return trial

        best = first = attempt(self.settings.penalty, None)
        is_fixed = self.settings.penalty is not None or self.settings.method == "spectral"
        for factor in () if is_fixed else (step, 1 / step):
            for stride in tuning.PENALTY_STRIDES:
                trial = attempt(best.penalty * factor**stride, best.end)
                if not is_better(trial.scores, best.scores, tuning.PENALTY_Z_SCORE):
                    break
                best = trial
            if best is not first:
                break
        return best


def noise_of(weights: Weights) -> float:
    """The best penalty grows with this, so it carries one from part of the data to all of it."""
    sums = weights.row_sums
    return float(np.sqrt(weights.unit * sums.sum() / np.count_nonzero(sums)))


def is_better(scores: Array, others: Array, errors: float) -> bool:
    """Whether the paired difference exceeds this many standard errors."""
    gains = scores - others
    return bool(gains.mean() > errors * gains.std() / np.sqrt(len(gains)))
