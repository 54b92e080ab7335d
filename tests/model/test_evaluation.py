from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

from exactvec import Embedding, InputError
from exactvec.graph.model import Graph, GraphEmbedding
from exactvec.model.evaluation import (
    evaluate_analogies,
    evaluate_labels,
    evaluate_links,
    evaluate_similarity,
)


@pytest.fixture
def table(tmp_path):
    def write(rows, name="table.tsv", separator="\t"):
        (tmp_path / name).write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
        return tmp_path / name

    return write


def test_similarity_correlates_the_pairs_that_the_model_covers(plain, table):
    model, ratings = plain(), [i * 7 % 5 + 0.5 for i in range(20)]
    rows = [(f"K{i}", f"k{i + 20}", rating) for i, rating in enumerate(ratings)]
    score = evaluate_similarity(model, table([*rows, ("k1", "absent", 3)]))
    cosines = [model.similarity(f"k{i}", f"k{i + 20}") for i in range(20)]
    assert score["spearman"] == pytest.approx(spearmanr(cosines, ratings)[0])
    assert score["pearson"] == pytest.approx(pearsonr(cosines, ratings)[0], abs=1e-6)
    assert (score.used, score.total) == (20, 21)
    saved = [("Word 1", "Word 2", "Human (mean)"), *((a, b, f"{int(r)},5") for a, b, r in rows)]
    assert evaluate_similarity(model, table(saved, "s.csv", ";")).measures == score.measures
    with pytest.raises(InputError, match="both words of 0 of its 20 pairs"):
        evaluate_similarity(model, table(rows), case_sensitive=True)


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_analogies_agree_with_gensim_where_keys_differ_only_in_case(table, case_sensitive):
    random = np.random.default_rng(0)
    keys = [*"abcdefghijkl", *"ABCD"]
    model = Embedding(keys, random.normal(size=(16, 3)).astype(np.float32))
    words = np.array([*"abcdefghijkl", "z"])
    questions = [random.choice(words, 4, replace=False) for _ in range(900)]
    questions = [[first.upper(), *rest] for first, *rest in questions]
    path = table([[": one"], *questions[:300], [": two"], *questions[300:]], separator=" ")
    accuracy, sections = model.to_gensim().evaluate_word_analogies(
        path, case_insensitive=not case_sensitive
    )
    score = evaluate_analogies(model, path, case_sensitive)
    assert score["accuracy"] == accuracy > 0
    for theirs in sections[:2]:
        ours = score.details["sections"][theirs["section"]]
        assert ours["correct"] == len(theirs["correct"])
        assert ours["used"] - ours["correct"] == len(theirs["incorrect"])


def test_a_malformed_analogy_names_its_line(plain, table):
    with pytest.raises(InputError, match="line 2: expected four words"):
        evaluate_analogies(plain(), table([("k1", "k2", "k3", "k4"), ("k1", "k2", "k3")]))


def test_labels_are_scored_as_scikit_learn_scores_them(table):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(90, 4))
    truth = vectors + random.normal(size=(90, 4)) > 0.5
    truth[~truth.any(axis=1), 0] = True
    keys = [f"{i:02}" for i in range(90)]
    path = table([*((keys[i], label) for i, label in np.argwhere(truth)), ("99", 1)])
    score = evaluate_labels(Embedding(keys, vectors), path, fraction=0.4, splits=1, seed=3)

    train, test = np.split(np.random.default_rng(3).permutation(90), [36])
    classifier = OneVsRestClassifier(LogisticRegression(solver="liblinear"))
    odds = classifier.fit(vectors[train], truth[train]).predict_proba(vectors[test])
    told = zip(odds, truth[test].sum(axis=1), strict=True)
    predicted = np.array([row >= np.sort(row)[-count] for row, count in told])
    for average in ("micro", "macro"):
        expected = f1_score(truth[test], predicted, average=average)
        assert score[f"{average}_f1"] == pytest.approx(expected)
    assert (score.used, score.total) == (90, 91)
    reordered = Embedding(keys[::-1], vectors[::-1])
    assert evaluate_labels(reordered, path, fraction=0.4, splits=1, seed=3) == score


def test_a_label_that_training_never_saw_is_never_predicted(table):
    model = Embedding(list(map(str, range(40))), np.tile(np.eye(2) * 9, (20, 1)))
    path = table([(key, key % 2 if key else "lone") for key in range(40)])
    assert 0.9 < evaluate_labels(model, path, fraction=0.5)["micro_f1"] < 1


@pytest.mark.parametrize(
    ("keys", "fraction", "message"),
    [("123", 0.5, "none of its keys"), (["k1", "k2"], 0.5, "no task"), (["k1"], 10, "between")],
)
def test_labels_that_make_no_task_are_refused(plain, table, keys, fraction, message):
    path = table([("node", "label"), *((key, i) for i, key in enumerate(keys))])
    with pytest.raises(InputError, match=message):
        evaluate_labels(plain(), path, fraction)


def test_plain_vectors_rank_links_by_cosine_against_all_but_the_known(plain, table):
    model = plain()
    ranked = [key for key, _ in model.most_similar("k0", topn=59)]
    held_out = table([("k0", ranked[2]), ("k0", ranked[30]), ("k0", "absent")])
    known = table([("k0", ranked[0]), ("k0", ranked[1])], "known.tsv")
    score = evaluate_links(model, held_out, known, topn=1)
    is_link = [key in (ranked[2], ranked[30]) for key in ranked[2:]]
    assert score["auc"] == pytest.approx(roc_auc_score(is_link, -np.arange(57)))
    assert (score["hit_rate"], score.used, score.total) == (0.5, 2, 3)
    assert evaluate_links(model, held_out, topn=1)["hit_rate"] == 0


def test_equal_vectors_score_as_chance_does(table):
    model = Embedding(list("123456"), np.ones((6, 2)))
    score = evaluate_links(model, table([(1, 2)]), topn=2)
    assert score.measures == {"auc": 0.5, "hit_rate": pytest.approx(2 / 5)}


def test_a_rectangular_model_ranks_its_contexts_by_probability(whole, table):
    for place, (item, _) in enumerate(whole.predict("7")):
        score = evaluate_links(whole, table([("user", "item"), ("7", item), ("7", "unsold")]))
        assert score["auc"] == pytest.approx(1 - place / 3)
        by_popularity = 1 - whole.context_keys.index(item) / 3
        assert score.details["popularity_auc"] == pytest.approx(by_popularity)
        assert score.coverage == 0.5


def test_a_bipartite_graph_ranks_the_other_side_and_knows_edges_both_ways(whole, table):
    keys = ["user:1", "user:2", "item:1", "item:2", "item:3"]
    ones = np.ones((5, 1))
    model = GraphEmbedding(
        *(keys, ones, keys, ones, ones, np.array([9.0, 9, 3, 2, 1])),
        replace(whole.definition, row_sums=ones[:, 0], column_sums=ones[:, 0]),
        graph=Graph(directed=False, bipartite=True),
    )
    held_out = table([("user", "item"), (1, 2)])
    assert evaluate_links(model, held_out)["auc"] == 0.5
    known = table([("source", "target"), ("item:1", "user:1")], "known.tsv")
    assert evaluate_links(model, held_out, known)["auc"] == 1
