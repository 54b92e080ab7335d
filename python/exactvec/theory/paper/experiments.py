"""The paper's experiments, with its numbers."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from exactvec.matrix.builder import as_weights
from exactvec.support.figures import Axes, Figure, new_figure
from exactvec.theory.comparison import compare
from exactvec.theory.paper import figures, samples
from exactvec.theory.paper.samples import Sample
from exactvec.theory.result import Comparison, aligned, shown
from exactvec.theory.spectral import singular_vectors
from exactvec.theory.views import normalized


@dataclass(frozen=True)
class Experiment:
    """One row of the table.

    Attributes:
        name: The stem of its figure's file.
        reported: The paper's ρ(w,u) and ρ(ŵ,u).
        file: What it reads from the data folder; None if it is generated.
        singular: Whether u is the leading left singular vector, not the eigenvector.
        caveat: How its data differ from the paper's.
    """

    name: str
    title: str
    samples: Callable[..., Iterator[Sample]]
    draw: Callable[[Axes, Axes, Sample, Comparison], None]
    reported: tuple[float, float] | None
    file: str | None = None
    normalize: str = "rows"
    singular: bool = False
    caveat: str = ""


_ALICE = Experiment(
    "alice-rows",
    "Alice, rows sum to 1",
    samples.alice,
    figures.alice,
    (0.77, 1),
    "alice.txt",
    singular=True,
    caveat="The paper does not say how it normalised the counts, so both ways are shown.",
)
EXPERIMENTS = [
    Experiment("gaussians", "two Gaussians", samples.gaussians, figures.gaussians, None),
    Experiment("circle", "noisy circle", samples.noisy_circle, figures.noisy_circle, (0.98, 0.99)),
    Experiment(
        "mnist",
        "MNIST 3 and 4",
        samples.mnist,
        figures.mnist,
        (0.999, 0.999),
        "mnist-3-4.npz",
        caveat="The paper's figures are lower bounds, and it does not name its 300 images.",
    ),
    Experiment(
        "cat",
        "cat (stand-in)",
        samples.cat,
        figures.cat,
        (0.97, 0.99),
        "coil20-cat.npz",
        caveat="The grey COIL-20 cat stands in for the paper's COIL-100 cat.",
    ),
    Experiment(
        "seismic",
        "seismic (stand-in)",
        samples.seismic,
        figures.seismic,
        (0.89, 1),
        "seismic-17.npz",
        caveat="17 other events stand in for the paper's 1,632, so this does not test its figures.",
    ),
    _ALICE,
    replace(
        _ALICE,
        name="alice-spectral",
        title="Alice, norm 1",
        normalize="spectral",
        caveat="The paper's figure centres the vectors, so Pearson's is the nearer measure.",
    ),
]


@dataclass(frozen=True)
class Runs:
    """An experiment's samples, and the comparison on each."""

    experiment: Experiment
    samples: list[Sample]
    results: list[Comparison]

    def median(self, name: str) -> dict[str, float | None]:
        """The median over the runs of `Comparison`'s "rho", "pearson" or "iterations"."""
        runs = [getattr(result, name) for result in self.results]
        defined = {key: [run[key] for run in runs if run[key] is not None] for key in runs[0]}
        return {key: statistics.median(x) if x else None for key, x in defined.items()}

    def figure(self) -> Figure:
        """The run with the median ρ(w,u): typical, not the best."""
        order = np.argsort([result.rho["w_u"] or 0 for result in self.results])
        typical = order[(len(order) - 1) // 2]
        result = self.results[typical]
        figure = new_figure(9, 3.6)
        left, right = figure.subplots(1, 2, width_ratios=[2, 3])
        self.experiment.draw(left, right, self.samples[typical], result)
        rho_w, rho_w_hat = (shown(result.rho[pair], ".3f") for pair in ("w_u", "w_hat_u"))
        figure.suptitle(f"{self.experiment.title}: ρ(w,u) = {rho_w}, ρ(ŵ,u) = {rho_w_hat}")
        return figure


def load_samples(experiment: Experiment, data: Path | None) -> list[Sample]:
    """Empty if the experiment needs a file that is not there."""
    if experiment.file is None:
        return list(experiment.samples())
    if data is None or not (data / experiment.file).is_file():
        return []
    return list(experiment.samples(data / experiment.file))


def run_experiment(experiment: Experiment, samples: list[Sample], threads: int) -> Runs:
    return Runs(experiment, samples, [_compare(experiment, s, threads) for s in samples])


def _compare(experiment: Experiment, sample: Sample, threads: int) -> Comparison:
    result = compare(sample.P, experiment.normalize, threads=threads)
    if not experiment.singular:
        return result
    weights = normalized(as_weights(sample.P), experiment.normalize, threads)
    left = np.asarray(singular_vectors(weights, threads=threads).w)
    u = aligned(left, result.w)
    return replace(result, u=u, w_hat=aligned(result.w_hat, u))
