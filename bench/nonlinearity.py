"""Does the nonlinear part of word2vec help? Two spectral solutions against two exact objectives.

Each data set loses a tenth of its lines or edges, on which the likelihood is measured. The task is
MEN's word similarities for the corpus, and node labels for a graph. Each finished data set is added
to the results file, and a data set already there is not run again.

    python bench/nonlinearity.py --corpus CORPUS [--data FOLDER] [--only corpus ppi ...]
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy import linalg, optimize, stats
from scipy.sparse.csgraph import connected_components

import exactvec as ev
from common import PUBLIC_DATA
from exactvec import tuning
from exactvec.graph.edges import EDGE_ROLES
from exactvec.linalg.partition import blocked_partition
from exactvec.linalg.svd import Operator, svd_factors
from exactvec.matrices.dense import written_out
from exactvec.model.evaluation import evaluate_labels, evaluate_likelihood, evaluate_similarity
from exactvec.solve.pmi import pmi_embedding
from exactvec.solve.readout import Readout
from exactvec.support.display import text_table
from exactvec.support.figures import new_figure, save_figure
from exactvec.support.output import atomic_write
from exactvec.support.resources import resolve_threads
from exactvec.tables import read_table
from exactvec.text.builders import read_corpus

GRAPH_WINDOWS = {"blogcatalog": 10, "ppi": 10, "wikipedia": 1}
# The spectral solutions overshoot, so their rows are capped at this multiple of the mean length.
LONGEST_ROW = 1.3
PMI_SMOOTHING = 0.75
METHODS = ("second order", "PMI", "SGNS", "softmax")
HELD_OUT_EVERY = 10
LABEL_SPLITS = 4
SVD_ROUNDS = 8
THREADS = resolve_threads(None)


@dataclass(frozen=True)
class Data:
    """`task` gives a model's score and the half-width of its 95% interval."""

    train: ev.Pairs
    held_out: ev.Pairs
    task_name: str
    task: Callable[[ev.Embedding], tuple[float, float]]


def corpus_data(corpus: Path, folder: Path, min_count: int) -> Data:
    lines = corpus.read_bytes().splitlines(keepends=True)
    with tempfile.TemporaryDirectory() as scratch:
        kept, held, vocabulary = (Path(scratch, name) for name in ("kept", "held", "vocabulary"))
        kept.write_bytes(b"".join(line for i, line in enumerate(lines) if i % HELD_OUT_EVERY))
        held.write_bytes(b"".join(lines[::HELD_OUT_EVERY]))
        read = read_corpus("tokens", kept, min_count=min_count)
        read.vocabulary.save(vocabulary)  # So that both parts are subsampled alike.
        train, held_out = read.pairs(None), ev.token_pairs(held, vocabulary=vocabulary)

    def task(model: ev.Embedding) -> tuple[float, float]:
        try:
            score = evaluate_similarity(model, folder / "word-similarity" / "men.tsv")
        except ev.InputError:
            if model.vectors.shape[1] > 1:
                raise
            return 0, 0  # Scalars of one sign have the same cosine, which ranks nothing.
        rho = score["spearman"]
        # Fisher's interval, widened a little for ranks.
        return rho, 1.96 * (1 - rho**2) * np.sqrt((1 + rho**2 / 2) / (score.used - 3))

    return Data(train, held_out, "MEN, Spearman", task)


def largest_component(edges: list[tuple]) -> list[tuple]:
    """Each further component would take one whole dimension of the second-order solution."""
    graph = ev.graph_pairs(edges, 1)
    _, labels = connected_components(graph.weights.edges.matrix)
    inside = {graph.keys[i] for i in np.flatnonzero(labels == np.bincount(labels).argmax())}
    return [edge for edge in edges if edge[0] in inside]


