import gzip
import tracemalloc

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

from exactvec import Embedding, InputError, load
from exactvec.model.formats import check_format

KEYS = ["tea", "café", "7"]
VECTORS = [[1, -2], [0.5, 0.25], [0, 3]]


@pytest.fixture
def awkward():
    """Keys with odd spaces, and floats of every size, with the one that Python would misread."""
    random = np.random.default_rng(0)
    values = random.integers(0, 1 << 32, 3000, np.uint32).view(np.float32)
    values[:1500] = random.normal(0, 0.3, 1500)
    values[~np.isfinite(values)] = 0
    values[:2] = np.array([0x15AE43FD, 0x80000000], np.uint32).view(np.float32)
    keys = ["a\u00a0b", "c\u2028d", "e\u3000", "\u0085", "#", '"', "x" * 300, "1", "nan", "日本"]
    return Embedding(keys, values.reshape(10, 300))


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.bin", "V.TXT"])
def test_we_and_gensim_read_our_files_to_the_same_bits(awkward, tmp_path, name):
    awkward.save(tmp_path / name)
    ours = load(tmp_path / name)
    theirs = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    assert ours.keys == theirs.index_to_key == awkward.keys
    assert ours.vectors.tobytes() == theirs.vectors.tobytes() == awkward.vectors.tobytes()


@pytest.mark.parametrize(
    ("name", "options"),
    [("g.txt", {}), ("g.bin", {"binary": True}), ("g.emb", {"write_header": False})],
)
def test_we_read_gensims_files(plain, tmp_path, name, options):
    model = plain()
    model.to_gensim().save_word2vec_format(str(tmp_path / name), **options)
    again = load(tmp_path / name)
    assert again.keys == model.keys
    assert again.vectors.tobytes() == model.vectors.tobytes()


def test_a_file_of_many_blocks_reads_back_whole(plain, tmp_path):
    model = plain(700, 400)
    model.save(tmp_path / "v.txt", threads=3)
    assert np.array_equal(load(tmp_path / "v.txt").vectors, model.vectors)


def test_binary_is_read_with_or_without_line_feeds_and_written_with_them(cases, tmp_path):
    newline, packed = load(cases / "vectors-newline.bin"), load(cases / "vectors-packed.bin")
    assert newline.keys == packed.keys == KEYS
    assert newline.vectors.tobytes() == packed.vectors.tobytes()
    assert newline.vectors[1, 1].tobytes() == b"\n \n?"
    packed.save(tmp_path / "v.bin")
    assert (tmp_path / "v.bin").read_bytes() == (cases / "vectors-newline.bin").read_bytes()


@pytest.mark.parametrize("name", ["vectors-glove.txt", "vectors-fasttext.vec"])
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n\n").replace(b" ", b"  "),
        lambda data: data.rstrip(b"\n"),
    ],
)
def test_glove_and_fasttext_files_are_read_however_they_were_saved(cases, tmp_path, name, resave):
    (tmp_path / name).write_bytes(resave((cases / name).read_bytes()))
    model = load(tmp_path / name)
    assert (model.keys, model.vectors.tolist()) == (KEYS, VECTORS)


@pytest.mark.parametrize("name", ["vectors-glove.txt", "vectors-packed.bin"])
def test_compressed_files_are_read_and_cut_ones_refused(cases, tmp_path, name):
    path = tmp_path / f"{name}.gz"
    path.write_bytes(gzip.compress((cases / name).read_bytes()))
    assert np.array_equal(load(path).vectors, load(cases / name).vectors)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cut short"):
        load(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("vectors-ragged.txt", r"ragged.txt, line 3: expected 2 numbers.*found 1"),
        ("vectors-short.txt", r"short.txt, line 1: the header promises 3 vectors.*has 2"),
    ],
)
def test_ragged_and_short_files_name_the_line(cases, name, message):
    with pytest.raises(InputError, match=message):
        load(cases / name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"0 5\n", "holds nothing"),
        (b"1 2\na 1 2\nb 3 4\n", "promises 1 vectors, but the file has 2"),
        (b"a 1 2\nb 3 nan\n", "line 2: a number is NaN"),
        (b"a 1 2\nb 3 1e39\n", "line 2: .* too large"),
        (b"a 1 2\nb 0,5 4\n", "line 2: '0,5' is not a number"),
        (b"a 1 2\nnew 1,5 3 4\n", "line 2: '1,5' is not a number"),
        (b"1 2\na 1 -2", "line 2: .* cut short"),
        (b"a 1 2\nb\n", "line 2: expected 2 numbers"),
        (b"a 1 2\n" + b"\xe9 3 4\n" * 20, "line 2: .* 20 of 21 keys are bad"),
        (b"caf\xe9 1 2\n", "line 1: .* is not UTF-8"),
        (b"1 2\r3 4\r", "line 1: lines end in a carriage return"),
        (b"a,1,2\n", "line 1: .* spaces between them"),
    ],
)
def test_a_bad_text_file_names_the_place_and_the_cause(tmp_path, content, message):
    (tmp_path / "v.txt").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / "v.txt")


