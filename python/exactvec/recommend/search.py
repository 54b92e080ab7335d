"""The settings that rank held-out items best."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from exactvec.recommend import tuning
from exactvec.recommend.histories import Histories, ranking_measures
from exactvec.recommend.ranker import Blend, Ranker, Scoring
from exactvec.recommend.tasks import Split, Task
from exactvec.search.trials import Trial, Trials, is_better, noise_of
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.warm import WarmStart
from exactvec.support.progress import stage
from exactvec.support.types import Array


class Chosen(NamedTuple):
    """The first three are as in `Scoring`, and the others as in `Choice`."""

    blend: Blend
    penalty_factor: float | None = None
    uses_values: bool = False
    best: WarmStart | None = None
    record: dict[str, Any] | None = None


def search(task: Task, job: Job, plan: Plan) -> Chosen:
    """The penalty, then whether the log's values help, then the blend."""
    (blend, step), rated = task.first_settings(), task.split()
    if not rated.is_enough:
        return Chosen(blend, record={"skipped": "too few rows to hold any out"})
    split, has_values = (
        Split(*map(Histories.without_strengths, rated)),
        rated.kept.rows.data is not None,
    )
    scoring, top = Scoring.counted(split.kept, blend, task.counts, task.threads), tuning.TUNED_TOP

    def ranker_of(end: WarmStart, cases: Split) -> Ranker:
        words, contexts, bias, definition = task.of_items(cases.kept, end.fitted)
        return Ranker(
            words, contexts, definition.loss.log_prior(bias, definition.column_sums), scoring
        )

    def scores(ranker: Ranker, cases: Split, blend: Blend | None = None) -> Array:
        items, _ = ranker.top(cases.asked, top, task.excludes_seen, task.threads, None, blend)
        return ranking_measures(items, cases.held, top)["ndcg"]

    with stage(job.progress, "tuning", unit="trials") as shown:
        trials, weights = Trials(job, plan.settings, plan.size, shown), task.weights(split.kept)
        best = trials.best_penalty(weights, step, lambda end: scores(ranker_of(end, split), split))
        factor = best.penalty / noise_of(weights) if plan.settings.penalty is None else None
        del weights
        if uses_values := has_values:
            end = trials.fit(task.weights(rated.kept), best.penalty, best.end)
            trial = Trial(end, scores(ranker_of(end, rated), rated))
            trials.note("values used", trial.scores)
            if uses_values := is_better(trial.scores, best.scores, tuning.ERRORS_FOR_VALUES):
                best, split = trial, rated
            del trial, end
        ranker = ranker_of(best.end, split)
        names = [name for name in tuning.BLEND_CHOICES if name in (*task.counts, *task.searched)]
        blend, found = _best_blend(
            blend, best.scores, names, partial(scores, ranker, split), trials
        )
    chosen = {name: getattr(blend, name) for name in names}
    record = {
        "measure": f"NDCG@{top}",
        "held_out": len(split.held.rows.indices),
        "score": float(found.mean()),
        "popularity": float(scores(ranker.by_popularity(), split).mean()),
        "chosen": chosen | ({"uses_values": uses_values} if has_values else {}),
        "trials": trials.tried,
    }
    return Chosen(blend, factor, uses_values, best.end, record)


def _best_blend(
    blend: Blend, top: Array, names: list[str], score: Callable[[Blend], Array], trials: Trials
) -> tuple[Blend, Array]:
    """Each setting in turn moves along its choices, up or else down, while that clearly helps."""
    for name in names:
        choices, before = tuning.BLEND_CHOICES[name], blend
        at = choices.index(getattr(blend, name))
        for values in choices[at + 1 :], choices[:at][::-1]:
            for value in values:
                scores = score(candidate := replace(blend, **{name: value}))
                trials.note(f"{name} {value:g}", scores)
                if is_better(scores, top, tuning.ERRORS_FOR_A_BLEND):
                    blend, top = candidate, scores
                elif scores.mean() <= top.mean():
                    break
            if blend is not before:
                break
    return blend, top
