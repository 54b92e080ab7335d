"""The paper's plot: w, ŵ and u drawn over one another."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from exactvec.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_DRAWN = 2000
# The paper's colours. Markers differ too, as the curves often coincide.
STYLES = [("black", "o", 1.0), ("tab:blue", "+", 1.2), ("tab:red", ".", 0.7)]


def draw_overlay(axes: "Axes", curves: Mapping[str, Array], order: Array, across: str) -> None:
    """Draw up to three labelled vectors, with their entries in `order`."""
    places = np.linspace(0, len(order) - 1, min(len(order), MAX_DRAWN)).astype(int)
    size = float(np.clip(40 / np.sqrt(len(places)), 2, 7))
    for (label, values), (color, marker, scale) in zip(curves.items(), STYLES, strict=False):
        axes.plot(
            places, values[order[places]], marker, color=color, markersize=size * scale, label=label
        )
    if len(places) < len(order):
        across += f" ({len(places):,} of {len(order):,} drawn)"
    axes.set_xlabel(across)
    axes.locator_params("x", integer=True)
    axes.legend(fontsize="small", markerscale=7 / size)
