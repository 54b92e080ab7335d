"""Input past a limit is refused before it is held, and no header sizes an allocation."""

import gzip
import io
import json
import shutil
import tracemalloc
import zipfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import scipy.io  # noqa: F401 (so that importing it is not counted as memory used)
from scipy import sparse

import exactvec as ev
from exactvec import InputError
from exactvec.matrix.baskets import MAX_BASKET_ITEMS
from exactvec.matrix.checks import MAX_KEYS
from exactvec.matrix.kernel import MAX_DENSE_POINTS
from exactvec.model.word2vec import MAX_ROW_BYTES
from exactvec.pairs import MAX_WINDOW
from exactvec.solve.settings import MAX_DIM, MAX_REPLICATES
from exactvec.support.files import MAX_LINE_CHARACTERS
from exactvec.support.resources import MAX_THREADS
from exactvec.tables.arrays import MAX_ROWS_WITHOUT_ENTRIES
from exactvec.tables.rows import MAX_ROW_CELLS
from exactvec.text.corpus.stream import MAX_TOKEN_CHARACTERS
from exactvec.theory.paper import samples

TESTS = Path(__file__).parent
STORED = TESTS / "stored" / "1"
MEGABYTE = 1 << 20


@contextmanager
def refused_within(megabytes, message):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * MEGABYTE
    finally:
        tracemalloc.stop()


def test_the_manual_states_each_limit():
    page = (TESTS.parent / "docs" / "limits.md").read_text(encoding="utf-8")
    reading = (MAX_TOKEN_CHARACTERS, MAX_LINE_CHARACTERS, MAX_ROW_CELLS, MAX_ROW_BYTES)
    sizes = (MAX_BASKET_ITEMS, MAX_DENSE_POINTS, MAX_KEYS, MAX_ROWS_WITHOUT_ENTRIES)
    settings = (MAX_DIM, MAX_WINDOW, MAX_REPLICATES, MAX_THREADS)
    assert [limit for limit in (*reading, *sizes, *settings) if f"| {limit:,} " not in page] == []


@pytest.mark.parametrize(
    ("read", "name", "top", "limit", "megabytes"),
    [
        (ev.text_pairs, "t.gz", b"", MAX_TOKEN_CHARACTERS, 32),
        (ev.token_pairs, "t.gz", b"a b\n", MAX_TOKEN_CHARACTERS, 32),
        (ev.graph_pairs, "e.gz", b"a,b\nb,", MAX_LINE_CHARACTERS, 256),
        (
            lambda path: ev.text_pairs(path, field="text"),
            "t.jsonl.gz",
            b"",
            MAX_LINE_CHARACTERS,
            256,
        ),
        (ev.load, "v.txt.gz", b"", MAX_ROW_BYTES, 32),
        (ev.load, "v.bin.gz", b"1 2\n", MAX_ROW_BYTES, 32),
    ],
)
def test_a_gigabyte_on_one_line_is_refused_unread(saved, read, name, top, limit, megabytes):
    path = saved(gzip.compress(top) + 1024 * gzip.compress(b"a" * MEGABYTE), name)
    with refused_within(megabytes, f"limit .*{limit:,}"):
        read(path)


def test_a_row_of_too_many_fields_is_refused_before_it_is_cut(saved):
    path = saved("a,b\nb,c\n" * 50 + "ab," * MAX_ROW_CELLS)
    with refused_within(128, f"limit of {MAX_ROW_CELLS:,} fields"):
        ev.graph_pairs(path)


def test_a_dense_matrix_too_large_for_memory_is_refused_before_it_is_converted():
    with refused_within(4, "as float64, needs .* of memory"):
        ev.matrix_pairs(np.broadcast_to(np.uint8(1), (10**7, 10**7)))


def npy(shape, kind="<f8"):
    file = io.BytesIO()
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(file, header)
    return file.getvalue() + bytes(64)


