"""A figure for each experiment: its input on the left, and the three vectors on the right."""

import numpy as np

from exactvec.linalg.dense import length
from exactvec.support.figures import Axes
from exactvec.support.types import Array
from exactvec.theory.paper.samples import Sample
from exactvec.theory.result import LEGEND, Comparison, draw_overlay


def gaussians(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    _scatter(left, sample.items, result.w, "the first two of ten coordinates")
    _overlay(right, result, "points, cluster by cluster")


def noisy_circle(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    _scatter(left, sample.items, result.w, "the points")
    _overlay(right, result, "points, by angle before the noise")


def mnist(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    order = np.argsort(result.w)
    shown = order[np.linspace(0, len(order) - 1, 36).astype(int)]
    _mosaic(left, sample.items[shown], 6, "digits, from the lowest w to the highest")
    _overlay(right, result, "images: 150 of the digit 3, then 150 of the digit 4")


def cat(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    _mosaic(left, sample.items, 7, f"poses from {sample.labels[0]}° to {sample.labels[-1]}°")
    _overlay(right, result, "poses, by angle")


def seismic(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    ends = [0, 1, -3, -2]
    names = ", ".join(map(str, sample.labels[ends]))
    _mosaic(left, sample.items[ends, ::-1], 1, f"sonograms of {names}")
    _overlay(right, result, "earthquakes (EQ), explosions (EX) and one unknown event")
    right.set_xticks(range(len(sample.labels)), sample.labels, size="x-small", parse_math=False)


def alice(left: Axes, right: Axes, sample: Sample, result: Comparison) -> None:
    left.semilogx(sample.labels, result.w, "k.", markersize=3)
    left.set(xlabel="occurrences of the word", ylabel="w")
    legend = LEGEND | {"u": "u, left singular vector"}
    curves = {legend[name]: _standard(vector) for name, vector in result.vectors.items()}
    order = np.argsort(result.vectors["u"], kind="stable")
    draw_overlay(right, curves, order, "words, sorted by u")
    right.set_ylabel("centred, with norm 1")


def _standard(vector: Array) -> Array:
    centred = vector - vector.mean()
    return centred / (length(centred) or 1)


def _overlay(axes: Axes, result: Comparison, across: str) -> None:
    curves = {LEGEND[name]: vector for name, vector in result.vectors.items()}
    draw_overlay(axes, curves, np.arange(len(result.w)), across)


def _scatter(axes: Axes, points: Array, w: Array, what: str) -> None:
    axes.scatter(points[:, 0], points[:, 1], c=w, s=14, cmap="coolwarm")
    axes.set(xlabel=f"{what}, coloured by w", aspect="equal")


def _mosaic(axes: Axes, images: Array, columns: int, caption: str) -> None:
    # A border of NaN is drawn as a gap.
    spare = -len(images) % columns
    tiles = np.pad(images.astype(float), [(0, spare), (1, 1), (1, 1)], constant_values=np.nan)
    rows = np.split(tiles, len(tiles) // columns)
    axes.imshow(np.vstack([np.hstack(list(row)) for row in rows]), cmap="gray")
    axes.set(xticks=[], yticks=[], frame_on=False)
    axes.set_xlabel(caption, parse_math=False)
