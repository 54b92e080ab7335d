"""Compressed files and archives are read whole, or refused."""

import bz2
import gzip
import io
import lzma
import resource
import tarfile
import zipfile

import pytest
from xopen import xopen

import exactvec as ev
from corpora import bits

TEXT = b"red shoe sale now\n" * 25
ARCHIVES = ["a.zip", "A.ZIP", "a.tar", "a.tar.gz", "a.tgz", "a.tar.bz2", "a.tar.xz", "a.tar.zst"]


def pack(path, files):
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    with (
        xopen(path, "wb", threads=0, format="gz" if path.suffix == ".tgz" else None) as file,
        tarfile.open(fileobj=file, mode="w|") as archive,
    ):
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def tokens_read(source, **options):
    return ev.token_pairs(source, **options).summary["tokens read"]


@pytest.mark.parametrize("module", [bz2, lzma, gzip])
def test_every_stream_is_read_and_a_damaged_one_is_an_error(saved, module):
    stream = module.compress(TEXT)
    assert tokens_read(saved(stream * 4)) == tokens_read(saved((stream + bytes(8)) * 4)) == 400
    for place in (0, len(stream) // 2):
        damaged = bytearray(stream)
        damaged[place] ^= 0xFF
        with pytest.raises(ev.InputError, match="cut short or damaged"):
            tokens_read(saved(stream + damaged + stream * 2))
    with pytest.raises(ev.InputError, match="cut short or damaged"):
        tokens_read(saved(stream + stream[:-5]))


@pytest.mark.parametrize("name", ARCHIVES)
def test_an_archive_is_read_as_a_folder(tmp_path, saved, name):
    files = {"./d/a": TEXT, "d/b.gz": gzip.compress(TEXT), "README": b"read me", "empty.csv": b""}
    path = pack(tmp_path / name, files | {"__MACOSX/d/a": b"\0", "d/.hidden": b"\0"})
    assert tokens_read(path) == 202
    assert bits(ev.token_pairs(path / "d")) == bits(ev.token_pairs(saved(TEXT * 2)))
    assert tokens_read(path / "d/a") == 100
    with pytest.raises(ev.InputError, match=r"has no file c; .* d/a, d/b.gz, README"):
        tokens_read(path / "c")


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_an_archive_stands_for_its_only_file_in_every_reader(tmp_path, cases, name):
    path = tmp_path / name
    binary = (cases / "vectors-packed.bin").read_bytes()
    assert ev.load(pack(path, {"v.bin": binary})).keys == ["tea", "café", "7"]
    assert len(ev.graph_pairs(pack(path, {"edges.csv": b"a,b\nb,c\n"})).keys) == 3
    assert tokens_read(pack(path, {"c.csv": b"text\n" + TEXT}), field="text") == 100
    with pytest.raises(ev.InputError, match=r"c\.csv holds records"):
        tokens_read(path)
    pack(path, {"1d.txt": b"tea 1\n", "2d.txt": b"tea 1 2\n"})
    with pytest.raises(ev.InputError, match=f"holds 2 files; name one as in .*{name}/1d.txt"):
        ev.load(path)
    assert ev.load(path / "2d.txt").dim == 2


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_nothing_is_written_to_a_path_that_an_archive_names(tmp_path, name):
    (tmp_path / "in").mkdir()
    path = pack(tmp_path / "in" / name, {"../up.txt": TEXT, str(tmp_path / "root.txt"): TEXT})
    assert tokens_read(path) == 200
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_a_cut_or_damaged_archive_is_refused(tmp_path, name):
    data = pack(path := tmp_path / name, {"a": TEXT, "b": TEXT}).read_bytes()
    # In a plain .tar, this is where the second header starts.
    place = 1024 if name == "a.tar" else 45
    for damaged in (data[:place], data[:place] + b"\xff" + data[place + 1 :]):
        path.write_bytes(damaged)
        with pytest.raises(ev.InputError, match="cut short or damaged"):
            tokens_read(path)


@pytest.mark.parametrize(
    ("name", "member"), [("a.zip", "v.txt"), ("a.tar.gz", "v.txt"), ("a.zip", "v.txt.gz")]
)
def test_an_archive_that_inflates_too_far_is_refused_in_little_memory(tmp_path, cli, name, member):
    mebibyte = b" " * ((1 << 20) - 1) + b"\n"
    data = gzip.compress(mebibyte) * 4000 if member.endswith(".gz") else mebibyte * 40
    pack(tmp_path / name, {member: data})

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))

    result = cli("info", name, fails=True, preexec_fn=cap)
    assert "inflates past the limit of 200 times its size" in result.stderr
