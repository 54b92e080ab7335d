"""Graphs whose nodes have features."""

import pickle

import numpy as np
import pandas as pd
import pytest

import exactvec as ev
from exactvec.model.evaluation import evaluate_links
from faults import purity
from planted_groups import GROUPS, group, links, tags

NODES = 200
WEAK_LINKS = links(count=600, inside=0.5)
SIGNED = 2 * np.eye(GROUPS)[np.arange(NODES) % GROUPS] + np.random.default_rng(0).normal(
    0, 0.5, (NODES, GROUPS)
)


def grouping(model):
    return purity(model.vectors, np.array(list(map(group, model))))


def groups_near(model, vector):
    return {group(key) for key, _ in model.most_similar(vector, topn=5)}


def shuffled(features):
    order = np.random.default_rng(0).permutation(len(features))
    return dict(zip(order.tolist(), features.values(), strict=True))


@pytest.fixture(scope="module")
def model():
    """The last ten nodes have no edge."""
    return ev.fit(ev.graph_pairs(links(), features=tags(NODES + 10)), 8)


@pytest.fixture(scope="module")
def unrelated():
    """Its features are no contexts, though a regression on them could place a node."""
    return ev.fit(ev.graph_pairs(links(), features=shuffled(tags(NODES + 10))), 8)


@pytest.mark.parametrize(
    "features",
    [
        tags(),
        [(node, tag) for node, own in tags().items() for tag in own],
        pd.DataFrame({"node": range(NODES), "tags": list(map("|".join, tags().values()))}),
        SIGNED,
        SIGNED * 1e200,
        np.c_[SIGNED + 1e6, np.ones(NODES)],
        np.where(np.arange(NODES)[:, None] == 3, 999_999, SIGNED),
        ev.Embedding(list(map(str, range(NODES))), SIGNED),
    ],
    ids=["dict", "long", "grid", "signed", "huge", "offset", "stray", "model"],
)
def test_features_find_groups_that_the_edges_alone_miss(features):
    assert grouping(ev.fit(ev.graph_pairs(WEAK_LINKS, features=features), 8)) > 0.9
    assert grouping(ev.fit(ev.graph_pairs(WEAK_LINKS), 8)) < 0.7


@pytest.mark.parametrize(
    "settings",
    [
        {"dtype": "float64"},
        {"method": "sgns"},
        {"method": "spectral"},
        {"weighting": "rows"},
        {"tune": True},
    ],
    ids=str,
)
def test_a_directed_graph_with_features_takes_any_setting(settings):
    pairs = ev.graph_pairs(links(), directed=True, features=tags())
    assert grouping(ev.fit(pairs, 8, **settings)) > 0.9


def test_a_far_field_finds_the_groups_too(tune):
    tune(FULL_LIMIT=50, EXACT_CONTEXTS=20, CLUSTERS=30)
    model = ev.fit(ev.graph_pairs(WEAK_LINKS, features=tags()), 8)
    assert model.definition.clusters is not None and grouping(model) > 0.9


@pytest.mark.parametrize(
    "features",
    [shuffled(tags()), np.ones((NODES, 2)), np.eye(NODES), {0: [], "loner": ["tag"]}],
    ids=["shuffled", "constant", "ids", "unlinked"],
)
def test_features_that_say_nothing_give_the_fit_of_the_edges_alone(features):
    edges = [*links(), *((node, (node + GROUPS) % NODES) for node in range(NODES))]
    plain = ev.fit(ev.graph_pairs(edges), 8)
    model = ev.fit(ev.graph_pairs(edges, features=features), 8)
    assert model.provenance["input"]["settings"]["feature_share"] == 0
    if len(model) == len(plain):
        assert np.array_equal(model.vectors, plain.vectors)
    else:
        assert model.report.objective == pytest.approx(plain.report.objective, rel=1e-3)


def test_nodes_that_only_one_input_names_are_kept_and_counted(model):
    centres = [model[list(map(str, range(k, 50, GROUPS)))].mean(axis=0) for k in range(GROUPS)]
    for node in range(NODES, NODES + 10):
        assert np.argmax(centres @ model[str(node)]) == node % GROUPS
    pairs = ev.graph_pairs([("a", "b"), ("b", "c")], features={"c": ["x"], "d": ["y"]})
    assert pairs.summary["nodes with no features"] == 2
    assert pairs.summary["nodes that only the features name"] == 1
    with pytest.raises(ev.InputError, match=r"no node is in both .*'n1'.*'b'"):
        ev.graph_pairs([("a", "b"), ("b", "c")], features={"n1": ["x"]})


