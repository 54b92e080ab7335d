"""What `compare` returns, with its correlations, tables and plot."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from exactvec.linalg.dense import inner, length
from exactvec.support.display import html_table, text_table
from exactvec.support.figures import Axes, Figure, new_figure, save_figure
from exactvec.support.types import Array, PathLike
from exactvec.theory.bounds import Bound
from exactvec.theory.maximum import Maximum
from exactvec.theory.views import NORMALIZATIONS

MAX_DRAWN = 2000
# The paper's colours. Markers differ too, as the curves often coincide.
STYLES = [("black", "o", 1.0), ("tab:blue", "+", 1.2), ("tab:red", ".", 0.7)]

SYMBOLS = {"w": "w", "w_hat": "ŵ", "u": "u"}
LEGEND = {"w": "w, the energy's maximiser", "w_hat": "ŵ, second order", "u": "u, eigenvector"}
PAIRS = {f"{a}_{b}": (a, b) for a, b in [("w", "u"), ("w_hat", "u"), ("w", "w_hat")]}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """w, ŵ and u with their signs aligned. Print it for the whole table.

    Attributes:
        w_hat: The maximiser of the second-order energy (3).
        u: The leading eigenvector of P − J/n, scaled by √(λn); None where it is not defined.
        eigenvalue: That λ.
        spectral_start, random_start: The two ascents of the energy (2). The first gives `w`.
        notes: All that qualifies the figures, such as why u is not defined.
    """

    normalize: str
    w_hat: Array
    u: Array | None
    eigenvalue: complex
    spectral_start: Maximum
    random_start: Maximum
    bounds: list[Bound]
    notes: list[str]

    @property
    def w(self) -> Array:
        return self.spectral_start.w

    @property
    def converged(self) -> bool:
        return self.spectral_start.converged

    @property
    def vectors(self) -> dict[str, Array]:
        """Those of w, w_hat and u that are defined."""
        w = None if self.spectral_start.unbounded else self.w
        named = {"w": w, "w_hat": self.w_hat, "u": self.u}
        return {name: vector for name, vector in named.items() if vector is not None}

    @property
    def rho(self) -> dict[str, float | None]:
        """The paper's ρ for "w_u", "w_hat_u" and "w_w_hat"; None where it is not defined."""
        return self._correlations(paper_rho)

    @property
    def pearson(self) -> dict[str, float | None]:
        """Pearson's correlation for the same pairs as `rho`."""
        return self._correlations(pearson)

    @property
    def iterations(self) -> dict[str, int]:
        """From the "spectral" and the "random" start."""
        return {name: ascent.iterations for name, ascent in self._ascents().items()}

    def _correlations(self, measure: Callable[[Array, Array], Any]) -> dict[str, float | None]:
        vectors = self.vectors
        return {
            name: measure(vectors[a], vectors[b]) if a in vectors and b in vectors else None
            for name, (a, b) in PAIRS.items()
        }

    def to_dict(self) -> dict[str, Any]:
        """Describe the comparison.

        Returns:
            All but the vectors, as JSON values.
        """
        return {
            "n": len(self.w),
            "normalize": self.normalize,
            "converged": self.converged,
            "rho": self.rho,
            "pearson": self.pearson,
            "eigenvalue": {"real": self.eigenvalue.real, "imaginary": self.eigenvalue.imag},
            "norms": self._norms(),
            "bounds": [asdict(bound) for bound in self.bounds],
            "starts": {
                name: {key: value for key, value in vars(ascent).items() if key not in ("w", "v")}
                for name, ascent in self._ascents().items()
            },
            "notes": self.notes,
        }

    def plot(self, path: PathLike | None = None) -> Figure:
        """Draw the paper's overlay, with the keys sorted by u, or by ŵ if there is no u.

        Args:
            path: A .png or .svg file to save it in.

        Returns:
            A matplotlib `Figure`.
        """
        figure = new_figure(7, 4.2)
        axes = figure.subplots()
        by = "w_hat" if self.u is None else "u"
        curves = {LEGEND[name]: vector for name, vector in self.vectors.items()}
        order = np.argsort(self.vectors[by], kind="stable")
        draw_overlay(axes, curves, order, f"keys, sorted by {SYMBOLS[by]}")
        caveat = "" if self.converged else f"\n{self.spectral_start.stop_reason}"
        axes.set_title(self._title() + caveat, fontsize="medium")
        if path is not None:
            save_figure(figure, path)
        return figure

    def __repr__(self) -> str:
        tables = [text_table(rows, header) for header, rows in self._tables()]
        notes = ["\n".join(self.notes)] if self.notes else []
        return "\n\n".join([self._title(), *tables, *notes])

    def _repr_html_(self) -> str:
        tables = [html_table("", rows, header) for header, rows in self._tables()]
        return "".join([html_table(self._title(), [[note] for note in self.notes]), *tables])

    def _title(self) -> str:
        return f"{len(self.w):,} keys; {NORMALIZATIONS[self.normalize]}"

    def _ascents(self) -> dict[str, Maximum]:
        return {"spectral": self.spectral_start, "random": self.random_start}

    def _norms(self) -> dict[str, float | None]:
        return dict.fromkeys(SYMBOLS) | {name: length(x) for name, x in self.vectors.items()}

    def _tables(self) -> list[tuple[list[str], list[list[str]]]]:
        rho, pearsons = self.rho, self.pearson
        correlations = [
            [f"{SYMBOLS[a]}, {SYMBOLS[b]}", shown(rho[name]), shown(pearsons[name])]
            for name, (a, b) in PAIRS.items()
        ]
        norms = [[SYMBOLS[name], shown(norm, ".4g")] for name, norm in self._norms().items()]
        says = {True: "applies", False: "does not apply"}
        bounds = [
            [x.name, shown(x.norm, ".4g"), shown(x.limit, ".4g"), f"{says[x.applies]}: {x.reason}"]
            for x in self.bounds
        ]
        ascents = [
            [name, str(a.iterations), f"{a.value:.9g}", f"{a.gradient_norm:.1e}", a.stop_reason]
            for name, a in self._ascents().items()
        ]
        return [
            (["pair", "paper's ρ", "Pearson"], correlations),
            (["vector", "norm"], norms),
            (["bound", "norm", "limit", "hypotheses"], bounds),
            (["start", "iterations", "energy", "gradient", "stopped"], ascents),
        ]


