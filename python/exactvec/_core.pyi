"""The C++ core. Arrays must be C-contiguous and of the stated type; nothing is converted."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from exactvec.support.csr import Csr
from exactvec.support.types import Array

_Allocate: TypeAlias = Callable[[int, np.dtype[Any]], Array]
# For the words, for the contexts or anchors, and for their bias.
_Gradients: TypeAlias = tuple[Array, Array, Array | None]

BLOCK_ROWS: int

def has_openmp() -> bool: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def use_instruction_set(name: str, /) -> None: ...
def peak_loop(rounds: int, /) -> float: ...

# Linear algebra

def multiply(a: Array, b: Array, threads: int, /) -> Array: ...
def transposed_multiply(a: Array, weights: Array | None, b: Array, threads: int, /) -> Array: ...
def add_multiplied(
    out: Array, weights: Array | None, a: Array, b: Array, threads: int, /
) -> None: ...
def search_lists(
    queries: Array, points: Array, lists: Csr, probes: Array, count: int, threads: int, /
) -> Array: ...
def nearest(
    queries: Array, points: Array, is_zero: Array, excluded: Array, count: int, threads: int, /
) -> tuple[Array, Array]: ...
def top_entries(scores: Array, count: int, /) -> Array: ...
def row_dots(a: Array, b: Array, threads: int, /) -> Array: ...
def scale_rows(x: Array, factors: Array, centre: Array | None, threads: int, /) -> None: ...
def scale_columns(x: Array, factors: Array, out: Array, threads: int, /) -> None: ...
def add_outer(x: Array, left: Array, right: Array, threads: int, /) -> None: ...
def dots(left: Sequence[Array], right: Sequence[Array], threads: int, /) -> Array: ...
def combine(
    factors: Sequence[float], terms: Sequence[Array], out: Array, threads: int, /
) -> None: ...
def symmetric_eigen(matrix: Array, /) -> tuple[Array, Array]: ...
def sparse_product(matrix: Csr, x: Array, threads: int, /) -> Array: ...
def polynomial_product(
    matrix: Csr, coefficients: Sequence[float], x: Array, threads: int, /
) -> Array: ...
def add_transposed_product(out: Array, matrix: Csr, x: Array, threads: int, /) -> None: ...

# Objectives

def softmax(
    words: Array,
    contexts: Array,
    bias: Array | None,
    counts: Csr,
    row_sums: Array,
    log_partition: Array,
    out: _Gradients | None,
    shard_blocks: int,
    threads: int,
    /,
) -> float: ...
def far_softmax(
    words: Array,
    anchors: Array,
    anchor_bias: Array,
    exact: int,
    log_unseen: Csr,
    row_sums: Array,
    log_partition: Array,
    out: _Gradients,
    shard_blocks: int,
    threads: int,
    /,
) -> float: ...
def add_cluster_gradient(
    out: Array,
    contexts: Array,
    clusters: Array,
    masses: Array,
    grad_first: Array,
    grad_second: Array,
    threads: int,
    /,
) -> None: ...
def sgns(
    words: Array,
    contexts: Array,
    counts: Csr,
    negatives: Array,
    noise: Array,
    out: _Gradients,
    shard_blocks: int,
    threads: int,
    /,
) -> float: ...
def highest_logits(words: Array, contexts: Array, bias: Array, threads: int, /) -> Array: ...
def reweigh(
    matrix: Csr,
    columns: int,
    row_scales: Array,
    power: float,
    dtype: np.dtype[Any],
    allocate: _Allocate,
    threads: int,
    /,
) -> Csr: ...
def positive_logs(
    matrix: Csr, row_factors: Array, column_factors: Array, allocate: _Allocate, threads: int, /
) -> Csr: ...
def heavy_entries(
    matrix: Csr,
    own: Array,
    row_floors: Array,
    column_floors: Array,
    allocate: _Allocate,
    threads: int,
    /,
) -> Csr: ...
def transpose(matrix: Csr, columns: int, allocate: _Allocate, threads: int, /) -> Csr: ...

# A far field's exact pairs

def new_pairs(
    found: Array, held: Csr, columns: int, mirrored: bool, allocate: _Allocate, threads: int, /
) -> Csr: ...
def exponentiate_pairs(
    terms: Csr,
    counts: Array | None,
    words: Array,
    contexts: Array,
    masses: Array,
    block_rows: Array,
    block_columns: Array,
    sums: Array,
    threads: int,
    /,
) -> float: ...
def add_pair_gradient(
    out: Array,
    terms: Csr,
    counts: Array | None,
    contexts: Array,
    count_factor: float,
    row_rates: Array,
    column_rates: Array,
    threads: int,
    /,
) -> None: ...
def log_unseen_fractions(
    parts: Sequence[Csr],
    wanted: Array,
    slots: Array,
    fractions: Array,
    allocate: _Allocate,
    threads: int,
    /,
) -> Csr: ...

# Scalar interpolation
def interpolated_partition(
    w: Array, v: Array, threads: int, gradient: bool
) -> tuple[Array, Array | None, Array | None]: ...
def interpolation_nodes(reach: float) -> int: ...

# Counting

class TokenTable:
    def encode(self, block: bytes, threads: int) -> Array: ...
    def tokens(self, ids: Array) -> list[str]: ...
    def text_size(self) -> int: ...
    def __len__(self) -> int: ...

class NgramTrie:
    def __init__(self, codes: Array, scales: Array, /) -> None: ...
    def features(self, words: list[str], allocate: _Allocate, threads: int, /) -> Csr: ...
    def infer(
        self, words: list[str], effects: Array, is_telling: Array, length: float, threads: int, /
    ) -> tuple[Array, int]: ...

class Window:
    def __init__(
        self,
        profile: list[float],
        least_level: int,
        reach: int,
        counts_per_level: float,
        left: bool,
        right: bool,
    ) -> None: ...

class RowSource:
    def size(self) -> int: ...
    def most_entries(self) -> int: ...
    def fill(self, begin: int, indptr: Array, columns: Array, values: Array) -> int: ...

def window_counter(
    ids: Array,
    gains: Array | None,
    first: int,
    last: int,
    survival: Array,
    window: Window,
    threads: int,
) -> RowSource: ...
def matrix_sum(terms: tuple[Csr, ...], size: int, threads: int) -> RowSource: ...

# Recommendation

def count_neighbours(
    indptr: Array,
    indices: Array,
    weights: Array,
    profile: Array,
    column_factors: Array,
    keep: int,
    allocate: _Allocate,
    threads: int,
    /,
) -> Csr: ...
def top_items(
    queries: Array,
    histories: Csr,
    panels: Array,
    offsets: Array,
    size: int,
    counts: Sequence[tuple[Csr, float]],
    softmax_and_own_weights: tuple[float, float],
    exclude_own: bool,
    items: Array,
    scores: Array,
    threads: int,
    /,
) -> None: ...

# Vector files

def decimal_lines(prefixes: list[bytes], rows: Array, separator: str, threads: int) -> list[bytes]:
    """Lines of text, in pieces: each row's prefix, then its numbers in their shortest form."""