def graph_data(name: str, folder: Path) -> Data:
    table = read_table(folder / "graphs" / f"{name}.edges.tsv.gz", EDGE_ROLES)
    ends = list(zip(*(keys.tolist() for keys in table.keys.values()), strict=True))
    # A weight counts observations, so it is thinned: a heavy edge is never held out whole.
    weights = table.numbers.get("weight", np.ones(len(ends)))
    units = np.ceil(weights).astype(int)
    held = np.random.default_rng(0).binomial(units, 1 / HELD_OUT_EVERY) / units * weights

    def edges(shares: np.ndarray) -> list[tuple]:
        return [(*ends[i], float(shares[i])) for i in np.flatnonzero(shares)]

    train = ev.graph_pairs(largest_component(edges(weights - held)), GRAPH_WINDOWS[name])
    held_out = ev.graph_pairs(edges(held), 1)

    def task(model: ev.Embedding) -> tuple[float, float]:
        labels = folder / "graphs" / f"{name}.labels.tsv"
        score = evaluate_labels(model, labels, splits=LABEL_SPLITS)
        error = score.details["micro_f1_sd"] / np.sqrt(LABEL_SPLITS - 1)
        return score["micro_f1"], stats.t.ppf(0.975, LABEL_SPLITS - 1) * error

    return Data(train, held_out, "labels, Micro-F1", task)


def second_order_factors(pairs: ev.Pairs, dim: int) -> tuple[np.ndarray, np.ndarray]:
    """The paper's expansion with a bias: correspondence analysis."""
    weights = pairs.weights
    r, c = weights.row_sums[:, None], weights.column_sums[:, None]
    by_row, by_column = (np.where(x > 0, x, np.inf) ** -0.5 for x in (r, c))

    def centred(times, x, before, after, sums):
        x = x * before
        return after * times(x - (sums * x).sum(axis=0) / sums.sum(), THREADS)

    operator = Operator(
        pairs.shape,
        np.dtype(float),
        lambda x: centred(weights.times, x, by_column, by_row, c),
        lambda x: centred(weights.transposed_times, x, by_row, by_column, r),
    )
    words, contexts = svd_factors(operator, dim, SVD_ROUNDS, THREADS)
    return words * by_row * np.sqrt(r.sum()), contexts * by_column * np.sqrt(r.sum())


def spectral_model(like: ev.Embedding, pairs: ev.Pairs, factors: tuple) -> ev.Embedding:
    """The factors with the frequency bias, long rows cut back, and the best scale on the logits.

    As they stand they overshoot so far that their likelihood says nothing of their directions.
    """
    words, contexts = (np.array(x[:, : like.vectors.shape[1]], "f4", order="C") for x in factors)
    for x in (words, contexts):
        lengths = np.linalg.norm(x, axis=1, keepdims=True)
        longest = LONGEST_ROW * lengths.mean()
        x *= longest / np.maximum(lengths, longest)
    sums = pairs.weights.column_sums
    bias = np.log(np.maximum(sums, 1e-30) / sums.sum()).astype("f4")
    rows = slice(None, None, 8)
    pull = (words * pairs.weights.times(contexts, THREADS))[rows].sum(dtype=float)

    def loss(power: float) -> float:
        log_z = blocked_partition(words[rows] * 2 ** float(power), contexts, THREADS, False, bias)[
            0
        ]
        return pairs.weights.row_sums[rows] @ log_z - 2**power * pull

    power = optimize.minimize_scalar(loss, bounds=(-12, 4), options={"xatol": 0.05}).x
    readout = Readout.of(words, replace(like.definition, signs=None), False, THREADS)
    vectors = readout.vectors(words, None, THREADS)
    scaled = contexts * 2 ** float(power)
    return replace(like, vectors=vectors, word_vectors=words, context_vectors=scaled, bias=bias)


def models(pairs: ev.Pairs, dims: list[int], max_iter: int) -> Iterator[dict[str, ev.Embedding]]:
    written = replace(pairs, weights=written_out(pairs.weights, THREADS))
    second_order = second_order_factors(pairs, max(dims))
    pmi = pmi_embedding(written, max(dims), smoothing=PMI_SMOOTHING)
    shared = {"weighting": "none", "max_iter": max_iter, "tol": tuning.TOL}
    for dim in dims:
        softmax = ev.fit(pairs, dim, full=True, **shared)
        sgns = ev.fit(written, dim, method="sgns", penalty=softmax.definition.penalty, **shared)
        spectral = [spectral_model(softmax, pairs, factors) for factors in (second_order, pmi)]
        yield dict(zip(METHODS, [*spectral, sgns, softmax], strict=True))


