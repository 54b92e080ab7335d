"""A plain NetMF (Qiu and others, 2018), the peer of bench/graphs.py.

It takes the SVD of log max(1, vol/T · Σ_{r ≤ T} (D⁻¹A)ʳ D⁻¹). As in that paper, the sum is exact
for T = 1, and comes from the 256 leading eigenpairs of D^−½ A D^−½ for a longer window.

    python bench/netmf.py EDGES OUTPUT.npz DIM WINDOW
"""

import sys

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import eigsh, svds

EIGENPAIRS = 256


def read_edges(path):
    rows = np.loadtxt(path, str)
    nodes, ends = np.unique(rows[:, :2].ravel(), return_inverse=True)
    weights = rows[:, 2].astype(float) if rows.shape[1] > 2 else np.ones(len(rows))
    one_way = sparse.csr_array((weights, (ends[::2], ends[1::2])), (len(nodes),) * 2)
    return nodes, one_way + one_way.T - sparse.diags_array(one_way.diagonal())


def netmf(adjacency, dim, window):
    degrees = adjacency.sum(1)
    shrink = sparse.diags_array(degrees**-0.5)
    normalised = shrink @ adjacency @ shrink
    start = np.random.default_rng(0).normal(size=len(degrees))
    if window == 1:
        walks = (shrink @ normalised @ shrink).toarray()
    else:
        values, vectors = eigsh(normalised, min(EIGENPAIRS, len(start) - 1), which="LA", v0=start)
        filtered = np.mean([values**step for step in range(1, window + 1)], axis=0)
        factor = shrink @ vectors * np.sqrt(np.maximum(filtered, 0))
        walks = factor @ factor.T
    walks *= degrees.sum()
    logs = sparse.csr_array(np.log(np.maximum(walks, 1, out=walks), out=walks))
    left, singular, _ = svds(logs, dim, v0=start, return_singular_vectors="u")
    return left * np.sqrt(singular)


if __name__ == "__main__":
    edges, output, dim, window = sys.argv[1:]
    nodes, adjacency = read_edges(edges)
    np.savez(output, IDs=nodes, data=netmf(adjacency, int(dim), int(window)))