def npz(members, compression=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(f"{name}.npy", content)
    return file.getvalue()


def sparse_npz(form):
    file = io.BytesIO()
    wide = sparse.coo_array(([1.0], ([0], [0])), (1, 10**9))
    sparse.save_npz(file, (wide.T if form == "csc" else wide).asformat(form))
    return file.getvalue()


MARKET = "%%MatrixMarket matrix {} real general\n{}\n1 1 1\n"
CLAIMS = {
    "shape.npy": npy((10**5, 10**4)),
    "no-columns.npy": npy((10**9, 0)),
    "no-bytes.npy": npy((10**5, 10**4), "|S0"),
    "header.npy": b"\x93NUMPY\x02\x00\xff\xff\xff\x7f{",
    "stored.npz": npz({"a": npy((10**5, 10**4))}),
    "compressed.npz": npz({"a": npy((10**5, 10**4))}, zipfile.ZIP_DEFLATED),
    **{f"{form}.npz": sparse_npz(form) for form in ("coo", "csr", "csc", "dia")},
    "entries.mtx": MARKET.format("coordinate", "3 3 1000000000"),
    "shape.mtx": MARKET.format("coordinate", "1000000000 1000000000 1"),
    "dense.mtx": MARKET.format("array", "100000 10000"),
    "overflow.mtx": MARKET.format("array", f"{2**32} {2**32}"),
}


@pytest.mark.parametrize("read", [ev.matrix_pairs, ev.graph_pairs, ev.point_pairs])
@pytest.mark.parametrize("name", CLAIMS)
def test_a_matrix_cannot_claim_more_than_its_file_holds(saved, read, name):
    path = saved(CLAIMS[name], name)
    with refused_within(4, "claims|reading array header"):
        read(path)


def test_the_papers_data_cannot_claim_more_than_its_file_holds(saved):
    path = saved(npz({"images": npy((10**6, 32, 32)), "degrees": npy((8,))}), "cat.npz")
    with refused_within(4, "claims shape"):
        list(samples.cat(path))


def rewrite(source, path, change):
    """Copy one of our archives, after `change` has edited its header."""
    with np.load(source) as archive:
        members = dict(archive)
    header = json.loads(members["header"].tobytes())
    change(header)
    np.savez(path, **members | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})


@pytest.mark.parametrize("claim", [{"shape": [3, 10**9]}, {"window": 10**9}])
def test_a_pairs_header_cannot_size_an_array(tmp_path, claim):
    rewrite(STORED / "walks.npz", tmp_path / "p.npz", lambda top: top["weights"].update(claim))
    with refused_within(16, "damaged: it claims"):
        ev.load_pairs(tmp_path / "p.npz")


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize(("read", "name"), [(ev.load, "model"), (ev.load_pairs, "counts")])
def test_a_member_of_our_own_files_cannot_claim_more(saved, read, name, compression):
    with zipfile.ZipFile(STORED / f"{name}.npz") as archive:
        members = {"header": archive.read("header.npy"), "keys": npy((10**9,))}
    path = saved(npz(members, compression), "claim.npz")
    with refused_within(4, "claims shape|is compressed"):
        read(path)


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("model.npz", "similar model.npz a"),
        ("model.npz", "info model.npz"),
        ("model.npz", "train pairs counts.npz --start model.npz -o out.npz"),
        ("counts.npz", "train pairs counts.npz -o out.npz"),
        ("counts.npz", "info counts.npz"),
        (
            "checkpoint/exactvec-checkpoint-fitting.npz",
            "train pairs counts.npz --dim 2 --checkpoint checkpoint -o out.npz",
        ),
    ],
)
def test_a_file_of_a_newer_version_is_refused_and_kept(tmp_path, command_line, name, command):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    rewrite(STORED / name, tmp_path / name, lambda header: header.update(version=1000))
    newer = (tmp_path / name).read_bytes()
    status, _, errors = command_line(command)
    assert status == 1
    assert f"{name} has format version 1000, from a newer exactvec" in errors
    assert (tmp_path / name).read_bytes() == newer
