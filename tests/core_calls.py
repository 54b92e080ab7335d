"""A sound call of each function of the core that takes arrays. tests/native damages them.

To cover a new function, add its arguments to `sound_calls`.
"""

import numpy as np

from exactvec import _core
from exactvec.support.csr import Csr

WORDS, CONTEXTS, DIM, EXACT, CLUSTERS, THREADS = 5, 11, 3, 4, 2, 2
ANCHORS = EXACT + CLUSTERS + DIM
# Functions that take no array, and methods of the objects that the drivers below use.
WITHOUT_A_CALL = {
    "has_openmp",
    "instruction_set",
    "instruction_sets",
    "use_instruction_set",
    "peak_loop",
    "TokenTable.text_size",
    "RowSource.size",
    "RowSource.most_entries",
}


def sound_calls(real):
    """The arguments of each function, in new arrays. `real` is float32 or float64."""
    random = np.random.default_rng(0)

    def dense(*shape, dtype=real):
        return random.uniform(0.1, 1, shape).astype(dtype)

    def doubles(size):
        return dense(size, dtype=np.float64)

    def sparse(columns, dtype=real):
        indices = np.int32([0, columns - 1] * WORDS)
        return Csr(np.arange(WORDS + 1) * 2, indices, np.full(len(indices), 2, dtype))

    def gradients(rows, bias=True):
        return dense(WORDS, DIM), dense(rows, DIM), dense(rows) if bias else None

    words, contexts, bias = dense(WORDS, DIM), dense(CONTEXTS, DIM), dense(CONTEXTS)
    anchors, counts, sums = dense(ANCHORS, DIM), sparse(CONTEXTS), doubles(WORDS)
    slots = np.arange(CONTEXTS, dtype=np.int32) % (EXACT + CLUSTERS)
    own = np.int32([0, 1, -1, 3, 4])
    indices = np.int32([[0, 4], [1, -1], [2, 0], [3, 1], [4, 2]])
    some_rows, some_columns = np.arange(WORDS) < 3, np.arange(CONTEXTS) < 3
    ids = np.int32([0, 1, 2, -1, 4, 3, 0])
    # fmt: off
    return {
        "multiply": (words, dense(DIM, 7), THREADS),
        "transposed_multiply": (words, sums, dense(WORDS, 7), THREADS),
        "add_multiplied": (dense(WORDS, 7), sums, words, dense(DIM, 7), THREADS),
        "search_lists": (words, contexts, counts, indices.copy(), 2, THREADS),
        "row_dots": (words, dense(WORDS, DIM), THREADS),
        "scale_rows": (words, sums, dense(DIM), THREADS),
        "dots": ([dense(9), dense(9)], [dense(9)], THREADS),
        "combine": ([1.0, 2.0], [dense(9), dense(9)], dense(9), THREADS),
        "symmetric_eigen": (np.eye(DIM) + 1,),
        "sparse_product": (counts, contexts, THREADS),
        "polynomial_product": (sparse(WORDS), [0.5, 1.0, 2.0], words, THREADS),
        "add_transposed_product": (dense(CONTEXTS, DIM), counts, words, THREADS),
        "softmax": (
            words, contexts, bias, counts, sums, doubles(WORDS), gradients(CONTEXTS), 1, THREADS),
        "far_softmax": (
            words, anchors, dense(ANCHORS), EXACT, sparse(EXACT + CLUSTERS), sums, doubles(WORDS),
            gradients(ANCHORS), 1, THREADS),
        "add_cluster_gradient": (
            dense(CONTEXTS, DIM), contexts, slots, doubles(CONTEXTS), dense(EXACT + CLUSTERS, DIM),
            dense(DIM, DIM), THREADS),
        "sgns": (
            words, contexts, counts, sums, dense(CONTEXTS), gradients(CONTEXTS, False), 1, THREADS),
        "highest_logits": (words, contexts, bias, THREADS),
        "reweigh": (
            sparse(CONTEXTS, np.uint64), CONTEXTS, sums, 0.5, np.dtype(real), np.empty, THREADS),
        "positive_logs": (counts, sums, doubles(CONTEXTS) * 99, np.empty, THREADS),
        "add_outer": (words, sums, dense(DIM), THREADS),
        "scale_columns": (words, dense(DIM), dense(WORDS, DIM), THREADS),
        "heavy_entries": (counts, own, sums, doubles(CONTEXTS), np.empty, THREADS),
        "transpose": (counts, CONTEXTS, np.empty, THREADS),
        "new_pairs": (indices, counts, CONTEXTS, False, np.empty, THREADS),
        "exponentiate_pairs": (
            counts, dense(2 * WORDS), words, contexts, doubles(CONTEXTS), some_rows, some_columns,
            doubles(WORDS), THREADS),
        "add_pair_gradient": (
            words, counts, dense(2 * WORDS), contexts, 2.0, dense(WORDS, 2, dtype="d"),
            dense(CONTEXTS, 2, dtype="d"), THREADS),
        "log_unseen_fractions": (
            [counts, sparse(CONTEXTS)], some_rows, slots, doubles(CONTEXTS), np.empty, THREADS),
        "top_entries": (sums, 2),
        "nearest": (words, contexts, some_columns, indices.copy(), 2, THREADS),
        "NgramTrie": (np.array([97, 98, 1 << 21 | 98]), dense(3, dtype="f")),
        "NgramTrie.features": (["ab", "b"], np.empty, THREADS),
        "NgramTrie.infer": (["ab", "b"], dense(4, DIM, dtype="f"), np.ones(3, bool), 2.0, THREADS),
        "interpolated_partition": (doubles(WORDS) - 0.5, doubles(CONTEXTS), THREADS, True),
        "interpolation_nodes": (30.0,),
        "decimal_lines": ([b"key "] * WORDS, words, " ", THREADS),
        "TokenTable.encode": (b"tea\xffmilk\xfe", THREADS),
        "TokenTable.tokens": (np.arange(2),),
        "Window": ([2.0, 1.0], 1, 2, 8.0, True, True),
        "window_counter": (
            ids, dense(len(ids), dtype=np.float32), 0, len(ids), sums, _window(), THREADS),
        "matrix_sum": ((sparse(WORDS, np.uint64), sparse(WORDS, np.uint64)), WORDS, THREADS),
        "RowSource.fill": (0, *_room(_counter())),
        "count_neighbours": (
            *counts[:2], sums, doubles(3), doubles(CONTEXTS), 2, np.empty, THREADS),
        "top_items": (
            words.astype("f"), sparse(WORDS, "f"), dense(DIM, _core.BLOCK_ROWS, dtype="f"),
            dense(_core.BLOCK_ROWS, dtype="f"), WORDS, [(tuple(sparse(WORDS, "f")), 0.5)],
            (0.3, 0.2), False, np.zeros((WORDS, 2), "i4"), np.zeros((WORDS, 2), "f"), THREADS),
    }
    # fmt: on


