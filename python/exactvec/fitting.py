"""Pairs in, Embedding out."""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactvec import tuning
from exactvec.linalg.dense import best_rotation, principal_axes, transform
from exactvec.model.embedding import Embedding, readout_of
from exactvec.model.features import fill_from_features
from exactvec.model.provenance import provenance_of, settings_from, settings_record, warm_start
from exactvec.model.recommend.ranker import Scoring
from exactvec.model.subwords import Subwords, add_subwords
from exactvec.objective.factors import Factors
from exactvec.pairs.features.encoding import Encoding, FeatureTable
from exactvec.pairs.pairs import Pairs, check_pairs
from exactvec.search.likelihood import choose_by_likelihood
from exactvec.search.logs import LogFit
from exactvec.search.trials import Choice
from exactvec.solve.bootstrap import replicate_points
from exactvec.solve.footprint import check_room, resources_for
from exactvec.solve.job import Job, open_job, using_device
from exactvec.solve.plan import Plan
from exactvec.solve.readout import Readout
from exactvec.solve.report import report_on
from exactvec.solve.run import run
from exactvec.solve.settings import Settings, device_type
from exactvec.solve.warm import WarmStart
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
    subwords: bool | None = None,
    tune: bool | None = None,
    start: Embedding | None = None,
    device: Any = None,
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
        penalty: λ in the term −λ/2 (|W|² + |C|²). By default, the size of the counting noise,
            up to a limit that depends on `dim`.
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
        subwords: Learn from the keys' character n-grams too, which also gives `infer` its vectors
            for unseen words. By default this is on for text, and follows `start`.
        tune: Choose settings by trials on held-out data: by ranking for interactions and sessions,
            where it is the default, and the penalty by likelihood for any other input.
        start: A model to continue from, in its coordinates. Keys may be new.
        device: A PyTorch device, such as "cuda", on which to keep every term and every pair.
            The string "cpu" is the C++ core, which is the default.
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
        subwords=subwords,
        tune=tune,
        device=device_type(device),
    )
    check_pairs("fit", pairs)
    resources = Resources.resolve(threads, memory, temp_dir)
    record = partial(settings_record, settings, start, resources.threads)
    with (
        using_device(device, settings, resources, client) as resources,
        open_job(record, resources, checkpoint, client, progress) as job,
    ):
        return fit_on(job, pairs, settings, start)


def fit_on(job: Job, pairs: Pairs, settings: Settings, start: Embedding | None) -> Embedding:
    """Plan, choose, solve, and add what comes after the climb."""
    if settings.bootstrap and pairs.recount is None:
        raise InputError(
            "bootstrap reweights documents, and these pairs have none; "
            "count text, tokens or baskets with keep_documents=True"
        )
    untied = job.checkpoint is not None and job.checkpoint.holds_two_matrices(FITTING)
    pairs.weights.threads = job.resources.threads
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
        choice, parts = Choice(pairs.weights, settings.penalty), dict(pairs.parts)
        if log := LogFit.of(pairs, plan, threads):
            choice, log, scoring = log.choose(job, plan, Scoring.of(start.parts) if start else None)
            parts |= log.named_histories(scoring).as_parts() | scoring.as_parts()
        elif plan.tunes:
            choice = choose_by_likelihood(job, plan, pairs.weights)

        model = _solved(job, plan, pairs, choice, log, start, warm)
        del choice, warm
        if FeatureTable.name in parts:
            parts = _with_featured_keys(model, parts, threads)
        if plan.subwords:
            with stage(job.progress, "subwords"):
                parts |= _subwords_of(model, threads).as_parts()
    return replace(model, provenance=provenance, parts=parts)


