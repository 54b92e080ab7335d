"""Pairs in, Embedding out."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactvec.model.continuation import earlier_fit, settings_from
from exactvec.model.embedding import Embedding
from exactvec.model.provenance import provenance_of
from exactvec.pairs.corpus.options import Resources
from exactvec.pairs.pairs import Pairs, check_pairs
from exactvec.solve.bootstrap import replicate_points
from exactvec.solve.canonical import principal_axes
from exactvec.solve.checkpoint import Checkpoint, checkpointing
from exactvec.solve.climb import report_on
from exactvec.solve.far_field import FULL_LIMIT
from exactvec.solve.footprint import Size, check_room, workspace_for
from exactvec.solve.job import Job
from exactvec.solve.objective import Objective
from exactvec.solve.settings import Settings
from exactvec.solve.spectral import transform
from exactvec.solve.warm import Earlier, best_rotation
from exactvec.support.cluster import connect
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption
from exactvec.support.threads import serial_blas
from exactvec.support.types import Array, PathLike

logger = logging.getLogger(__name__)

# For these kinds a key plays the same part as a word and as a context, and W + C scores best.
WORD_LIKE = ("text", "tokens")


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
    checkpoint: PathLike | Checkpoint | None = None,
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
    _check_input(pairs, settings)
    size, resources = Size.of(pairs.weights), Resources.resolve(threads, memory, temp_dir)
    check_room(size, settings, memory)
    space = workspace_for(size, settings, resources)
    earlier = None if start is None else earlier_fit(start, pairs)
    provenance = provenance_of(pairs, settings, start, space.threads)
    with connect(client) as cluster, checkpointing(checkpoint) as saves, serial_blas():
        if saves:
            source = provenance["input"]
            saves.claim("settings", provenance["settings"])
            saves.claim("pairs", source["settings"] | {"the pairs' digest": source["digest"]})
        model = _solve(Job(settings, space, cluster, saves, progress), pairs, earlier)
    return replace(model, provenance=provenance)


def _check_input(pairs: Pairs, settings: Settings) -> None:
    check_pairs("fit", pairs)
    if settings.bootstrap and pairs.recount is None:
        raise InputError(
            "bootstrap reweights documents, and these pairs have none; "
            "count text, tokens or baskets with keep_documents=True"
        )


def _solve(job: Job, pairs: Pairs, earlier: Earlier | None) -> Embedding:
    threads = job.space.threads
    begin = partial(earlier.begin, threads) if earlier else None
    objective, reached = job.prepare(pairs.weights, begin, job.saved())
    _state_cost(objective, job.settings)
    outcome = job.finish(objective, reached)
    del reached  # It may hold all of the solver's memory.

    words, contexts, bias = objective.layout.split(outcome.point)
    words, contexts = (earlier.turn_back if earlier else principal_axes)(words, contexts, threads)
    vectors, replicates = _vectors(pairs, words, contexts), None
    if job.settings.bootstrap and pairs.recount:
        points = replicate_points(job, objective, outcome.point, pairs.recount)
        refits = (_vectors(pairs, *objective.layout.split(point)[:2]) for point in points)
        replicates = _aligned(refits, job.settings.bootstrap, vectors, threads)
    return Embedding(
        keys=pairs.keys,
        vectors=vectors,
        context_keys=pairs.context_keys,
        word_vectors=words,
        context_vectors=contexts,
        bias=bias + objective.exclusion,
        definition=objective.definition,
        report=report_on(objective, outcome),
        replicates=replicates,
    )


def _vectors(pairs: Pairs, words: Array, contexts: Array) -> Array:
    symmetric = pairs.settings.get("side", "both") == "both"
    return words + contexts if pairs.kind in WORD_LIKE and symmetric else words


def _aligned(refits: Iterable[Array], count: int, vectors: Array, threads: int) -> Array:
    stack = np.empty((count, *vectors.shape), vectors.dtype)
    for index, refit in enumerate(refits):
        stack[index] = transform(refit, best_rotation([refit], [vectors], threads), threads)
    return stack


def _state_cost(objective: Objective, settings: Settings) -> None:
    rows, columns, dim = objective.layout
    if (objective.far_field is None or settings.full) and columns > FULL_LIMIT:
        logger.warning(
            f"all {rows:,} × {columns:,} terms are kept: "
            f"each evaluation costs {6e-12 * rows * columns * dim:.2g} TFLOP"
        )
