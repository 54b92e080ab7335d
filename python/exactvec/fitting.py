"""Pairs in, Embedding out."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import best_rotation, principal_axes, transform
from exactvec.model.embedding import Embedding, readout_of
from exactvec.model.provenance import provenance_of, settings_from, settings_record, warm_start
from exactvec.objective.factors import Factors
from exactvec.objective.objective import Objective
from exactvec.pairs.pairs import Pairs, check_pairs
from exactvec.solve.bootstrap import replicate_points
from exactvec.solve.checkpoint import Position
from exactvec.solve.climb import Climb
from exactvec.solve.footprint import check_room, resources_for
from exactvec.solve.job import Job, open_job
from exactvec.solve.plan import Plan
from exactvec.solve.readout import Readout
from exactvec.solve.report import report_on
from exactvec.solve.settings import Settings
from exactvec.solve.start import spectral_start
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.resources import Resources, serial_blas
from exactvec.support.spool import paging_out
from exactvec.support.types import Array, PathLike

logger = logging.getLogger(__name__)

# The name of the climb, in the progress and in a checkpoint.
FITTING = "fitting"


def fit(
    pairs: Pairs,
    dim: int | None = None,
    *,
    method: str = Settings.method,
    penalty: float | None = None,
    weighting: str | None = None,
    full: bool = Settings.full,
    negative: float | None = None,
    smoothing: float | None = None,
    max_iter: int | None = None,
    tol: float | None = None,
    dtype: str = Settings.dtype,
    bootstrap: int | None = None,
    start: Embedding | None = None,
    checkpoint: PathLike | None = None,
    client: Any = None,
    memory: int | str | None = None,
    temp_dir: PathLike | None = None,
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Embedding:
    """Embed the keys of `pairs`. No argument from `checkpoint` on changes a bit of the result.

    Args:
        dim: The length of each vector: 100, or that of `start`.
        method: "softmax" maximises word2vec's real objective, "sgns" the exact expectation of
            negative sampling, and "spectral" stops at the point that both start from.
        penalty: λ in the term −λ/2 (|W|² + |C|²). By default, the size of the counting noise.
        weighting: "none"; "damped", the counts to the power 0.75; or "rows", each row rescaled
            to the square root of its sum.
        full: Keep every term of the softmax, however many contexts there are.
        negative: For sgns, the number of negative samples k.
        smoothing: For sgns, the power on the context frequencies that they are drawn by.
        max_iter: The most iterations.
        tol: Stop when three iterations add less than this share of all that has been gained.
            1e-5 or less asks for convergence: a gradient under this share of the row sums.
        dtype: "float32" or "float64".
        bootstrap: Store this many refits on reweighted documents, for intervals. The pairs must
            have been counted with `keep_documents=True`.
        start: A model to continue from, in its coordinates. Keys may be new.
        checkpoint: A folder in which to save the work, and from which to resume it.
        client: A dask client, or a scheduler's address, whose workers evaluate the objective.
        memory, temp_dir: Matrices beyond this budget, such as "4G", go to files in this folder.
        threads: By default, the cores that this process may use.
        progress: True reports on standard error; a function is called with each `Progress`.

    Example:
        >>> import exactvec as ev
        >>> model = ev.fit(ev.matrix_pairs([[4, 1], [1, 4]], keys=["a", "b"]), dim=2)
        >>> model.vectors.shape
        (2, 2)
    """
    settings = settings_from(
        start,
        dim,
        method=method,
        penalty=penalty,
        weighting=weighting,
        full=full,
        negative=negative,
        smoothing=smoothing,
        max_iter=max_iter,
        tol=tol,
        dtype=dtype,
        bootstrap=bootstrap,
    )
    check_pairs("fit", pairs)
    resources = Resources.resolve(threads, memory, temp_dir)
    record = partial(settings_record, settings, start, resources.threads)
    with open_job(record, resources, checkpoint, client, progress) as job:
        return fit_on(job, pairs, settings, start)


def fit_on(job: Job, pairs: Pairs, settings: Settings, start: Embedding | None) -> Embedding:
    """Plan, weigh, start, climb, finish."""
    if settings.bootstrap and pairs.recount is None:
        raise InputError(
            "bootstrap reweights documents, and these pairs have none; "
            "count text, tokens or baskets with keep_documents=True"
        )
    untied = job.checkpoint is not None and job.checkpoint.holds_two_matrices(FITTING)
    plan = Plan.of(settings, pairs.size, start.definition if start else None, untied)
    check_room(plan, job.resources)
    job, threads = replace(job, resources=resources_for(plan, job.resources)), job.resources.threads
    warm = None if start is None else warm_start(start, pairs)
    provenance = provenance_of(pairs, settings, start, threads)
    if job.checkpoint:
        digest = {"the pairs' digest": provenance["input"]["digest"]}
        job.checkpoint.claim("pairs", pairs.settings | digest)
    _state_cost(plan)

    with serial_blas(), paging_out(job.resources.capped):
        at = job.saved(FITTING)
        with stage(job.progress, "resuming" if at else "warm start" if warm else "spectral start"):
            counts, definition = plan.weigh(pairs.weights, job.resources)
            if at is None:
                begin = warm.position if warm else spectral_start
                job.offer(FITTING, at := begin(plan, counts, definition, job.resources))

        def objective_of(at: Position) -> Objective:
            clusters = at.clusters if counts.observed else None  # An older plan may have had some.
            defined = replace(definition, clusters=clusters, signs=at.signs, inflation=at.inflation)
            parameters = defined.parameters(settings.dim)
            return Objective(counts, defined, parameters, at.state.point, job.resources, job.place)

        objective = Climb(FITTING, objective_of, at, job).run(plan.phases)

        end = objective.factors(at.state.point)
        turn = (
            warm.rotation(end, threads) if warm else principal_axes(end.matrices, threads, at.signs)
        )
        words, contexts = _turned(end, turn, threads)
        if start:
            readout = readout_of(start)
        else:
            readout = Readout.of(words, objective.definition, plan.size.alike, threads)

        replicates = None
        if settings.bootstrap and pairs.recount:
            job.keep(FITTING, at)  # More climbs follow, and the end is small.
            replicates = np.empty((settings.bootstrap, *words.shape), words.dtype)
            points = replicate_points(plan, objective, at.state.point, pairs.recount, job)
            for index, refit in enumerate(map(objective.parameters.split, points)):
                turn = best_rotation(refit.matrices, [words, contexts], threads, at.signs)
                replicates[index] = readout.vectors(*_turned(refit, turn, threads), threads)
        return Embedding(
            keys=pairs.keys,
            vectors=readout.vectors(words, contexts, threads),
            context_keys=pairs.context_keys,
            word_vectors=words,
            context_vectors=contexts,
            bias=end.bias,
            definition=objective.definition,
            report=report_on(objective, at),
            provenance=provenance,
            replicates=replicates,
            readout=readout,
            parts=pairs.parts,
        )


def _turned(factors: Factors, turn: Array, threads: int) -> tuple[Array, Array]:
    """W and C, each in an array of its own. The objective cannot see a rotation of both."""
    words, *others = (transform(x, turn, threads) for x in factors.matrices)
    return words, others[0] if others else words * factors.signs


def _state_cost(plan: Plan) -> None:
    rows, columns, dim = plan.size.rows, plan.size.columns, plan.settings.dim
    if plan.phases[-1].far is None and columns > tuning.FULL_LIMIT:
        logger.warning(
            f"all {rows:,} × {columns:,} terms are kept: "
            f"each evaluation costs {6e-12 * rows * columns * dim:.2g} TFLOP"
        )