def test_a_binary_file_cut_anywhere_or_too_long_is_refused(cases, tmp_path):
    data = (cases / "vectors-packed.bin").read_bytes()
    for damaged in [*(data[:size] for size in range(len(data))), data + b"more"]:
        (tmp_path / "v.bin").write_bytes(damaged)
        with pytest.raises(InputError, match=r"v\.bin(, vector \d: | is not in word2vec)"):
            load(tmp_path / "v.bin")


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
@pytest.mark.parametrize("header", [(10**12, 2), (1, 10**12), (10**8, 2), (10**25, 10**25)])
def test_a_header_cannot_make_us_allocate(tmp_path, cases, name, header):
    load(cases / "vectors-glove.txt")  # So that imports are not counted.
    numbers = b"1.00 2.0" if name == "v.txt" else np.array([1, 2], "<f4").tobytes()
    (tmp_path / name).write_bytes(b"%d %d\ntea %s\n" % (*header, numbers))
    tracemalloc.start()
    with pytest.raises(InputError, match=r"(line|vector) \d"):
        load(tmp_path / name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 20


@given(
    st.lists(st.sampled_from([b"1", b"2", b" ", b"\n", b"\r", b"\t", b"a", b"\xff", b"\0", b"-"])),
    st.sampled_from([b"", b"1 1\n", b"2 2\na 1 2\n"]),
    st.sampled_from(["v.txt", "v.bin"]),
)
def test_any_bytes_give_vectors_or_an_input_error(tmp_path_factory, pieces, start, name):
    path = tmp_path_factory.mktemp("bytes") / name
    path.write_bytes(start + b"".join(pieces))
    try:
        assert np.isfinite(load(path).vectors).all()
    except InputError as error:
        assert name in str(error)


def test_the_projector_gets_numbers_and_keys_in_two_files(tmp_path):
    keys = ["new york", "=1+1", "-", "-5"]
    Embedding(keys, np.array([[1, -2], [0.5, 3], [0, 0], [1, 1]], np.float32)).save(
        tmp_path / "p.tsv"
    )
    assert (tmp_path / "p.tsv").read_text() == "1\t-2\n0.5\t3\n0\t0\n1\t1\n"
    assert (tmp_path / "p.metadata.tsv").read_text() == "new york\n =1+1\n-\n-5\n"


@pytest.mark.parametrize(
    ("name", "key"), [("v.txt", "a b"), ("v.bin", "a\n"), ("v.vec", ""), ("v.tsv", "a\tb")]
)
def test_a_key_that_the_format_cannot_hold_is_refused_and_npz_offered(tmp_path, name, key):
    with pytest.raises(InputError, match=r"save as \.npz") as refusal:
        Embedding(["ok", key], np.eye(2)).save(tmp_path / name)
    assert repr(key) in str(refusal.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["v", "v.csv", "v.npz.gz", "v.tsv.gz", "v.gz"])
def test_an_unknown_suffix_is_refused(name):
    with pytest.raises(InputError, match="the suffix picks the format"):
        check_format(name)


@pytest.mark.parametrize("name", ["v.emb", "v.txt.gz", "v.bin.bz2", "V.VEC.XZ", "v.txt.zst"])
def test_what_is_read_is_also_written_and_always_to_the_same_bytes(awkward, tmp_path, name):
    awkward.save(path := tmp_path / name)
    first = path.read_bytes()
    assert load(path).vectors.tobytes() == awkward.vectors.tobytes()
    assert first.startswith(b"10 300") == (name == "v.emb")
    awkward.save(path)
    assert path.read_bytes() == first


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("v.txt", b"3 2\ntea 1 2\nmilk 3 4\ntea 5 6\n", "line 4: 'tea' is also the key of line 2"),
        ("v.vec", b"3 2\ntea 1 2\n\xe6\x9d\xb1\xe4\xba 5 6\nmilk 3 4\n", "line 3: .* not UTF-8"),
        ("v.txt", b"tea 1 2\n 5 6\nmilk 3 4\n", "line 2: a key should start here"),
        (
            "v.bin",
            b"3 2\ntea %s\n\xe4\xba %s\nmilk %s\n"
            % tuple(row.tobytes() for row in np.array([[1, 2], [5, 6], [3, 4]], "<f4")),
            "vector 2: .* not UTF-8",
        ),
    ],
)
def test_a_row_with_a_bad_key_is_left_out_with_a_warning(saved, name, content, warning):
    with pytest.warns(UserWarning, match=warning):
        model = load(saved(content, name))
    assert (model.keys, model.vectors.tolist()) == (["tea", "milk"], [[1, 2], [3, 4]])


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("1 2\ntea 1 2\n<unk> 3 4\n", "<unk>"),
        ("tea\t1 2\nmilk\t3 4\n", "milk"),
        ("2 2\ntea\t1\t2\ngreen 7\t3\t4\n", "green 7"),
        ("tea 1\t2\nmilk 3\t4", "milk"),
        ("tea 1 2\n. . . 3 4\n", ". . ."),
    ],
)
def test_the_habits_of_published_files_are_read(saved, content, last):
    model = load(saved(content))
    assert (model.keys, model.vectors.tolist()) == (["tea", last], [[1, 2], [3, 4]])


@pytest.mark.parametrize("name", ["v.vec", "v.bin"])
def test_a_limit_loads_the_first_vectors_even_of_a_cut_file(plain, tmp_path, name):
    model = plain(20, 5)
    model.save(path := tmp_path / name)
    assert load(path, limit=99).keys == model.keys
    path.write_bytes(path.read_bytes().replace(b"20 5", b"2000000 5", 1))
    with pytest.raises(InputError, match="pass limit=20"):
        load(path)
    for limit in (20, 3):
        assert np.array_equal(load(path, limit=limit).vectors, model.vectors[:limit])


def test_vectors_as_terms_of_a_query_count_by_their_length_as_in_gensim(plain):
    model = plain(50, 8)
    a, b, c = model.keys[:3]
    positive, negative = [5 * model[a], b], [0.1 * model[c]]
    ours, theirs = (m.most_similar(positive, negative) for m in (model, model.to_gensim()))
    assert dict(ours) == pytest.approx(dict(theirs), abs=1e-5)
