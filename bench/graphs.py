"""Node classification on six public graphs: exactvec beside DeepWalk, NetMF, ProNE and Cleora.

Each program runs as a whole command, from the edge file to the vector file. All are scored on the
same splits; times and scores are medians over the repeats. DeepWalk is PecanPy's, and its time
includes Numba's compilation. It and ProNE need their own environment:

    python -m venv pecan && pecan/bin/pip install pecanpy nodevectors 'numpy<2'
    python bench/graphs.py --pecanpy pecan/bin/pecanpy [--graphs ppi] [--repeats 1]
    python bench/graphs.py --features [--nodes 500000]    # as bench/features.py describes
"""

import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np

import exactvec as ev
from common import EXACTVEC, PUBLIC_DATA, bench_parser, describe_machine, measure
from exactvec.model.evaluation import evaluate_labels

# Wikipedia's edges are themselves counts within a window, and the published figures take one step.
WINDOWS = {"blogcatalog": 10, "ppi": 10, "wikipedia": 1, "cora": 10, "citeseer": 10, "dblp": 10}
# NetMF's dense matrix does not fit in memory for these. They have so many labelled nodes that a few
# splits are enough. DeepWalk's walks are half as long, and still take over half an hour.
LARGE, LARGE_SPLITS, LARGE_WALK_LENGTH = ("dblp",), 2, 40
# The share of the nodes that is labelled, where it is not a tenth.
LABELLED = {"cora": 0.5, "citeseer": 0.5}
METHODS = ("exactvec", "deepwalk", "netmf", "prone", "cleora")
WALKS, WALK_LENGTH = 10, 80


def methods_for(graph, wanted):
    return [name for name in METHODS if name in wanted and (name != "netmf" or graph not in LARGE)]


def command_for(method, graph, edges, output, dim, options):
    window = WINDOWS[graph]
    if method in ("deepwalk", "prone") and not options.pecanpy:
        raise SystemExit(f"{method} runs in PecanPy's environment; give --pecanpy")
    if method in ("netmf", "prone", "cleora"):
        python = options.pecanpy.with_name("python") if method == "prone" else sys.executable
        return [python, Path(__file__).with_name(f"{method}.py"), edges, output, dim, window]
    if method == "exactvec":
        settings = f"--dim {dim} --window {window} --threads {options.threads}"
        return [*EXACTVEC, "train", "graph", edges, "-o", output, *settings.split()]
    # PecanPy's quickest modes for p = q = 1.
    weighted = edges.read_text().partition("\n")[0].count("\t") == 2
    mode = "PreCompFirstOrder --weighted" if weighted else "FirstOrderUnweighted"
    length = LARGE_WALK_LENGTH if graph in LARGE else WALK_LENGTH
    settings = (
        f"--mode {mode} --dimensions {dim} --window-size {window} "
        f"--num-walks {WALKS} --walk-length {length} --workers {options.threads}"
    )
    return [options.pecanpy, "--input", edges, "--output", output, *settings.split()]


def read_vectors(method, output):
    if method == "exactvec":
        return ev.load(output)
    with np.load(output) as arrays:
        return ev.Embedding(arrays["IDs"].tolist(), arrays["data"])


def unpacked(graph, data, folder):
    edges = folder / f"{graph}.edg"
    edges.write_bytes(gzip.decompress((data / f"{graph}.edges.tsv.gz").read_bytes()))
    return edges


def scores_of(model, graph, data):
    """Micro-F1 and Macro-F1."""
    [labels] = data.glob(f"{graph}.labels.tsv*")
    splits = {"splits": LARGE_SPLITS} if graph in LARGE else {}
    score = evaluate_labels(model, labels, LABELLED.get(graph, 0.1), **splits)
    return score["micro_f1"], score["macro_f1"]


def run(graph, method, folder, options):
    """The median seconds, Micro-F1 and Macro-F1."""
    edges, output = unpacked(graph, options.data, folder), folder / "vectors.npz"
    results, scored = [], None
    for _ in range(options.repeats):
        command = command_for(method, graph, edges, output, options.dim, options)
        cost, model = measure(command, options.threads), read_vectors(method, output)
        if scored is None or not np.array_equal(model.vectors, scored.vectors):
            scored, scores = model, scores_of(model, graph, options.data)
        results.append((cost.seconds, *(100 * score for score in scores)))
    return np.median(results, axis=0)


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--data", type=Path, default=PUBLIC_DATA / "graphs")
    parser.add_argument("--graphs", nargs="+", choices=WINDOWS, default=list(WINDOWS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--pecanpy", type=Path, help="its executable")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--dim", type=int, default=128)
    parser.add_argument(
        "--features", action="store_true", help="score graphs with features instead"
    )
    parser.add_argument("--nodes", type=int, default=0, help="and first, generate one this large")
    options = parser.parse_args()
    if options.features:
        from features import run as run_features

        print(describe_machine(options.threads))
        with tempfile.TemporaryDirectory() as folder:
            return run_features(Path(folder), options)

    print(f"{describe_machine(options.threads)}; d = {options.dim}; {options.repeats} repeats")
    print(f"{'graph':<13}{'method':<10}{'seconds':>9}{'× ours':>8}{'Micro-F1':>10}{'Macro-F1':>10}")
    with tempfile.TemporaryDirectory() as folder:
        for graph in options.graphs:
            ours = np.nan
            for method in methods_for(graph, options.methods):
                seconds, micro, macro = run(graph, method, Path(folder), options)
                ours = seconds if method == "exactvec" else ours
                figures = f"{seconds:>9.1f}{seconds / ours:>8.1f}{micro:>10.1f}{macro:>10.1f}"
                print(f"{graph:<13}{method:<10}{figures}", flush=True)


if __name__ == "__main__":
    main()
