"""A map of keys, and the convergence curve."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from exactvec.model.embedding import Embedding
from exactvec.model.overview import FEW_KEYS, GROUP_KEYS, representative_groups
from exactvec.support.display import cell_text
from exactvec.support.errors import InputError, check_choice, import_extra
from exactvec.support.figures import Axes, Figure, new_figure
from exactvec.support.resources import serial_blas
from exactvec.support.types import Array

LAYOUTS = ("distances", "pca", "tsne")
MOST_NAMED_POINTS = 200
# With more letters than this in its names, a map is made larger.
LETTERS_THAT_FIT = 650
# matplotlib's default colours, C0 to C9, less its grey, which is kept for the remaining classes.
COLOURS = ("C0", "C1", "C2", "C3", "C4", "C5", "C6", "C8", "C9")
GREY = "0.78"
LONGEST_NAME = 30
# Groups that the map chooses shrink to this many keys, to make room for long names.
SMALLEST_GROUP = 4
STRESS_STEPS = 300


def plot_map(
    model: Embedding,
    keys: Sequence[str] = (),
    classes: Mapping[str, str] | None = None,
    layout: str | None = None,
    names: Mapping[str, str] | None = None,
) -> Figure:
    """Lay out the directions of keys in two dimensions or, if it has just two, a model's vectors.

    Args:
        model: The model to draw.
        keys: Drawn with their names. With no `classes` either, representative groups are chosen.
        classes: Keys to draw in their class's colour, and named if they are few enough to read.
        layout: One of LAYOUTS. By default "distances" for keys that few, and otherwise "pca".
        names: A title to show in place of a key, and of classes that are each named after one.

    Returns:
        A matplotlib `Figure`.
    """
    named, names = list(dict.fromkeys([keys] if isinstance(keys, str) else keys)), names or {}
    if len(named) > MOST_NAMED_POINTS:
        raise InputError(f"a map can name {MOST_NAMED_POINTS} keys; got {len(named):,}")
    if not named and classes is None:
        solved = np.flatnonzero(~model.space.is_zero)
        named = [model.keys[row] for row in solved] if len(solved) <= FEW_KEYS else []
        classes = None if named or not len(solved) else _groups_that_fit(model, names)
    classes = classes or {}
    drawn = list(dict.fromkeys([*named, *classes]))
    rows = [model.space.solved_row(key) for key in drawn]
    if len(drawn) < 2:
        raise InputError("a map takes at least two keys")
    named = drawn if len(drawn) <= MOST_NAMED_POINTS else named
    titles = [names.get(key, key) for key in named]
    scale = float(np.clip(np.sqrt(_letters(titles) / LETTERS_THAT_FIT), 1, 2))
    figure = new_figure(9 * scale, 7 * scale)
    axes = figure.add_subplot(aspect="equal", adjustable="datalim", xticks=[], yticks=[])
    points, title = _laid_out(model, rows, layout)
    axes.set_title(f"{len(drawn):,} keys, {title}")
    axes.margins(0.08)
    are_keys = all(classes.get(name) == name for name in classes.values())
    _scatter(axes, points, [classes.get(key) for key in drawn], names if are_keys else {})
    if named:
        _write_names(axes, points[: len(named)], titles)
    return figure


def plot_convergence(model: Embedding) -> Figure:
    """Plot the objective at each iteration, and what each iteration gained.

    Args:
        model: A model with a report, from `fit` or an .npz file.

    Returns:
        A matplotlib `Figure`.
    """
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


def _groups_that_fit(model: Embedding, names: Mapping[str, str]) -> dict[str, str]:
    groups = representative_groups(model)
    room = LETTERS_THAT_FIT / max(_letters([names.get(key, key) for key in groups]), 1)
    size = max(round(GROUP_KEYS * room), SMALLEST_GROUP)
    return groups if size >= GROUP_KEYS else representative_groups(model, size)


def _letters(names: Sequence[str]) -> int:
    return sum(len(_shown(name)) for name in names)


def _laid_out(model: Embedding, rows: list[int], layout: str | None) -> tuple[Array, str]:
    is_few = len(rows) <= MOST_NAMED_POINTS
    layout = ("distances" if is_few and model.dim > 2 else "pca") if layout is None else layout
    check_choice("layout", layout, LAYOUTS)
    if layout == "distances" and not is_few:
        raise InputError(f"the layout distances takes {MOST_NAMED_POINTS} keys; got {len(rows):,}")
    if layout == "pca" and model.dim == 2:  # Their directions alone would all lie on a circle.
        return model.vectors[rows], "at their vectors"
    lay_out = {"pca": _principal_plane, "distances": _by_distances, "tsne": _tsne}[layout]
    return lay_out(model.space.unit[rows].astype(np.float64))


def _by_distances(unit: Array) -> tuple[Array, str]:
    """Stress majorisation of 1 − cosine, with near keys weighted most, as in Sammon's mapping."""
    points = _principal_plane(unit)[0]
    with serial_blas():
        wanted = np.maximum(1 - unit @ unit.T, 1e-3)
        weights = 1 / wanted
        inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, 1e-10, hermitian=True)
        for _ in range(STRESS_STEPS):
            gaps = points[:, None] - points
            directions = gaps / np.maximum(np.linalg.norm(gaps, axis=2, keepdims=True), 1e-9)
            points = inverse @ directions.sum(axis=1)
    return points, "with similar ones near each other"


def _principal_plane(unit: Array) -> tuple[Array, str]:
    centred = np.pad(unit - unit.mean(axis=0), ((0, 0), (0, 1)))  # One dimension is a plane too.
    with serial_blas():
        variances, axes = np.linalg.eigh(centred.T @ centred)
        points = centred @ axes[:, :-3:-1]
    fraction = variances[-2:].sum() / variances.sum() if variances.any() else 1
    return points, f"on two principal axes ({fraction:.0%} of their variance)"


def _tsne(unit: Array) -> tuple[Array, str]:
    manifold, start = import_extra("sklearn.manifold", "sklearn"), _principal_plane(unit)[0]
    tsne = manifold.TSNE(perplexity=min(30, len(unit) / 4), init=start * 1e-4, random_state=0)
    with serial_blas(), threadpool_limits(1, "openmp"):  # Its sums vary with its threads.
        return tsne.fit_transform(unit), "by t-SNE"


def _scatter(
    axes: Axes, points: Array, classes: list[str | None], titles: Mapping[str, str]
) -> None:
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
        beside: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        legend = axes.legend(handles, [""] * len(names), markerscale=(30 / size) ** 0.5, **beside)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set(text=_shown(titles.get(name, name)), parse_math=False)


def _write_names(axes: Axes, points: Array, names: Sequence[str]) -> None:
    """Each takes the nearest clear place, with a line to its point."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    axes.set_autoscale_on(False)  # The lines must not move the frame under the names.
    x, y = points.T
    import_extra("textalloc", "plot").allocate(
        axes,
        x,
        y,
        list(map(_shown, names)),
        x_scatter=x,
        y_scatter=y,
        textsize=8,
        margin=0.003,
        min_distance=0.006,
        max_distance=0.15,
        nbr_candidates=600,
        linecolor="0.6",
        linewidth=0.5,
        avoid_label_lines_overlap=True,
        va="bottom",
        parse_math=False,
        in_layout=False,
    )


def _shown(name: str) -> str:
    """A long name is cut between words, unless that would lose most of it."""
    if len(text := cell_text(name)) <= LONGEST_NAME:
        return text
    end = text.rfind(" ", LONGEST_NAME // 2, LONGEST_NAME)
    return f"{text[: end if end > 0 else LONGEST_NAME - 1]}…"
