"""The part of bench/graphs.py for graphs with features, beside smoothed features and a GCN.

Vectors are scaled to length 1 and scored by logistic regression: on the usual split, with 20
labelled nodes a class, and on ten random splits of that size. The GCN is Kipf and Welling's, and
keeps the epoch that is best on 500 more labelled nodes, which the others do not get.
"""

import numpy as np
import pandas as pd
from scipy import sparse

import exactvec as ev
from common import EXACTVEC, forecast_of, measure
from planted import planted_edges

GRAPHS = ("cora", "citeseer")
SPLITS, A_CLASS, VALIDATION, TESTED = 10, 20, 500, 1000
HIDDEN, EPOCHS = 16, 200
FEATURES_A_NODE, FEATURE_NAMES, COMMUNITIES = 50, 20_000, 100


class Citations:
    """A graph whose nodes are numbered from 0, with their words, classes and splits."""

    def __init__(self, name, data):
        self.files = [data / f"{name}.{part}.tsv.gz" for part in ("edges", "features")]
        self.edges = pd.read_csv(self.files[0], sep="\t", header=None)
        self.words = pd.read_csv(self.files[1], sep="\t")
        labels, parts = (
            pd.read_csv(data / f"{name}.{part}.tsv", sep="\t", header=None, index_col=0)[1]
            for part in ("labels", "split")
        )
        self.size = 1 + max(labels.index.max(), self.edges.max().max())
        self.classes = labels.reindex(range(self.size), fill_value=-1).to_numpy()
        self.splits = [
            self._split(
                np.flatnonzero(parts.reindex(range(self.size)) == "train"),
                parts.index[parts == "test"],
                0,
            )
        ]
        for seed in range(SPLITS):
            order = np.random.default_rng(seed).permutation(labels.index)
            train = np.concatenate([order[self.classes[order] == c][:A_CLASS] for c in set(labels)])
            self.splits.append(self._split(train, order[~np.isin(order, train)][:TESTED], seed))

    def _split(self, train, test, seed):
        others = np.setdiff1d(np.flatnonzero(self.classes >= 0), [*train, *test])
        return train, np.random.default_rng(seed).permutation(others)[:VALIDATION], np.array(test)

    def smoothing_and_words(self):
        ends = tuple(self.edges.to_numpy().T)
        edges = sparse.coo_array((np.ones(len(self.edges)), ends), (self.size, self.size))
        loops = ((edges + edges.T + sparse.eye_array(self.size)) > 0) * 1.0
        scales = sparse.diags_array(loops.sum(axis=1) ** -0.5)
        at = self.words["node"], pd.factorize(self.words["feature"])[0]
        words = sparse.csr_array((np.ones(len(self.words)), at), (self.size, at[1].max() + 1))
        return scales @ loops @ scales, sparse.diags_array(
            1 / np.maximum(words.sum(axis=1), 1)
        ) @ words

    def vectors(self, model):
        """Zeros for a node that the model lacks."""
        rows = model.space.solved_rows(list(map(str, range(self.size))))
        return model.vectors[rows] * (rows >= 0)[:, None]

    def predictions(self, vectors, train):
        from sklearn.linear_model import LogisticRegression
        from sklearn.preprocessing import normalize

        unit = normalize(vectors)
        return LogisticRegression().fit(unit[train], self.classes[train]).predict(unit)

    def accuracies(self, predict):
        """On the usual split, and the mean on the random ones."""
        usual, *others = (
            100 * np.mean(predict(train, check)[test] == self.classes[test])
            for train, check, test in self.splits
        )
        return usual, np.mean(others)

    def scores(self, vectors):
        return self.accuracies(lambda train, _: self.predictions(vectors, train))


def gcn_predictions(graph, train, check):
    import torch
    from torch.nn.functional import cross_entropy, dropout

    def tensor(matrix):
        entries = matrix.tocoo()
        return torch.sparse_coo_tensor(
            np.array(entries.coords), entries.data.astype("f"), entries.shape, check_invariants=True
        ).coalesce()

    torch.manual_seed(0)
    (smoothing, words), classes = (
        map(tensor, graph.smoothing_and_words()),
        torch.tensor(graph.classes),
    )
    shapes = (words.shape[1], HIDDEN), (HIDDEN, graph.classes.max() + 1)
    first, second = (
        torch.nn.init.xavier_uniform_(torch.empty(shape, requires_grad=True)) for shape in shapes
    )
    optimiser = torch.optim.Adam(
        [{"params": [first], "weight_decay": 5e-4}, {"params": [second]}], 0.01
    )

    def logits(training):
        values = dropout(words.values(), 0.5, training)
        x = torch.sparse_coo_tensor(
            words.indices(), values, words.shape, is_coalesced=True, check_invariants=False
        )
        return smoothing @ (dropout((smoothing @ (x @ first)).relu(), 0.5, training) @ second)

    best = -1, None
    for _ in range(EPOCHS):
        optimiser.zero_grad()
        cross_entropy(logits(True)[train], classes[train]).backward()
        optimiser.step()
        with torch.no_grad():
            guesses = logits(False).argmax(axis=1).numpy()
        best = max(
            best,
            (np.mean(guesses[check] == graph.classes[check]), guesses),
            key=lambda each: each[0],
        )
    return best[1]


