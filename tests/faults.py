"""Generated inputs whose answer is known, and on which simpler defaults go wrong.

Each function returns pairs, and a function that takes a model of them to a share near 1.
`size` scales the input: the tests take a small one, and bench/suite.py the whole.
"""

from functools import partial

import numpy as np
from scipy import sparse

import exactvec as ev

NEAREST = 4


def nearest(vectors):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = units @ units.T
    np.fill_diagonal(cosines, -np.inf)
    return np.argsort(-cosines, axis=1)[:, :NEAREST]


def purity(vectors, groups):
    """The share of each vector's nearest that are in its own group."""
    return float((groups[nearest(vectors)] == groups[:, None]).mean())


def alternating(size=1.0):
    """Actions and pages take turns, so a token's neighbours are what it is unlike."""
    numbers = np.random.default_rng(0).integers(100, size=(int(20_000 * size), 20))
    lines = np.char.add(["action", "page"] * 10, numbers.astype(str))
    pairs = ev.token_pairs(lines.tolist())
    return pairs, lambda model: purity(model.vectors, np.array([key[0] for key in model]))


def ring(size=1.0):
    """Walks round a hundred equally frequent keys, none of which should be thinned."""
    random, walks = np.random.default_rng(0), int(4000 * size)
    places = random.integers(100, size=(walks, 1)) + random.integers(1, 4, (walks, 1000)).cumsum(1)

    def share(model):
        own = np.array(model.keys, int)
        gaps = abs(own[nearest(model.vectors)] - own[:, None])
        return float((np.minimum(gaps, 100 - gaps) <= NEAREST).mean())

    return ev.token_pairs((places % 100).astype(str).tolist()), share


def few_keys(size=1.0, keys=64):
    """Walks round a ring that needs far fewer than d axes, so that most hold only noise."""
    random, walks = np.random.default_rng(0), int(2000 * size)
    places = random.integers(keys, size=(walks, 1)) + random.integers(1, 3, (walks, 300)).cumsum(1)

    def share(model):
        own = np.array(model.keys, int)
        gaps = abs(own[nearest(model.vectors)[:, :2]] - own[:, None])
        return float((np.minimum(gaps, keys - gaps) <= 2).mean())

    return ev.token_pairs((places % keys).astype(str).tolist()), share


def far_points(size=1.0, strays=1):
    """Ten blobs, and points with a coordinate that stands for "missing"."""
    random, groups = np.random.default_rng(0), np.arange(int(1500 * size)) % 10
    points = random.uniform(-10, 10, (10, 10))[groups] + random.normal(size=(len(groups), 10))
    far = points[:strays] + 999_999 * np.eye(strays, 10)
    pairs = ev.point_pairs(np.vstack([points, far]))
    return pairs, lambda model: purity(model.vectors[: len(groups)], groups)


def community_links(nodes, communities, count, inside, seed=0):
    """Random links. The share `inside` stay in their community: the node mod `communities`."""
    random = np.random.default_rng(seed)
    sources, anywhere = random.integers(nodes, size=(2, count))
    near = anywhere // communities * communities + sources % communities
    return sources, np.where(random.random(count) < inside, near, anywhere)


def heavy_edge(size=1.0, weight=1e6, window=10):
    """Ten communities, and one edge that outweighs all the others together."""
    nodes = int(2000 * size)
    weights = np.r_[weight, np.ones(6 * nodes - 1)]
    links = community_links(nodes, 10, len(weights), 0.7)
    edges = sparse.csr_array((weights, links), (nodes, nodes))
    pairs = ev.graph_pairs(edges + edges.T, window)
    return pairs, lambda model: purity(model.vectors, np.arange(nodes) % 10)


def couples(size=1.0):
    """Each printer is only ever bought with its own ink."""
    kinds = range(int(200 * size))

    def share(model):
        return np.mean([f"ink{k}" in dict(model.most_similar(f"printer{k}")) for k in kinds])

    return ev.basket_pairs([[f"printer{k}", f"ink{k}"] for k in kinds] * 50), share


def flat_matrix(size=1.0):
    """Twenty ones a row and no frequent column: the hardest case for a far field."""
    nodes, groups = int(22_000 * size), max(int(50 * size), 5)
    links = community_links(nodes, groups, 20 * nodes, 0.7)
    pairs = ev.matrix_pairs(sparse.csr_array((np.ones(20 * nodes), links), (nodes, nodes)))
    return pairs, lambda model: purity(model.vectors[:3000], np.arange(nodes)[:3000] % groups)


PLANTED = {
    "alternating": alternating,
    "ring": ring,
    "few-keys-64": few_keys,
    "few-keys-150": partial(few_keys, keys=150),
    "far-point": far_points,
    "light-edge": partial(heavy_edge, weight=1),
    "heavy-edge": heavy_edge,
    "couples": couples,
    "flat-matrix": flat_matrix,
}
