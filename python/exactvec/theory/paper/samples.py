"""The inputs of the paper's six experiments. Each function yields one sample for each run."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import signal, sparse

from exactvec.matrix.points import point_pairs
from exactvec.support.errors import InputError
from exactvec.support.files import open_text
from exactvec.support.types import Array
from exactvec.tables.arrays import checked_members, naming_damage

SEEDS = range(10)
CAT_POSES = 21
SONOGRAM_WINDOW = 24
ALICE_WORDS = 1000
ALICE_WINDOW = 5


@dataclass(frozen=True)
class Sample:
    """P, and for its figure the points, images or words behind it and a number for each."""

    P: Any
    items: Array
    labels: Array


def gaussians() -> Iterator[Sample]:
    cluster = np.repeat([0, 1], 100)
    for seed in SEEDS:
        points = np.random.default_rng(seed).standard_normal((200, 10)) + 2 * cluster[:, None]
        yield _of_kernel(points, cluster)


def noisy_circle() -> Iterator[Sample]:
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        angles = np.sort(random.uniform(0, 2 * np.pi, 200))
        circle = np.column_stack([np.cos(angles), np.sin(angles)])
        yield _of_kernel(random.normal(circle, np.sqrt(0.1)), angles)


def mnist(path: Path) -> Iterator[Sample]:
    images, digits = _arrays(path, "images", "digits")
    pools = [np.flatnonzero(digits == digit) for digit in (3, 4)]
    if min(map(len, pools)) < 150:
        raise InputError(f"{path} must hold at least 150 images each of 3 and of 4")
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        chosen = np.concatenate([random.choice(pool, 150, replace=False) for pool in pools])
        yield _of_kernel(images[chosen], digits[chosen])


def cat(path: Path) -> Iterator[Sample]:
    images, degrees = _arrays(path, "images", "degrees")
    turn = np.argsort(degrees)
    for first in range(len(turn)):
        poses = np.roll(turn, -first)[:CAT_POSES]
        yield _of_kernel(images[poses], degrees[poses])


def seismic(path: Path) -> Iterator[Sample]:
    traces, events = _arrays(path, "traces", "events", dimensions=2)
    if len(traces) < 4 or traces.shape[1] < SONOGRAM_WINDOW:
        raise InputError(f"{path} must hold at least 4 traces of {SONOGRAM_WINDOW} samples")
    # On 2,048 samples this gives the paper's 13 frequency bins by 89 time bins.
    _, _, power = signal.spectrogram(traces.astype(np.float64), nperseg=SONOGRAM_WINDOW, noverlap=1)
    yield _of_kernel(np.log(power + 1e-6 * power.mean()), events)


def alice(path: Path) -> Iterator[Sample]:
    """Unweighted counts within sentences, so not those of `text_pairs`, whose window tapers."""
    with open_text(path) as file:
        pieces = re.split(r"[.!?]", file.read().lower())
    sentences = [re.findall(r"[a-z]+(?:['’][a-z]+)?", piece) for piece in pieces]
    counts = Counter(word for sentence in sentences for word in sentence)
    index = {word: i for i, (word, _) in enumerate(counts.most_common(ALICE_WORDS))}
    pairs = [
        (index[word], index[other])
        for sentence in sentences
        for distance in range(1, ALICE_WINDOW + 1)
        for word, other in zip(sentence, sentence[distance:], strict=False)
        if word in index and other in index
    ]
    if not pairs:
        raise InputError(f"{path} holds no sentences")
    after = sparse.coo_array((np.ones(len(pairs)), np.transpose(pairs)), (len(index),) * 2)
    yield Sample(after + after.T, np.array(list(index)), np.array([counts[w] for w in index]))


def _of_kernel(items: Array, labels: Array) -> Sample:
    return Sample(point_pairs(items.reshape(len(items), -1).astype(np.float64)), items, labels)


def _arrays(path: Path, data: str, labels: str, dimensions: int = 3) -> tuple[Array, Array]:
    """Numbers, with a label for each item. An image has two dimensions, and a trace one."""
    with naming_damage(path, f"an .npz of {data} and {labels}"):
        checked_members(path)
        with np.load(path) as archive:
            items, marks = archive[data], archive[labels]
    if items.ndim != dimensions or items.shape[:1] != marks.shape or not items.size:
        raise InputError(
            f"{path}: {data} must have {dimensions} dimensions and match its {labels}; "
            f"their shapes are {items.shape} and {marks.shape}"
        )
    if items.dtype.kind not in "biuf" or not np.isfinite(items).all():
        raise InputError(f"{path}: {data} must be finite numbers")
    return items, marks
