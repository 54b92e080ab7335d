"""Large generated graphs: does the cost grow linearly, and does every node get a useful vector?

planted     Communities with ten edges a node, 30% of them to anywhere, at a tenth of the size and
            at the full size. A node is recovered if, by cosine, it is nearest to the centre of its
            own community; the centres come from another 10% of the nodes.
grid        A square grid, and a nearest-neighbour graph of random points: no degree stands out.
neighbours  A node's score is the share of its ten nearest vectors that are within three edges of
            it. Every node is scored.

    python bench/planted.py [--cases planted] [--nodes 500000] [--local-nodes 40000]
"""

import math
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import matrix_power
from scipy.spatial import KDTree

import exactvec as ev
from common import EXACTVEC, bench_parser, describe_machine, forecast_of, measure

EDGES_A_NODE, STRAY_FRACTION, LABELLED_FRACTION = 10, 0.3, 0.1
GRAPH_NEIGHBOURS, NEAREST_VECTORS, NEARBY_EDGES = 8, 10, 3
PERCENTILES = (0, 0.1, 1, 10, 50)
BLOCK = 512


def planted_edges(nodes, communities):
    """Node i is in community i mod `communities`."""
    random = np.random.default_rng(0)
    sources = np.repeat(np.arange(nodes, dtype=np.int32), EDGES_A_NODE)
    targets = random.integers(nodes, size=len(sources), dtype=np.int32)
    inside = random.random(len(sources), np.float32) >= STRAY_FRACTION
    targets += inside * (sources % communities - targets % communities)
    targets -= (targets >= nodes) * np.int32(communities)
    return np.column_stack([sources, targets])


def grid_edges(nodes):
    cells = np.arange(math.isqrt(nodes) ** 2).reshape(math.isqrt(nodes), -1)
    return np.vstack([np.column_stack([c[1:].ravel(), c[:-1].ravel()]) for c in (cells, cells.T)])


def neighbour_edges(nodes):
    points = np.random.default_rng(0).random((nodes, 2))
    nearest = KDTree(points).query(points, GRAPH_NEIGHBOURS + 1)[1][:, 1:]
    edges = np.column_stack([np.repeat(np.arange(nodes), GRAPH_NEIGHBOURS), nearest.ravel()])
    return np.unique(np.sort(edges), axis=0)


def embed(edges, folder, options):
    """The whole command's cost, and each node's vector."""
    path, output = folder / "edges.tsv", folder / "model.npz"
    np.savetxt(path, edges, "%d", "\t")
    settings = ["--dim", options.dim, "--threads", options.threads]
    command = [*EXACTVEC, "train", "graph", path, "-o", output, *settings]
    cost = measure(command, options.threads)
    model = ev.load(output)
    report = model.report
    print(f"  {len(model.keys):,} nodes, {len(edges):,} edges: {report.solved}")
    print(f"    {cost.seconds:.1f} s, {cost.peak_gigabytes:.2f} GB, {report.iterations} iterations")
    forecast_of(command, cost)
    return cost, model.vectors[np.argsort(list(map(int, model.keys)))]


def unit(vectors):
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def report_recovery(vectors, communities):
    truth, labelled = np.arange(len(vectors)) % communities, int(LABELLED_FRACTION * len(vectors))
    centres = np.zeros((communities, vectors.shape[1]), vectors.dtype)
    np.add.at(centres, truth[:labelled], unit(vectors[:labelled]))
    right = (vectors[labelled:] @ unit(centres).T).argmax(1) == truth[labelled:]
    by_community = np.bincount(truth[labelled:], right) / np.bincount(truth[labelled:])
    print(f"    recovered {right.mean():.2%}; in the worst community, {by_community.min():.2%}")


def nearby_shares(vectors, edges):
    count, directions = len(vectors), unit(vectors)
    step = sparse.csr_array((np.ones(len(edges), bool), tuple(edges.T)), (count, count))
    step = step + step.T + sparse.eye_array(count, dtype=bool)
    nearby = matrix_power(step, NEARBY_EDGES)
    shares = []
    for start in range(0, count, BLOCK):
        cosines = directions[start : start + BLOCK] @ directions.T
        np.fill_diagonal(cosines[:, start:], -np.inf)
        nearest = np.argpartition(cosines, -NEAREST_VECTORS)[:, -NEAREST_VECTORS:]
        shares.append(
            np.take_along_axis(nearby[start : start + BLOCK].toarray(), nearest, 1).mean(1)
        )
    return np.concatenate(shares)


def report_spread(name, values):
    spread = zip(PERCENTILES, np.percentile(values, PERCENTILES), strict=True)
    listed = ", ".join(f"{share}%: {value:.2f}" for share, value in spread)
    print(f"    {name}: mean {values.mean():.3f}; percentiles {listed}", flush=True)


def run_planted(folder, options):
    seconds = []
    for nodes in (options.nodes // 10, options.nodes):
        cost, vectors = embed(planted_edges(nodes, options.communities), folder, options)
        report_recovery(vectors, options.communities)
        seconds.append(cost.seconds)
    print(f"  ten times the graph took {seconds[1] / seconds[0]:.1f} times as long", flush=True)


def run_local(edges, folder, options):
    _, vectors = embed(edges, folder, options)
    report_spread("score", nearby_shares(vectors, edges))
    report_spread("length", np.linalg.norm(vectors, axis=1))


def main():
    local_graphs = {"grid": grid_edges, "neighbours": neighbour_edges}
    cases = [*local_graphs, "planted"]  # The largest last: our peak memory passes to children.
    parser = bench_parser(__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--nodes", type=int, default=500_000, help="of the larger planted graph")
    parser.add_argument("--communities", type=int, default=100)
    parser.add_argument("--local-nodes", type=int, default=40_000, help="of the other two graphs")
    parser.add_argument("--dim", type=int, default=128)
    options = parser.parse_args()

    print(f"{describe_machine(options.threads)}; d = {options.dim}")
    with tempfile.TemporaryDirectory() as folder:
        for case in options.cases:
            print(case)
            if case == "planted":
                run_planted(Path(folder), options)
            else:
                run_local(local_graphs[case](options.local_nodes), Path(folder), options)


if __name__ == "__main__":
    main()
