"""The fit of a log: its weights, and the settings that rank held-out items best."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import reciprocal
from exactvec.matrices.weights import Weights
from exactvec.model.evaluation.ranking import measures_of
from exactvec.model.recommend.ranker import COUNTS, Blend, Ranker, Scoring, item_words
from exactvec.objective.definition import Definition
from exactvec.pairs.logs.builders import session_weights
from exactvec.pairs.logs.histories import Histories
from exactvec.pairs.pairs import Pairs
from exactvec.search.trials import Choice, Trial, Trials, is_better, noise_of
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.warm import WarmStart
from exactvec.support.errors import InputError
from exactvec.support.progress import stage
from exactvec.support.types import Array


class Split(NamedTuple):
    """What is trained on; and lists to rank for, each with the items to be found."""

    kept: Histories
    asked: Histories
    held: Histories

    @property
    def is_enough(self) -> bool:
        """To judge by; and some list that is kept must still hold two different items."""
        has_pair = (np.diff(self.kept.members) != 0) & (np.diff(self.kept.owners) == 0)
        return len(self.asked) >= tuning.FEWEST_HELD_OUT_CASES and bool(has_pair.any())


@dataclass(frozen=True)
class LogFit:
    """`histories` is `whole` without its rare items. `window` is None for interactions."""

    whole: Histories
    histories: Histories
    window: int | None
    is_balanced: bool
    threads: int

    @classmethod
    def of(cls, pairs: Pairs, plan: Plan, threads: int) -> "LogFit | None":
        if (whole := Histories.of(pairs.parts)) is None:
            return None
        if whole.items != pairs.shape[1] or len(whole.users) < 1:
            raise InputError("the stored histories part is damaged: it does not match the pairs")
        histories, window = (
            whole.frequent(pairs.settings["min_count"]),
            pairs.settings.get("window"),
        )
        return cls(whole, histories, window, plan.settings.weighting is None, threads)

    @property
    def of_users(self) -> bool:
        return self.window is None

    @property
    def kinds(self) -> list[str]:
        """Of the counts that could be blended in."""
        return list(COUNTS[: 1 + self.histories.is_ordered + (not self.of_users)])

    @property
    def first_blend(self) -> Blend:
        usual = tuning.USERS_BLEND if self.of_users else tuning.SESSIONS_BLEND
        absent = dict.fromkeys(set(COUNTS) - set(self.kinds), 0.0)
        return Blend(**usual | absent, growth=tuning.LIST_GROWTH * self.of_users)

    def weights(self, lists: Histories) -> Weights:
        if self.window is not None:
            return session_weights(lists, self.window, self.threads)
        return lists.by_list(*(tuning.USER_POWER, tuning.ITEM_POWER) if self.is_balanced else ())

    def of_items(
        self, lists: Histories, words: Array, contexts: Array, bias: Array, definition: Definition
    ) -> tuple[Array, Array, Definition]:
        """W, b and the definition, with the items as rows, and their weighting undone."""
        if not self.of_users:
            return words, bias, definition
        counts = lists.popularity
        ratios = counts * reciprocal(definition.column_sums)
        prior = definition.loss.log_prior(bias, definition.column_sums)
        prior = prior + np.log(np.where(ratios > 0, ratios, 1))
        bias = (prior - definition.loss.log_prior(np.zeros_like(bias), counts)).astype(bias.dtype)
        words = item_words(lists, words, contexts, self.threads)
        return words, bias, replace(definition, row_sums=counts, column_sums=counts)

    def choose(
        self, job: Job, plan: Plan, earlier: Scoring | None
    ) -> tuple[Choice, "LogFit", Scoring]:
        """For the last fit: the choice, the log as it weighs it, and what it will rank by.

        `earlier` is that of a start, whose choices are kept.
        """
        found = earlier or Scoring(dict(vars(self.first_blend)), np.empty(0))
        best, record = None, None
        if plan.tunes and (split := self.split()).is_enough:
            found, best, record = self._search(job, plan, split)
        elif plan.tunes:
            record = {"skipped": "too few rows to hold any out"}
        lists = self.histories if found.uses_values else replace(self.histories, strengths=None)
        weights, penalty = self.weights(lists), plan.settings.penalty
        if penalty is None and found.penalty_factor is not None:
            penalty = found.penalty_factor * noise_of(weights)
        if best and record:
            record["chosen"] = {"penalty": penalty} | record["chosen"]
        short = float(np.quantile(lists.sizes, tuning.SHORT_QUANTILE)) if self.of_users else 0
        blend = replace(Blend(**found.blend), short=short)
        kinds = [kind for kind in self.kinds if getattr(blend, kind)]
        scoring = Scoring.counted(lists, blend, kinds, self.threads)
        scoring = replace(
            scoring, penalty_factor=found.penalty_factor, uses_values=found.uses_values
        )
        return Choice(weights, penalty, best, record), replace(self, histories=lists), scoring

    def named_histories(self, scoring: Scoring) -> Histories:
        """What the model keeps."""
        users = self.whole.users
        lists = replace(self.whole.take(np.arange(len(users))), users=users)
        return lists if scoring.uses_values else replace(lists, strengths=None)

    def split(self) -> Split:
        """A share of some users' items, or of the sessions: enough cases to judge by."""
        lists, random, share = self.histories, np.random.default_rng(0), tuning.HELD_OUT_SHARE
        order = random.permutation(np.flatnonzero(lists.sizes > 1))
        is_chosen = np.zeros(len(lists), bool)
        if self.of_users:
            is_chosen[order[: tuning.HELD_OUT_CASES]] = True
            is_held = is_chosen.repeat(lists.sizes) & (random.random(len(lists.members)) < share)
            kept, held = lists.where(~is_held), lists.where(is_held)
            asking = np.flatnonzero((kept.sizes > 0) & (held.sizes > 0))
            return Split(kept, kept.take(asking), held.take(asking))
        order = order[: round(share * len(order))]
        order = order[: 1 + (lists.sizes[order] - 1).cumsum().searchsorted(tuning.HELD_OUT_CASES)]
        is_chosen[order] = True
        asked, held = lists.take(order).prefixes()
        cases = np.arange(min(len(asked), tuning.HELD_OUT_CASES))
        return Split(
            lists.where(~is_chosen.repeat(lists.sizes)), asked.take(cases), held.take(cases)
        )

    def _search(
        self, job: Job, plan: Plan, split: Split
    ) -> tuple[Scoring, WarmStart, dict[str, Any]]:
        """The penalty, then whether the values help, then the blend."""
        blend, rated = self.first_blend, split
        split = Split(*(replace(lists, strengths=None) for lists in split))
        scoring = Scoring.counted(split.kept, blend, self.kinds, self.threads)

        def ranker_of(end: WarmStart, lists: Histories) -> Ranker:
            words, bias, definition = self.of_items(
                lists, end.words, end.contexts, end.bias, end.definition
            )
            return Ranker(
                words,
                end.contexts,
                definition.loss.log_prior(bias, definition.column_sums),
                scoring,
            )

        def scores(ranker: Ranker, cases: Split, blend: Blend | None = None) -> Array:
            items, _ = ranker.top(
                cases.asked, tuning.TUNED_TOP, self.of_users, self.threads, None, blend
            )
            return measures_of(items, cases.held, tuning.TUNED_TOP)["ndcg"]

        with stage(job.progress, "tuning", unit="trials") as shown:
            trials, weights = Trials(job, plan.settings, plan.size, shown), self.weights(split.kept)
            step = tuning.USERS_PENALTY_STEP if self.of_users else tuning.SESSIONS_PENALTY_STEP
            best = trials.best_penalty(
                weights, step, lambda end: scores(ranker_of(end, split.kept), split)
            )
            is_given, uses_values = plan.settings.penalty is not None, False
            factor = None if is_given else best.penalty / noise_of(weights)
            if rated.kept.strengths is not None:
                weights = self.weights(rated.kept)
                end = trials.fit(weights, best.penalty, best.end)
                trial = Trial(end, scores(ranker_of(end, rated.kept), rated))
                trials.note("values used", trial.scores)
                if uses_values := is_better(trial.scores, best.scores, tuning.ERRORS_FOR_VALUES):
                    best, split = trial, rated
                del trial, end
            del weights
            ranker = ranker_of(best.end, split.kept)
            names = [
                name for name in tuning.BLEND_CHOICES if name in (*self.kinds, *self._settings)
            ]
            blend, top = _best_blend(
                blend, best.scores, names, lambda b: scores(ranker, split, b), trials
            )
        record = {
            "measure": f"NDCG@{tuning.TUNED_TOP}",
            "held_out": len(split.held.members),
            "score": float(top.mean()),
            "popularity": float(scores(ranker.by_popularity(), split).mean()),
            "chosen": {name: getattr(blend, name) for name in names}
            | ({} if rated.kept.strengths is None else {"uses_values": uses_values}),
            "trials": trials.tried,
        }
        found = Scoring(
            dict(vars(blend)), np.empty(0), penalty_factor=factor, uses_values=uses_values
        )
        return found, best.end, record

    @property
    def _settings(self) -> tuple[str, ...]:
        return ("sharpness", "popularity", *(() if self.of_users else ("decay", "own")))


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
