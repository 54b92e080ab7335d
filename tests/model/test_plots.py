from collections import Counter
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


def texts_of(figure):
    return {text.get_text() for text in figure.axes[0].texts}


def test_titles_stand_for_keys_and_any_character_gives_a_sound_svg(tmp_path):
    model = Embedding(["1", "2", "\uffff", "\0"], np.eye(4))
    names = {"1": "Tea", "2": "x" * 99}
    figure = plot_map(model, model.keys, {"1": "1", "2": "1"}, names=names)
    assert texts_of(figure) == {"Tea", "x" * 29 + "…", r"\uffff", r"\x00"}
    assert [text.get_text() for text in figure.axes[0].get_legend().get_texts()] == ["Tea"]
    save_figure(figure, tmp_path / "a.svg")
    assert r"\uffff" in ElementTree.parse(tmp_path / "a.svg").getroot().itertext()


def test_the_default_map_shows_groups_and_no_stop_words():
    random = np.random.default_rng(0)
    topics = np.r_[[0] * 20, np.arange(180) % 12 + 1]  # The stop words are the tightest of all.
    noise = random.normal(size=(200, 40)) * np.where(topics, 0.3, 0.01)[:, None]
    keys = [f"{topic}-{row}" for row, topic in enumerate(topics)]
    shown = texts_of(plot_map(Embedding(keys, random.normal(size=(13, 40))[topics] + noise)))
    sizes = Counter(key.split("-")[0] for key in shown)
    assert "0" not in sizes and list(sizes.values()) == [8] * 9


def test_long_titles_get_smaller_groups_and_are_cut_between_words():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(12, 40))[np.arange(200) % 12] + random.normal(size=(200, 40)) / 4
    model = Embedding(list(map(str, range(200))), vectors)
    names = {key: f"Film {key} and its Extraordinarily Long Name" for key in model.keys}
    shown = texts_of(plot_map(model, names=names))
    assert len(shown) == 9 * 4
    assert {text.split()[-1] for text in shown} <= {"its…", "Extraordinarily…"}


def test_each_name_is_joined_to_its_own_point(plain):
    model = plain(30)
    axes = plot_map(model).axes[0]
    points = axes.collections[0].get_offsets()
    assert [text.get_text() for text in axes.texts] == model.keys
    for text, line, point in zip(axes.texts, axes.lines, points, strict=True):
        start, end = line.get_xydata()
        assert np.allclose(end, point)
        assert text.get_window_extent().padded(2).contains(*axes.transData.transform(start))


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
