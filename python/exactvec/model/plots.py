"""A map of keys, and the convergence curve."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from exactvec.model.embedding import Embedding
from exactvec.support.display import cell_text
from exactvec.support.errors import InputError, check_choice, import_extra
from exactvec.support.figures import new_figure
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LAYOUTS = ("pca", "tsne")
MOST_NAMED_POINTS = 200
# matplotlib's default colours, C0 to C9, less its grey, which is kept for the remaining classes.
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")
GREY = "0.78"
# Where a name may stand, in order of preference: its offset in points, and its alignment.
_PLACES = [
    ((x * reach, y * reach), ("right", "center", "left")[x + 1], ("top", "center", "bottom")[y + 1])
    for reach in (3.5, 11)
    for x, y in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1))
]


def plot_map(
    model: Embedding,
    keys: Sequence[str] = (),
    classes: Mapping[str, str] | None = None,
    layout: str = LAYOUTS[0],
) -> "Figure":
    """Lay out the directions of keys in two dimensions or, if it has just two, a model's vectors.

    `keys` are drawn with their names, and the keys of `classes` in their class's colour. With
    classes alone, names are added if they are few enough to read.
    """
    check_choice("layout", layout, LAYOUTS)
    classes = classes or {}
    named = list(dict.fromkeys([keys] if isinstance(keys, str) else keys))
    if len(named) > MOST_NAMED_POINTS:
        raise InputError(f"a map can name {MOST_NAMED_POINTS} keys; got {len(named):,}")
    drawn = list(dict.fromkeys([*named, *classes]))
    rows = [model.space.solved_row(key) for key in drawn]
    if len(drawn) < 2:
        raise InputError("a map takes at least two keys")
    figure = new_figure(9, 7)
    axes = figure.add_subplot(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    points, title = _laid_out(model, rows, layout)
    axes.set_title(f"{len(drawn):,} keys, {title}")
    axes.margins(0.08)
    _scatter(axes, points, [classes.get(key) for key in drawn])
    _write_names(axes, points, drawn if len(drawn) <= MOST_NAMED_POINTS else named)
    return figure


def plot_convergence(model: Embedding) -> "Figure":
    """The objective at each iteration, and what each iteration gained."""
    report = model.report
    if report is None or len(report.history) < 2:
        raise InputError("there is no curve: it takes an .npz model whose fit made an iteration")
    objective = np.array(report.history) / report.total_weight
    gains = np.diff(objective)
    figure = new_figure(9, 3.8)
    figure.suptitle(f"{report.solved}\nstopped: {report.stop_reason}", wrap=True, fontsize="medium")
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(objective, marker=".")
    left.set_ylabel("objective, nats a pair")
    right.semilogy(np.arange(1, len(objective)), np.where(gains > 0, gains, np.nan), marker=".")
    right.set_ylabel("gain, nats a pair")
    for axes in (left, right):
        axes.set_xlabel("iteration")
        axes.locator_params("x", integer=True)
        axes.grid(alpha=0.3)
    return figure


def _laid_out(model: Embedding, rows: list[int], layout: str) -> tuple[Array, str]:
    if layout == "pca" and model.dim == 2:  # Their directions alone would all lie on a circle.
        return model.vectors[rows], "at their vectors"
    unit = model.space.unit[rows].astype(np.float64)
    return _principal_plane(unit) if layout == "pca" else _tsne(unit)


def _principal_plane(unit: Array) -> tuple[Array, str]:
    centred = np.pad(unit - unit.mean(axis=0), ((0, 0), (0, 1)))  # One dimension is a plane too.
    with serial_blas():
        variances, axes = np.linalg.eigh(centred.T @ centred)
        points = centred @ axes[:, :-3:-1]
    share = variances[-2:].sum() / variances.sum() if variances.any() else 1
    return points, f"on two principal axes ({share:.0%} of their variance)"


def _tsne(unit: Array) -> tuple[Array, str]:
    start = _principal_plane(unit)[0]
    tsne = import_extra("sklearn.manifold", "sklearn").TSNE(
        perplexity=min(30, len(unit) / 4), init=start * 1e-4, random_state=0
    )
    return tsne.fit_transform(unit), "by t-SNE"


def _scatter(axes: "Axes", points: Array, classes: list[str | None]) -> None:
    """The largest classes get a colour each."""
    size = float(np.clip(12_000 / len(points), 2, 22))

    def draw(chosen: list[bool], colour: str) -> Any:
        return axes.scatter(points[chosen, 0], points[chosen, 1], size, colour, linewidths=0)

    counts = Counter(name for name in classes if name is not None)
    largest = [name for name, _ in counts.most_common(len(COLOURS))]
    rest = [name not in largest for name in classes]
    others = draw(rest, GREY if counts else COLOURS[0])
    entries = [
        (name, draw([name == other for other in classes], colour))
        for name, colour in zip(largest, COLOURS, strict=False)
    ]
    if len(counts) > len(largest):
        entries.append((f"{len(counts) - len(largest):,} more", others))
    if entries:
        names, handles = zip(*entries, strict=True)
        # The names go in afterwards, as a legend would drop one that starts with an underscore.
        legend = axes.legend(
            handles,
            [""] * len(names),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            markerscale=(30 / size) ** 0.5,
        )
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=cell_text(name), parse_math=False)


def _write_names(axes: "Axes", points: Array, names: Sequence[str]) -> None:
    """Each name takes the place beside its point where most of it is in the frame and clear."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    dots = axes.transData.transform(points[: len(names)])
    taken = np.hstack([dots - 2, dots + 2])
    for name, point in zip(names, points, strict=False):
        text = axes.annotate(
            cell_text(name), point, (0, 0), textcoords="offset points", size=8, parse_math=False
        )
        text.set_in_layout(False)
        boxes = np.array([_put(text, place) for place in _PLACES])
        hidden = _overlap(boxes, taken) - _overlap(boxes, np.array([axes.bbox.extents]))
        taken = np.vstack([taken, _put(text, _PLACES[hidden.round().argmin()])])


def _overlap(boxes: Array, others: Array) -> Array:
    """The area that each box shares with the others. A box is (left, bottom, right, top)."""
    low = np.maximum(boxes[:, None, :2], others[:, :2])
    high = np.minimum(boxes[:, None, 2:], others[:, 2:])
    return np.asarray(np.maximum(high - low, 0).prod(axis=2).sum(axis=1))


def _put(text: Any, place: tuple[tuple[float, float], str, str]) -> Array:
    text.set(position=place[0], horizontalalignment=place[1], verticalalignment=place[2])
    return np.asarray(text.get_window_extent().extents)