def test_features_need_no_edges_at_all():
    assert grouping(ev.fit(ev.graph_pairs([], features=SIGNED), 8)) > 0.9


@pytest.mark.parametrize("has_edges, has_features", [(True, False), (False, True), (True, True)])
def test_a_new_node_is_placed_by_its_features_its_edges_or_both(model, has_edges, has_features):
    for own in range(GROUPS):
        edges = [("new", str(own + GROUPS * k)) for k in range(3)] * has_edges
        pairs = ev.graph_pairs(edges, features={"new": [f"group{own}"]} if has_features else None)
        assert groups_near(model, model.embed(pairs)["new"]) == {own}


def test_a_model_embeds_its_own_graph_as_it_was_fitted(model, unrelated):
    for fitted, features in (model, tags(NODES + 10)), (unrelated, shuffled(tags(NODES + 10))):
        again = fitted.embed(ev.graph_pairs(links(), features=features), fitted.keys)
        assert np.quantile((again.space.unit * fitted.space.unit).sum(axis=1), 0.1) > 0.99


def test_a_new_node_of_which_nothing_is_known_is_refused(model, unrelated):
    for fitted in model, unrelated:
        with pytest.raises(ev.InputError, match="none of these features; they are like 'what'"):
            fitted.embed(ev.graph_pairs([], features={"new": ["what"]}))
        with pytest.raises(ev.InputError, match="none of these pairs' contexts"):
            fitted.embed(ev.graph_pairs([("new", "newer")]))


@pytest.mark.parametrize("bipartite", [False, True])
def test_links_are_ranked_well_and_among_nodes_only(bipartite):
    features = {f"target:{node}" if bipartite else node: own for node, own in tags().items()}
    edges = links(count=1500)
    model = ev.fit(ev.graph_pairs(edges[100:], bipartite=bipartite, features=features), 8)
    assert len(model.context_keys) > len(model)
    assert evaluate_links(model, edges[:100], edges[100:]).measures["auc"] > 0.8
    assert evaluate_links(model, edges[:100], topn=NODES).measures["hit_rate"] == 1


def test_saved_and_pickled_models_embed_alike(model, unrelated, tmp_path):
    new = ev.graph_pairs([], features={"new": ["group1", "noise2"]})
    for fitted in model, unrelated:
        fitted.save(tmp_path / "model.npz")
        for copy in ev.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(fitted)):
            assert np.array_equal(copy.embed(new).vectors, fitted.embed(new).vectors)


@pytest.mark.parametrize("damage", [lambda x: x[:-1], lambda x: x.astype("f2"), lambda x: 3])
def test_a_damaged_part_is_named(unrelated, refuses_damage, damage):
    assert refuses_damage(unrelated, "encoding", damage) == 3
    assert refuses_damage(unrelated, "effects", damage) == 2


@pytest.mark.parametrize("name", ["other.npz", "other.vec", "other.bin"])
def test_the_command_line_takes_another_model_as_features(command_line, saved, tmp_path, name):
    saved("".join(f"{a}\t{b}\n" for a, b in WEAK_LINKS), "edges.tsv")
    ev.Embedding(list(map(str, range(NODES))), SIGNED).save(tmp_path / name)
    assert not command_line(f"train graph edges.tsv --features {name} --dim 8 -o a.npz")[0]
    assert grouping(ev.load(tmp_path / "a.npz")) > 0.9
    assert "also an input" in command_line(f"train graph edges.tsv --features {name} -o {name}")[2]


def test_an_option_of_the_features_needs_features(command_line, saved):
    saved("a\tb\n", "edges.tsv")
    errors = command_line("train graph edges.tsv --features-layout long -o a.npz")[2]
    assert "--features-layout does not apply" in errors
    with pytest.raises(ev.InputError, match=r"features_layout.* does not apply"):
        ev.graph_pairs(links(), features_layout="long")