def _solved(
    job: Job,
    plan: Plan,
    pairs: Pairs,
    choice: Choice,
    log: LogFit | None,
    start: Embedding | None,
    warm: WarmStart | None,
) -> Embedding:
    """Climb, turn the end to fixed axes, and read the vectors out."""
    settings = replace(plan.settings, penalty=choice.penalty, tune=False)
    final, threads = replace(plan, settings=settings), job.resources.threads
    if choice.best:  # It is near the end already, so it takes no rough phase.
        final = Plan.of(settings, plan.size, choice.best.definition)
    objective, at = run(job, FITTING, final, choice.weights, choice.best or warm)
    if settings.bootstrap or plan.subwords or log:
        job.offer(FITTING, at)  # More work follows.

    end, definition = objective.factors(at.state.point), objective.definition
    turn = warm.rotation(end, threads) if warm else principal_axes(end.matrices, threads, at.signs)
    (words, contexts), bias = _turned(end, turn, threads), end.bias
    if log and log.of_users:  # The keys are the items, and their vectors come from C.
        words, bias, definition = log.of_items(log.histories, words, contexts, bias, definition)
    shown = contexts if log and log.of_users else words
    readout = (
        readout_of(start) if start else Readout.of(shown, definition, plan.size.alike, threads)
    )

    replicates = None
    if settings.bootstrap and pairs.recount:
        job.keep(FITTING, at)  # More climbs follow, and the end is small.
        replicates = np.empty((settings.bootstrap, *words.shape), words.dtype)
        points = replicate_points(final, objective, at.state.point, pairs.recount, job)
        for index, refit in enumerate(map(objective.parameters.split, points)):
            turn = best_rotation(refit.matrices, [words, contexts], threads, at.signs)
            replicates[index] = readout.vectors(*_turned(refit, turn, threads), threads)
    report = report_on(objective, at, settings.device)
    return Embedding(
        keys=pairs.model_keys,
        vectors=readout.vectors(shown, contexts, threads),
        context_keys=pairs.context_keys,
        word_vectors=words,
        context_vectors=contexts,
        bias=bias,
        definition=definition,
        report=replace(report, tuning=choice.record),
        replicates=replicates,
        readout=readout,
    )


def _with_featured_keys(model: Embedding, parts: dict[str, Any], threads: int) -> dict[str, Any]:
    """Keys that were in no pair get what their features predict. The table itself is not kept."""
    fitted, is_log = model.conditional, Scoring.name in parts
    kept = {name: part for name, part in parts.items() if name != FeatureTable.name}
    if len(fitted.contexts.keys) > len(model):  # The features were contexts, so each key has pairs.
        return kept
    arrays, sums = [fitted.words, model.vectors], fitted.definition.row_sums
    if not is_log:
        return kept | fill_from_features(parts, sums, arrays, threads).as_parts()
    prior = fitted.log_prior.copy()  # For an item that was never a context, it is the bias.
    fill_from_features(parts, sums, [*arrays, fitted.contexts.vectors, prior[:, None]], threads)
    fitted.bias[sums == 0] = prior[sums == 0]
    del kept[Encoding.name]
    return kept


def _subwords_of(model: Embedding, threads: int) -> Subwords:
    definition = model.conditional.definition
    versions = [model.vectors, *(() if model.replicates is None else model.replicates)]
    return add_subwords(model.keys, definition.row_sums / definition.unit, versions, threads)


def _turned(factors: Factors, turn: Array, threads: int) -> tuple[Array, Array]:
    """W and C, each in an array of its own. The objective cannot see a rotation of both."""
    words, *others = (transform(x, turn, threads) for x in factors.matrices)
    return words, others[0] if others else words * factors.signs


def _state_cost(plan: Plan) -> None:
    rows, columns, dim = plan.size.rows, plan.size.columns, plan.settings.dim
    if plan.phases[-1].far is None and columns > tuning.FULL_LIMIT and not plan.settings.device:
        logger.warning(
            f"all {rows:,} × {columns:,} terms are kept: "
            f"each evaluation costs {6e-12 * rows * columns * dim:.2g} TFLOP"
        )
