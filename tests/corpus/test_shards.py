"""Counting apart, by hand or on workers, gives the bits of counting together."""

import socket
from dataclasses import replace

import numpy as np
import pytest

import exactvec as ev
from corpora import bits, entries, write_lines, zipf_lines
from exactvec.matrices.weights import SparseWeights
from exactvec.support import cluster as cluster_module
from exactvec.text.builders import read_vocabulary
from exactvec.text.corpus.files import cut_into_pieces
from exactvec.text.corpus.merge import merge_pairs
from exactvec.text.corpus.options import CorpusOptions

LINES = zipf_lines(400)


@pytest.fixture
def vocabulary(tmp_path):
    read_vocabulary("tokens", LINES).save(tmp_path / "vocabulary.tsv")
    return tmp_path / "vocabulary.tsv"


def saved(path, pairs):
    pairs.save(path)
    return path


def test_merged_shards_equal_the_whole_even_if_one_is_empty(tmp_path, vocabulary):
    shards = [[], *(LINES[start::20] for start in range(20))]
    paths = [
        saved(tmp_path / f"{number}.npz", ev.token_pairs(shard, vocabulary=vocabulary))
        for number, shard in enumerate(shards)
    ]
    assert bits(merge_pairs(paths)) == bits(ev.token_pairs(LINES))


def test_merge_names_what_differs(tmp_path, vocabulary):
    first = saved(tmp_path / "first.npz", ev.token_pairs(LINES, vocabulary=vocabulary))
    for other, message in [
        (ev.token_pairs(LINES[:200]), "vocabularies differ"),
        (ev.token_pairs(LINES, window=3), "its window is 3, not 5"),
        (ev.matrix_pairs(np.eye(2)), "only text and tokens"),
    ]:
        with pytest.raises(ev.InputError, match=message):
            merge_pairs([first, saved(tmp_path / "other.npz", other)])
    with pytest.raises(ev.InputError, match="named twice"):
        merge_pairs([first, first])


def test_huge_counts_add_exactly_and_never_wrap(tmp_path):
    (tmp_path / "v").write_text(
        '# exactvec vocabulary 1 {"kind": "tokens", "min_count": 1, "max_vocab": null, '
        f'"dropped": 0, "keys": 1}}\na\t{2**34}\n'
    )
    one = ev.token_pairs([["a", "a"]], 1, sample=0, side="left", vocabulary=tmp_path / "v")

    def merged(*multiples):
        paths = [tmp_path / f"{number}.npz" for number in range(len(multiples))]
        for path, multiple in zip(paths, multiples, strict=True):
            rows = one.weights.rows.with_data(one.weights.rows.data * multiple)
            weights = SparseWeights(rows, (1, 1), one.weights.scale)
            replace(one, weights=weights).save(path)
        return entries(merge_pairs(paths))["a", "a"]

    assert merged(2**24, 1) == 2**24 + 1
    assert merged(2**32 + 1, 2**32 - 1) == 2**33
    half = 2**63 // int(one.weights.rows.data[0])
    with pytest.raises(ValueError, match="overflowed"):
        merged(half, half + 1)


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        (lambda lines: lines[1:], {}, "does not begin as"),
        (lambda lines: lines[:-1], {}, "should list"),
        (lambda lines: [*lines[:-1], lines[1]], {}, "should list"),
        (lambda lines: [*lines[:2], "w1\t-3"], {}, "line 3"),
        (lambda lines: lines, {"min_count": 2}, "made with min_count 5, not 2"),
    ],
)
def test_a_vocabulary_that_does_not_fit_is_refused(vocabulary, edit, options, message):
    vocabulary.write_text("\n".join(edit(vocabulary.read_text().splitlines())))
    with pytest.raises(ev.InputError, match=message):
        ev.token_pairs(LINES, vocabulary=vocabulary, **options)


@pytest.mark.parametrize("boundary", ["line", "sentence"])
def test_workers_count_the_same_bits(cluster, tmp_path, boundary):
    large = write_lines(tmp_path / "large.txt", zipf_lines(8000))
    write_lines(tmp_path / "small.txt", LINES)
    assert len(cut_into_pieces(str(large), CorpusOptions("text", boundary=boundary), 2**17)) > 1
    remote = ev.text_pairs(tmp_path, boundary=boundary, client=cluster.scheduler.address)
    assert bits(remote) == bits(ev.text_pairs(tmp_path, boundary=boundary))


def test_bad_input_on_a_worker_is_the_same_error(cluster, cases):
    with pytest.raises(ev.InputError, match="encoding="):
        ev.text_pairs(cases / "text-latin1.txt", client=cluster)
    with pytest.raises(ev.InputError, match="files only"):
        ev.token_pairs(LINES, client=cluster)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch, cases):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(ev.InputError, match=f"cannot reach a dask scheduler at {address}"):
            ev.text_pairs(cases / "text-windows.txt", client=address)
