import signal
import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest

from exactvec import Embedding, InputError, load
from exactvec.model.stored import MODEL_FORMAT
from exactvec.storage.archive import Format, pack_json, write_archive

# Saves a large model over a small one, under a limit on file size. Python ignores SIGXFSZ, so the
# write fails as it would on a full disk; a handler turns that moment into another signal.
FAILING_WRITER = """
import os, resource, signal, sys
import numpy as np
from exactvec import Embedding
model = Embedding([str(i) for i in range(999)], np.ones((999, 50), np.float32))
if number := int(sys.argv[2]):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), number))
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
model.save(sys.argv[1])
"""


def test_npz_keeps_every_field_and_equal_models_give_equal_bytes(whole, tmp_path):
    whole.save(tmp_path / "a.npz")
    again = load(tmp_path / "a.npz")
    np.testing.assert_equal(asdict(again), asdict(whole))
    again.save(tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()


def test_numpy_alone_opens_a_model_without_pickle(plain, tmp_path):
    plain().save(tmp_path / "m.npz")
    with np.load(tmp_path / "m.npz", allow_pickle=False) as members:
        assert np.array_equal(members["vectors"], plain().vectors)
    assert load(tmp_path / "m.npz").report is None


def test_the_contexts_can_be_exported(whole, tmp_path):
    whole.save(tmp_path / "c.bin", side="contexts")
    assert load(tmp_path / "c.bin").keys == whole.to_gensim("contexts").index_to_key
    assert np.allclose(load(tmp_path / "c.bin").vectors, whole.context_vectors)
    with pytest.raises(InputError, match="no contexts"):
        load(tmp_path / "c.bin").save(tmp_path / "d.bin", side="contexts")


def test_a_cut_model_is_refused(whole, tmp_path):
    whole.save(path := tmp_path / "m.npz")
    data = path.read_bytes()
    for size in range(0, len(data), 211):
        path.write_bytes(data[:size])
        with pytest.raises(InputError, match=r"m\.npz is cut short or damaged"):
            load(path)


@pytest.mark.parametrize(
    ("format", "vectors", "message"),
    [
        (Format("model", MODEL_FORMAT.version + 1), np.eye(2), "from a newer exactvec"),
        (Format("pairs", 1), np.eye(2), "is a pairs file"),
        (MODEL_FORMAT, np.eye(3), r"m\.npz is .* damaged: .*shape"),
        (MODEL_FORMAT, np.eye(2, dtype=int), r"m\.npz is .* damaged: .*float32"),
    ],
)
def test_an_archive_that_is_no_model_of_ours_is_refused(tmp_path, format, vectors, message):
    arrays = {"keys": pack_json(["a", "b"]), "vectors": vectors}
    write_archive(
        tmp_path / "m.npz", format, {"kind": "vectors", "provenance": {}, "parts": {}}, arrays
    )
    with pytest.raises(InputError, match=message):
        load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("name", "number"),
    [
        *((name, 0) for name in ("m.npz", "m.txt", "m.bin", "m.tsv")),
        ("m.txt", signal.SIGINT),
        ("m.npz", signal.SIGKILL),
    ],
)
def test_a_full_disk_or_a_signal_leaves_the_previous_output_whole(plain, tmp_path, name, number):
    plain().save(tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    arguments = [sys.executable, "-B", "-c", FAILING_WRITER, tmp_path / name, str(int(number))]
    result = subprocess.run(arguments, capture_output=True, text=True)
    assert result.returncode == (-number or 1), result.stderr
    assert number or f"File too large: '{tmp_path / name}'" in result.stderr
    assert {path: path.read_bytes() for path in before} == before
    if number == signal.SIGKILL:  # Its partial file stays until the next save.
        plain().save(tmp_path / name)
    assert set(tmp_path.iterdir()) == set(before)


def test_keys_in_an_array_are_saved_as_a_list_would_be(tmp_path):
    Embedding(np.array(["a", "b"]), np.eye(2)).save(tmp_path / "v.txt")
    assert load(tmp_path / "v.txt").keys == ["a", "b"]


@pytest.mark.parametrize(
    ("keys", "value", "name", "message"),
    [
        ([1, 2], 1.0, "v.npz", "keys are text"),
        (["a", "a"], 1.0, "v.txt", "each key once"),
        (["a", "b"], np.nan, "v.bin", "finite"),
    ],
)
def test_no_file_is_written_that_could_not_be_read(tmp_path, keys, value, name, message):
    with pytest.raises(InputError, match=message):
        Embedding(keys, np.full((2, 2), value)).save(tmp_path / name)
    assert not list(tmp_path.iterdir())
