"""Cleora with its own defaults, as a whole command for bench/graphs.py. It has no window.

python bench/cleora.py EDGES OUTPUT.npz DIM WINDOW
"""

import sys
from pathlib import Path

import numpy as np
from pycleora import SparseMatrix, embed

if __name__ == "__main__":
    edges, output, dim = sys.argv[1:4]
    lines = (" ".join(line.split()[:2]) for line in Path(edges).read_text().splitlines())
    graph = SparseMatrix.from_iterator(lines, "complex::reflexive::node")
    np.savez(output, IDs=graph.entity_ids, data=embed(graph, feature_dim=int(dim)))