def shown(value: float | None, format: str = ".4f") -> str:
    return "-" if value is None else f"{value:{format}}"


def draw_overlay(axes: Axes, curves: Mapping[str, Array], order: Array, across: str) -> None:
    """Draw up to three labelled vectors, with their entries in `order`."""
    places = np.linspace(0, len(order) - 1, min(len(order), MAX_DRAWN)).astype(int)
    size = float(np.clip(40 / np.sqrt(len(places)), 2, 7))
    for (label, values), (color, marker, scale) in zip(curves.items(), STYLES, strict=False):
        drawn = values[order[places]]
        axes.plot(places, drawn, marker, color=color, markersize=size * scale, label=label)
    if len(places) < len(order):
        across += f" ({len(places):,} of {len(order):,} drawn)"
    axes.set_xlabel(across)
    axes.locator_params("x", integer=True)
    axes.legend(fontsize="small", markerscale=7 / size)


def paper_rho(a: Array, b: Array) -> float | None:
    """The paper's ρ. It centres the numerator only, so it is below 1 even for a = b off zero."""
    scale = length(a) * length(b)
    return inner(a - a.mean(), b - b.mean()) / scale if scale else None


def pearson(a: Array, b: Array) -> float | None:
    if any(length(x - x.mean()) <= 1e-12 * length(x) for x in (a, b)):  # A constant has none.
        return None
    return paper_rho(a - a.mean(), b - b.mean())


def aligned(a: Array, reference: Array) -> Array:
    """a or −a, whichever correlates positively with `reference`. The energies are even in w."""
    return -a if inner(a, reference - reference.mean()) < 0 else a
