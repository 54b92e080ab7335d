"""The worked examples: the 2 × 2 matrix, the order of the expansion, and SGNS as shifted PMI."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.fitting import fit
from exactvec.matrix.builder import matrix_pairs
from exactvec.solve.pmi import pmi
from exactvec.support.figures import Figure, new_figure
from exactvec.support.types import Array
from exactvec.theory.energy import energy
from exactvec.theory.expansion import expansion
from exactvec.theory.maximum import maximize_energy

EPSILONS = np.geomspace(1e-4, 0.4, 12)
SIZES = 2 ** np.arange(4, 11)


@dataclass(frozen=True)
class Example:
    """`findings` holds rows of: the claim, what the source says, and what was measured."""

    name: str
    findings: list[tuple[str, str, str]]
    figure: Figure


def two_by_two_matrix(epsilon: float) -> Array:
    return np.array([[1 - epsilon, epsilon], [epsilon, 1 - epsilon]])


def two_by_two_peak(epsilon: Array | float) -> Array:
    """The a of the maximiser (a, −a), for ε < ½."""
    return np.sqrt(np.log((1 - epsilon) / epsilon) / 2)


def two_by_two() -> Example:
    ascents = [maximize_energy(two_by_two_matrix(e), tol=1e-13) for e in EPSILONS]
    peaks = np.abs([ascent.w for ascent in ascents])
    error = np.abs(peaks - two_by_two_peak(EPSILONS)[:, None]).max()

    figure = new_figure(9, 3.6)
    left, right = figure.subplots(1, 2, width_ratios=[2, 3])
    grid, epsilon = np.linspace(-2.5, 2.5, 51), 0.05
    heights = [[energy(two_by_two_matrix(epsilon), [x, y]) for x in grid] for y in grid]
    figure.colorbar(left.contourf(grid, grid, heights, 16))
    a = two_by_two_peak(epsilon)
    left.plot([a, -a], [-a, a], "r+")
    left.set(xlabel="w₁", ylabel="w₂", title=f"the energy and its peaks at ε = {epsilon}")
    right.semilogx(EPSILONS, two_by_two_peak(EPSILONS), "r", label="√(½ log((1 − ε)/ε))")
    right.semilogx(EPSILONS, peaks[:, 0], "ko", label="found by ascent")
    right.set(xlabel="ε", ylabel="a", title="the peak (a, −a) runs off as ε falls")
    right.legend()
    measured = f"a² = ½ log((1 − ε)/ε), to {error:.0e}"
    return Example("two-by-two", [("2 × 2 peak", "grows as √log(1/ε)", measured)], figure)


def expansion_errors(n: int) -> Array:
    """Of Theorem 2.1 as printed and corrected, for entries of size n^−½ whose mean is not zero."""
    place = (np.arange(n) + 0.5) / n
    w, v = (1 + np.sin(5 * place)) / np.sqrt(n), 2 * place**2 / np.sqrt(n)
    P = np.eye(n)  # The term in P is exact, so any P serves.
    expanded = [expansion(P, w, v, corrected=corrected) for corrected in (False, True)]
    return np.abs(np.array(expanded) - energy(P, w, v))


def expansion_order() -> Example:
    errors = np.array([expansion_errors(n) for n in SIZES.tolist()])
    slopes = np.polyfit(np.log(SIZES), np.log(errors), 1)[0]
    figure = new_figure(5.5, 3.6)
    axes = figure.subplots()
    for column, label in enumerate(["as printed", "corrected"]):
        axes.loglog(SIZES, errors[:, column], "o-", label=f"{label}: slope {slopes[column]:.2f}")
    axes.set(xlabel="n", ylabel="error", title="Theorem 2.1 against the exact energy")
    axes.legend()
    findings = [
        ("Theorem 2.1's error", "O(1/n)", f"n^{slopes[0]:.2f}"),
        ("with the dropped term", "-", f"n^{slopes[1]:.2f}"),
    ]
    return Example("expansion", findings, figure)


def shifted_pmi() -> Example:
    """Levy and Goldberg's result: at full rank, negative sampling gives w·c = PMI − log k."""
    pairs, k = matrix_pairs(np.random.default_rng(0).integers(1, 100, (12, 12))), 5
    exact: dict[str, Any] = {"penalty": 0, "dtype": "float64", "max_iter": 5000, "tol": 1e-10}
    model = fit(pairs, 12, method="sgns", negative=k, smoothing=1, **exact)
    expected = pmi(pairs, negative=k)
    logits = np.asarray(model.word_vectors) @ np.asarray(model.context_vectors).T
    figure = new_figure(5.5, 3.6)
    axes = figure.subplots()
    axes.axline((0, 0), slope=1, color="r", linewidth=1)
    axes.plot(expected.ravel(), logits.ravel(), "k.")
    axes.set(xlabel="PMI − log k", ylabel="w·c", title=f"exact SGNS on 12 × 12 counts, k = {k}")
    measured = f"equal to {np.abs(logits - expected).max():.0e}"
    return Example("sgns", [("SGNS at full rank", "w·c = PMI − log k", measured)], figure)


EXAMPLES = [two_by_two, expansion_order, shifted_pmi]
