"""Logs, graphs and words that fall into known groups: a key's number mod GROUPS."""

import numpy as np

from faults import community_links

GROUPS, ITEMS = 5, 80
STEMS = ["walk", "paint", "jump", "read", "cook", "play", "sing", "work", "dream", "build"]
ENDINGS = ["", "s", "ed", "ing", "er", "ers", "able"]


def group(key):
    return int(key.lstrip("i")) % GROUPS


def tastes(users=300, seed=0):
    """Rows of user and item. Each user has seven items of the user's own group."""
    random = np.random.default_rng(seed)
    return [
        (user, f"i{user % GROUPS + GROUPS * k}")
        for user in range(users)
        for k in random.choice(ITEMS // GROUPS, 7, replace=False)
    ]


def clicks(sessions=300, seed=0):
    """Rows of session and item. Each click is the next item of its group, round a ring."""
    firsts = np.random.default_rng(seed).integers(ITEMS, size=sessions)
    return [
        (s, f"i{(first + GROUPS * k) % ITEMS}") for s, first in enumerate(firsts) for k in range(5)
    ]


def genres(items=ITEMS + GROUPS):
    """The last items are in no log."""
    return {f"i{k}": [f"genre{k % GROUPS}"] for k in range(items)}


def links(nodes=200, count=500, inside=0.9):
    sources, targets = community_links(nodes, GROUPS, count, inside)
    return [(a, b) for a, b in zip(sources.tolist(), targets.tolist(), strict=True) if a != b]


def tags(nodes=200):
    """One that tells a node's group, and one at random."""
    noise = np.random.default_rng(1).integers(9, size=nodes)
    return {node: [f"group{node % GROUPS}", f"noise{noise[node]}"] for node in range(nodes)}


def inflected_lines(lines=600, without=()):
    """The words of a line are forms of one stem."""
    random = np.random.default_rng(0)
    forms = [[stem + end for end in ENDINGS if stem + end not in without] for stem in STEMS]
    return [" ".join(random.choice(forms[line % len(STEMS)], 8)) for line in range(lines)]