def function(name, real):
    """The function of this name or, where work is put off or needs an object, a driver for it."""
    drivers = {
        "TokenTable.encode": _table().encode,
        "TokenTable.tokens": _table().tokens,
        "Window": lambda *arguments: _fill(_counter(_core.Window(*arguments))),
        "window_counter": lambda *arguments: _fill(_core.window_counter(*arguments)),
        "matrix_sum": lambda *arguments: _fill(_core.matrix_sum(*arguments)),
        "RowSource.fill": _counter().fill,
        "NgramTrie": lambda *arguments: _core.NgramTrie(*arguments).features(["ab"], np.empty, 1),
        "NgramTrie.features": _trie().features,
        "NgramTrie.infer": _trie().infer,
    }
    return drivers.get(name) or getattr(_core, name)


def _trie():
    return _core.NgramTrie(np.array([97, 98, 1 << 21 | 98]), np.ones(3, "f"))


def _table():
    table = _core.TokenTable()
    table.encode(b"tea\xffsugar", 1)
    return table


def _window():
    return _core.Window([2.0, 1.0], 1, 2, 8.0, left=True, right=True)


def _counter(window=None):
    ids = np.int32([0, 1, 2, 1, 0])
    return _core.window_counter(ids, None, 0, 5, np.full(3, 0.5), window or _window(), THREADS)


def _room(source):
    size = source.most_entries()
    return np.zeros(source.size() + 1, np.int64), np.zeros(size, "i4"), np.zeros(size, "u8")


def _fill(source):
    return source.fill(0, *_room(source))
