"""The steps of training that every job takes: plan, solve, read out, and build the model."""

import logging
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from exactvec import __version__, tuning
from exactvec.model.embedding import Embedding
from exactvec.model.neighbours import index_of, rows_of
from exactvec.model.subwords import add_subwords
from exactvec.pairs import Pairs
from exactvec.search.likelihood import choose_by_likelihood
from exactvec.solve.footprint import check_room, resources_for
from exactvec.solve.job import Job
from exactvec.solve.plan import Plan
from exactvec.solve.readout import Readout
from exactvec.solve.settings import Settings
from exactvec.solve.solve import FITTING, Choice, Solution, solve
from exactvec.solve.warm import Parameters, Shared, WarmStart
from exactvec.storage.archive import pack_json
from exactvec.support.digest import digest_arrays
from exactvec.support.errors import InputError
from exactvec.support.progress import stage
from exactvec.support.types import Array

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound=Embedding)


class Fitted(NamedTuple):
    """A solution and its vectors. A job may still fill rows in, before the model is built."""

    solution: Solution
    readout: Readout
    vectors: Array
    replicates: Array | None


@dataclass(frozen=True)
class Training:
    """`start` is a model to continue. Nothing in `provenance` depends on paths or the clock."""

    job: Job
    plan: Plan
    start: Embedding | None
    provenance: dict[str, Any]

    @classmethod
    def of(cls, job: Job, pairs: Pairs, settings: Settings, start: Embedding | None) -> "Training":
        """Plan the fit, and refuse one that cannot be done."""
        if settings.bootstrap and pairs.recount is None:
            raise InputError(
                "bootstrap reweights documents, and these pairs have none; "
                "count text, tokens or baskets with keep_documents=True"
            )
        threads = pairs.weights.threads = job.resources.threads
        untied = job.checkpoint is not None and job.checkpoint.holds_two_matrices(FITTING)
        earlier = start.definition if start else None
        plan = Plan.of(settings, pairs.size, earlier, untied, pairs.on_by_default)
        check_room(plan, job.resources)
        source = {"kind": pairs.kind, "settings": pairs.settings, "summary": pairs.summary}
        source["digest"] = _pairs_digest(pairs, threads)
        if job.checkpoint:
            job.checkpoint.claim("pairs", pairs.settings | {"the pairs' digest": source["digest"]})
        rows, columns = pairs.shape
        if plan.phases[-1].far is None and columns > tuning.FULL_LIMIT and not settings.device:
            logger.warning(
                f"all {rows:,} × {columns:,} terms are kept: "
                f"each evaluation costs {6e-12 * rows * columns * settings.dim:.2g} TFLOP"
            )
        record = settings_record(settings, start, threads)
        provenance = {"version": __version__, "settings": record, "input": source}
        return cls(
            replace(job, resources=resources_for(plan, job.resources)), plan, start, provenance
        )

    @property
    def threads(self) -> int:
        return self.job.resources.threads

    def solve(self, pairs: Pairs) -> Fitted:
        """Fit the pairs' own matrix, after tuning its penalty if that was asked for."""
        warm, recount = self.warm_start(pairs), pairs.recount
        choice = Choice(pairs.weights, self.plan.settings.penalty)
        if self.plan.tunes:
            choice = choose_by_likelihood(self.job, self.plan, pairs.weights)
        reweighted = (lambda seed: recount(seed).weights) if recount else None
        return self.read_out(solve(self.job, self.plan, choice, warm, reweighted))

    def warm_start(
        self, pairs: Pairs, rows: tuple[Array, Shared] | None = None
    ) -> WarmStart | None:
        """What the start knows of the keys and contexts of `pairs`, matched by name.

        `rows` gives W and its rows' places, where those rows are not the start's keys.
        """
        if (start := self.start) is None:
            return None
        words, contexts, bias, definition = start.conditional.fitted
        if rows is None:
            self.check_start(start.kind != "interactions", pairs)
            rows = words, _shared("keys", pairs.keys, start.keys, definition.row_sums)
        old_contexts = start.conditional.contexts.keys
        columns = _shared("contexts", pairs.context_keys, old_contexts, definition.column_sums)
        return WarmStart(Parameters(rows[0], contexts, bias, definition), rows[1], columns)

    def check_start(self, is_suitable: bool, pairs: Pairs) -> None:
        if self.start and not is_suitable:
            raise InputError(f"a model of {self.start.kind} cannot be the start for {pairs.kind}")

    def read_out(self, solution: Solution, from_contexts: bool = False) -> Fitted:
        """A model that is continued keeps its own readout."""
        (words, contexts, _, definition), threads = solution.fitted, self.threads
        shown, replicates = contexts if from_contexts else words, None
        readout = self.start.readout if self.start else None
        readout = readout or Readout.of(shown, definition, self.plan.size.assortative, threads)
        if solution.refits:
            replicates = np.empty((self.plan.settings.bootstrap or 0, *words.shape), words.dtype)
            for index, refit in enumerate(solution.refits):
                replicates[index] = readout.vectors(*refit, threads)
        return Fitted(solution, readout, readout.vectors(shown, contexts, threads), replicates)

    def model(self, cls: type[Model], pairs: Pairs, fitted: Fitted, **parts: Any) -> Model:
        """Blend in subwords, if they were asked for, and build the model with the job's `parts`."""
        solution, readout, vectors, replicates = fitted
        keys, definition = pairs.model_keys, solution.fitted.definition
        if self.plan.subwords:
            with stage(self.job.progress, "subwords"):
                versions = [vectors, *(() if replicates is None else replicates)]
                observations = definition.row_sums / definition.unit
                parts["subwords"] = add_subwords(keys, observations, versions, self.threads)
        records = solution.report, self.provenance, replicates, readout
        return cls(keys, vectors, pairs.context_keys, *solution.fitted, *records, **parts)


def settings_record(settings: Settings, start: Embedding | None, threads: int) -> dict[str, Any]:
    """The model that a fit starts from counts as a setting, and is known by its digest."""
    if start is None:
        return asdict(settings) | {"start": None}
    names = pack_json([start.keys, start.context_keys])
    return asdict(settings) | {
        "start": digest_arrays([names, *start.conditional.fitted[:3]], threads)
    }


def _shared(name: str, keys: list[str], old_keys: list[str], old_sums: Array) -> Shared:
    """A key that was in no pair has no vector to hand on."""
    old = rows_of(keys, index_of(old_keys))
    new = ((old >= 0) & (old_sums[old] > 0)).nonzero()[0]
    if not len(new):
        raise InputError(
            f"the start shares no {name} with this input; it has {name} like "
            f"{old_keys[0]!r:.40}, and the input like {keys[0]!r:.40}"
        )
    return Shared(new, old[new])


def _pairs_digest(pairs: Pairs, threads: int) -> str:
    weights = pairs.weights
    fields: dict[str, Any]
    if weights.storage == "operator":  # One product with a random vector stands for it.
        probe = np.random.default_rng(0).random((pairs.shape[1], 1))
        fields, arrays = {}, {"product": weights.times(probe, threads)}
    else:
        fields, arrays = weights.to_arrays()
    names = pack_json([pairs.keys, pairs.context_keys, fields])
    return digest_arrays([names, *arrays.values()], threads)