def mean_angle(a: ev.Embedding, b: ev.Embedding, row_sums: np.ndarray) -> float:
    """The mean principal angle, in degrees, between the spans of two centred, weighted W."""
    spans = [
        np.sqrt(row_sums)[:, None] * (w - np.average(w, axis=0, weights=row_sums))
        for w in (a.word_vectors, b.word_vectors)
    ]
    return float(np.degrees(linalg.subspace_angles(*spans).mean()))


def measure(data: Data, dims: list[int], max_iter: int) -> dict:
    rows = []
    for dim, found in zip(dims, models(data.train, dims, max_iter), strict=True):
        angles = {method: {method: 0.0} for method in METHODS}
        for a, b in combinations(METHODS, 2):
            angle = mean_angle(found[a], found[b], data.train.weights.row_sums)
            angles[a][b] = angles[b][a] = angle
        for method, model in found.items():
            held = evaluate_likelihood(model, data.held_out)
            gain = held["log_likelihood"] - held.details["frequency_log_likelihood"]
            score, margin = data.task(model)
            row = {"dim": dim, "method": method, "gain": gain, "score": score, "margin": margin}
            rows.append(row | {"angles": angles[method]})
    return {"task": data.task_name, "max_iter": max_iter, "rows": rows}


def draw(results: dict, path: Path) -> None:
    figure = new_figure(1 + 2.8 * len(results), 7.5)
    grid = figure.subplots(3, len(results), sharex=True, squeeze=False)
    for (name, result), (top, middle, bottom) in zip(results.items(), grid.T, strict=True):
        for index, method in enumerate(METHODS):
            rows = [row for row in result["rows"] if row["method"] == method]
            dims, gains, scores, margins = (
                [row[field] for row in rows] for field in ("dim", "gain", "score", "margin")
            )
            style = {"color": f"C{index}", "marker": "so^D"[index], "markersize": 4}
            top.plot(dims, gains, label=method, **style)
            middle.errorbar(dims, scores, margins, capsize=2, **style)
            if method != "softmax":
                bottom.plot(dims, [row["angles"]["softmax"] for row in rows], **style)
        top.set(title=name, xscale="log")
        middle.set_ylabel(result["task"])
        bottom.set(xlabel="dimension", ylim=(0, 90))
        bottom.set_xticks(dims, dims)
        bottom.minorticks_off()
    grid[0, 0].set_ylabel("held-out gain, nats a pair")
    grid[2, 0].set_ylabel("degrees from softmax")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    save_figure(figure, path)


def show(name: str, result: dict) -> None:
    rows = [
        [
            row["dim"],
            row["method"],
            f"{row['gain']:.3f}",
            f"{row['score']:.3f} ± {row['margin']:.3f}",
            f"{row['angles']['softmax']:.0f}°",
        ]
        for row in result["rows"]
    ]
    header = ["d", name, "held-out gain", result["task"], "angle to softmax"]
    print(text_table(rows, header), end="\n\n", flush=True)


def main() -> None:
    names = ["corpus", *GRAPH_WINDOWS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True, help="tokenised text")
    parser.add_argument(
        "--data", type=Path, default=PUBLIC_DATA, help="has graphs/, word-similarity/"
    )
    parser.add_argument("--results", type=Path, default=Path("nonlinearity.json"))
    parser.add_argument("--plot", type=Path, default=Path("nonlinearity.png"))
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--dims", nargs="+", type=int, default=[1, 2, 8, 32, 128])
    parser.add_argument("--min-count", type=int, default=50)
    parser.add_argument("--max-iter", type=int, default=20)
    options = parser.parse_args()

    results = json.loads(options.results.read_bytes()) if options.results.exists() else {}
    for name in options.only:
        if name not in results:
            if name == "corpus":
                data = corpus_data(options.corpus, options.data, options.min_count)
            else:
                data = graph_data(name, options.data)
            results[name] = measure(data, options.dims, options.max_iter)
            with atomic_write(options.results) as file:
                file.write(json.dumps(results, indent=1).encode())
        show(name, results[name])
    draw(results, options.plot)


if __name__ == "__main__":
    main()
