from xml.etree import ElementTree

import numpy as np
import pytest

from exactvec import Embedding, InputError
from exactvec.model.plots import LAYOUTS, plot_convergence, plot_map
from exactvec.support.figures import save_figure


def test_keys_and_classes_are_drawn_as_typed_and_repeatably(tmp_path):
    keys = ["$x$", "<b>", r"$\nosuch{$", "a&b"]
    model = Embedding(keys, np.eye(4))
    for name in ("a.svg", "b.svg"):
        save_figure(plot_map(model, keys, {"$x$": "_low", "<b>": "$y$"}), tmp_path / name)
    texts = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert texts >= {*keys, "_low", "$y$"}
    assert (tmp_path / "a.svg").read_bytes() == (tmp_path / "b.svg").read_bytes()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_map_keeps_classes_apart(plain, layout):
    model = plain(40)
    model.vectors[:20, 3] += 9
    model.vectors[20:, 5] += 9
    classes = {key: "ab"[row // 20] for row, key in enumerate(model.keys)}
    axes = plot_map(model, classes=classes, layout=layout).axes[0]
    _, first, second = (dots.get_offsets() for dots in axes.collections)
    assert np.linalg.norm(first.mean(axis=0) - second.mean(axis=0)) > 4 * first.std(axis=0).max()


def test_the_names_of_coinciding_points_do_not_hide_each_other():
    model = Embedding(["one", "two", "six", "far"], np.array([[1.0], [1], [1], [-1]]))
    boxes = [text.get_window_extent() for text in plot_map(model, model.keys).axes[0].texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_the_convergence_curve_is_the_reports_history(whole, plain):
    objective, gain = (axes.lines[0].get_ydata() for axes in plot_convergence(whole).axes)
    assert objective * 15 == pytest.approx([-30, -21, -20])
    assert gain * 15 == pytest.approx([9, 1])
    with pytest.raises(InputError, match="no curve"):
        plot_convergence(plain())


def test_a_model_of_two_dimensions_is_drawn_as_it_is():
    model = Embedding(["near", "far", "other"], np.array([[1.0, 1], [5, 5], [-2, 3]]))
    points = plot_map(model, model.keys).axes[0].collections[0].get_offsets()
    assert np.array_equal(points, model.vectors)
