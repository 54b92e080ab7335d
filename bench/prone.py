"""ProNE (Zhang and others, 2019) from nodevectors, with its defaults, for bench/graphs.py.

python bench/prone.py EDGES OUTPUT.npz DIM WINDOW
"""

import sys

import numpy as np
from nodevectors import ProNE
from scipy import sparse

from netmf import read_edges

if __name__ == "__main__":
    edges, output, dim = sys.argv[1:4]
    nodes, adjacency = read_edges(edges)
    vectors = ProNE(int(dim), verbose=False).fit_transform(sparse.csr_matrix(adjacency))
    np.savez(output, IDs=nodes, data=vectors)