def new_nodes(graph, fit):
    """Each tenth of the nodes in turn is left out, and embedded from its own edges and words."""
    right = {True: [], False: []}
    for fold, (train, _, _) in enumerate(graph.splits[1:]):
        is_new = (np.arange(graph.size) % SPLITS == fold) & ~np.isin(np.arange(graph.size), train)
        touches, own = is_new[graph.edges].any(axis=1), is_new[graph.words["node"]]
        model = fit(graph.edges[~touches], graph.words[~own])
        added = model.embed(ev.graph_pairs(graph.edges[touches], features=graph.words[own]))
        vectors = np.where(is_new[:, None], graph.vectors(added), graph.vectors(model))
        is_right, is_tested = graph.predictions(vectors, train) == graph.classes, graph.classes >= 0
        is_tested[train] = False
        for side, results in right.items():
            results += is_right[is_tested & (is_new == side)].tolist()
    return 100 * np.mean(right[True]), 100 * np.mean(right[False])


def compare(name, folder, options):
    def fit(edges, words):
        return ev.fit(ev.graph_pairs(edges, features=words), options.dim, threads=options.threads)

    def show(what, scores):
        print(f"{name:<10}{what:<34}{scores[0]:>7.1f}{scores[1]:>7.1f}", flush=True)

    graph, output = Citations(name, options.data), folder / "model.npz"
    command = [
        *EXACTVEC,
        "train",
        "graph",
        graph.files[0],
        "--features",
        graph.files[1],
        "-o",
        output,
    ]
    costs = [
        measure([*command, "--dim", options.dim], options.threads) for _ in range(options.repeats)
    ]
    show(
        f"exactvec, in {np.median([cost.seconds for cost in costs]):.1f} s",
        graph.scores(graph.vectors(ev.load(output))),
    )
    smoothing, words = graph.smoothing_and_words()
    show("features smoothed over two steps", graph.scores(smoothing @ (smoothing @ words)))
    show("GCN", graph.accuracies(lambda train, check: gcn_predictions(graph, train, check)))
    show("edges alone", graph.scores(graph.vectors(fit(graph.edges, None))))
    shuffled = graph.words.assign(
        node=np.random.default_rng(0).permutation(graph.size)[graph.words["node"]]
    )
    show("shuffled features", graph.scores(graph.vectors(fit(graph.edges, shuffled))))
    show("new nodes, and the others", new_nodes(graph, fit))


def large(folder, options):
    """Half of a node's features are among its community's own."""
    random, files = np.random.default_rng(0), [folder / "edges.tsv", folder / "features.tsv"]
    np.savetxt(files[0], planted_edges(options.nodes, COMMUNITIES), "%d", "\t")
    with files[1].open("w") as file:
        file.write("node\tfeature\n")
        for block in np.array_split(np.arange(options.nodes), 25):
            nodes = block.repeat(FEATURES_A_NODE)
            features = random.integers(FEATURE_NAMES, size=len(nodes))
            features += (random.random(len(nodes)) < 0.5) * (
                nodes % COMMUNITIES - features % COMMUNITIES
            )
            pd.DataFrame({"node": nodes, "feature": features}).to_csv(
                file, sep="\t", header=False, index=False
            )
    command = [
        *EXACTVEC,
        "train",
        "graph",
        files[0],
        "--features",
        files[1],
        "--dim",
        options.dim,
        "-o",
        folder / "large.npz",
    ]
    cost = measure(command, options.threads)
    print(
        f"{options.nodes:,} nodes: {cost.seconds:.0f} s, {cost.peak_gigabytes:.2f} GB", flush=True
    )
    forecast_of(command, cost)
    model = ev.load(folder / "large.npz")
    sample = model.keys[:: 1 + len(model) // 1000]
    nearest = model.most_similar([[key] for key in sample], topn=1)
    share = np.mean(
        [
            (int(key) - int(near[0][0])) % COMMUNITIES == 0
            for key, near in zip(sample, nearest, strict=True)
        ]
    )
    print(f"  {model.report.iterations} iterations; nearest node in its community: {share:.1%}")


def run(folder, options):
    if options.nodes:
        large(folder, options)
    for name in filter(options.graphs.__contains__, GRAPHS):
        compare(name, folder, options)
