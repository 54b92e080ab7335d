"""Pairs in, Embedding out."""

import logging
from dataclasses import asdict

from exactvec.model.embedding import Embedding
from exactvec.pairs.pairs import Pairs
from exactvec.solve.canonical import principal_axes
from exactvec.solve.climb import climb, expected_iterations, report_on, stopping_for
from exactvec.solve.far_field import FULL_LIMIT
from exactvec.solve.lbfgs import Outcome, State
from exactvec.solve.objective import Objective
from exactvec.solve.problem import pose
from exactvec.solve.settings import Settings
from exactvec.solve.workspace import Workspace
from exactvec.support.errors import InputError
from exactvec.support.progress import ProgressOption, stage
from exactvec.support.threads import resolve_threads, serial_blas

logger = logging.getLogger(__name__)

# For these kinds a key plays the same part as a word and as a context, and W + C scores best.
WORD_LIKE = ("text", "tokens", "baskets")


def fit(
    pairs: Pairs,
    dim: int = Settings.dim,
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
    threads: int | None = None,
    progress: ProgressOption = None,
) -> Embedding:
    """Embed the keys of `pairs`. The result is the same, to the bit, at any thread count.

    Args:
        dim: The length of each vector.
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
        threads: By default, the cores that this process may use.
        progress: True reports on standard error; a function is called with each `Progress`.

    Example:
        >>> import exactvec as ev
        >>> model = ev.fit(ev.matrix_pairs([[4, 1], [1, 4]], keys=["a", "b"]), dim=2)
        >>> model.vectors.shape
        (2, 2)
    """
    if not isinstance(pairs, Pairs):
        raise InputError(
            f"fit takes Pairs, not {type(pairs).__name__}; "
            "make them with text_pairs, token_pairs, graph_pairs or matrix_pairs"
        )
    settings = Settings(
        dim, method, penalty, weighting, full, negative, smoothing, max_iter, tol, dtype
    )
    space = Workspace(resolve_threads(threads))
    with serial_blas():
        with stage(progress, "spectral start"):
            problem = pose(pairs.weights, settings, weighting or "none", space)
            objective = Objective(problem.counts, problem.definition, settings.dim, space)
        _state_cost(objective)
        stopping = stopping_for(objective, settings)
        with stage(progress, "fitting", expected_iterations([], stopping), "iterations") as step:

            def observe(state: State) -> None:
                note = f"{state.history[-1] / problem.counts.total:.4f} nats a pair"
                step.reach(state.iterations, expected_iterations(state.history, stopping), note)

            outcome = climb(objective, problem.start, stopping, observe)
        return _embedding(pairs, settings, objective, outcome)


def _state_cost(objective: Objective) -> None:
    rows, columns, dim = objective.layout
    if objective.far_field is None and columns > FULL_LIMIT:
        logger.warning(
            f"all {rows:,} × {columns:,} terms are kept: "
            f"each evaluation costs {6e-12 * rows * columns * dim:.2g} TFLOP"
        )


def _embedding(
    pairs: Pairs, settings: Settings, objective: Objective, outcome: Outcome
) -> Embedding:
    words, contexts, bias = objective.layout.split(outcome.point)
    words, contexts = principal_axes(words, contexts, objective.space.threads)
    return Embedding(
        keys=pairs.keys,
        vectors=words + contexts if pairs.kind in WORD_LIKE else words,
        context_keys=pairs.context_keys,
        word_vectors=words,
        context_vectors=contexts,
        bias=bias + objective.exclusion,
        definition=objective.definition,
        report=report_on(objective, outcome),
        provenance={
            "settings": asdict(settings),
            "input": {"kind": pairs.kind, "settings": pairs.settings, "summary": pairs.summary},
        },
    )
