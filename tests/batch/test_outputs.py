"""Writing the results without losing or exposing anything."""

import stat
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from exactvec.cli.commands import train
from exactvec.support.output import atomic_write

TRAIN = "train tokens corpus.txt --dim 2 --max-iter 1 -q"


@pytest.mark.parametrize("command", ["train tokens", "vocab tokens"])
def test_the_file_behind_standard_input_is_not_replaced(cli, saved, command):
    corpus = saved("a b c\n" * 9, "in.txt")
    with corpus.open() as file:
        result = cli(*command.split(), "-", "-o", "in.txt", stdin=file, fails=True)
    assert "also an input" in result.stderr
    assert corpus.read_text() == "a b c\n" * 9


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_a_file_being_replaced_is_never_more_open_than_it_was(saved, mode):
    path = saved("old")
    path.chmod(mode)
    with atomic_write(path) as file:
        assert not stat.S_IMODE(Path(file.name).stat().st_mode) & ~mode
    assert stat.S_IMODE(path.stat().st_mode) == mode


@pytest.mark.parametrize("name", ["词" * 80 + ".txt", "a" * 100 + ".tsv", "a" * 251 + ".npz"])
def test_a_long_name_that_is_legal_is_written(run, name):
    assert run(f"{TRAIN} -o {name}")[0] == 0
    assert Path(name).stat().st_size and not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["词" * 90 + ".txt", "a" * 250 + ".tsv"])
def test_a_name_that_is_too_long_is_refused_before_any_work(run, name):
    assert "the name is too long" in run(f"train tokens absent.txt -o {name}")[2]


def test_an_output_that_fails_does_not_lose_the_others(run, monkeypatch):
    fit_on = train.fit_on
    Path("gone").mkdir()
    monkeypatch.setattr(train, "fit_on", lambda *given: Path("gone").rmdir() or fit_on(*given))
    status, _, errors = run(f"{TRAIN} -o gone/a.txt -o b.npz")
    assert status == 1 and "gone does not exist; wrote b.npz" in errors
    assert ev.load("b.npz").dim == 2


@pytest.mark.parametrize("key", ["\ufeff", " \ufeff\u3000"])
def test_a_key_that_the_projector_would_skip_is_refused(tmp_path, key):
    with pytest.raises(ev.InputError, match="cannot hold"):
        ev.Embedding([key, "b"], np.eye(2, dtype=np.float32)).save(tmp_path / "a.tsv")
