"""The commands on a model, run in this process for speed."""

import json
import os
import shlex
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from exactvec import _core, load, matrix_pairs
from exactvec.cli import main


@pytest.fixture
def run(whole, plain, tmp_path, monkeypatch, capsys):
    """Gives standard output, or with fails=True the error. m.npz and v.txt are there to use."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    whole.save("m.npz")
    plain().save("v.txt")

    def run(line, fails=False):
        with pytest.raises(SystemExit) as exit:
            main(shlex.split(line))
        output = capsys.readouterr()
        assert bool(exit.value.code) == fails, output.err
        return output.err if fails else json.loads(output.out) if "--json" in line else output.out

    return run


def test_similar_answers_each_key_with_the_same_offset(run, plain):
    answers = run("similar v.txt k1 k2 --plus k3 --minus k4 -n 3 --json")
    for key in ("k1", "k2"):
        expected = plain().most_similar([key, "k3"], "k4", topn=3)
        assert [(near["key"], near["similarity"]) for near in answers[key]] == expected
    best, cosine = plain().most_similar("k1")[0]
    assert run("similar v.txt k1 -n 1").split() == ["k1", best, f"{cosine:.3f}"]


def test_similar_shows_intervals_contexts_and_predictions(run, whole):
    best = whole.stable_neighbours("ana")[0]
    assert f"{best.low:.3f} to {best.high:.3f}" in run("similar m.npz ana")
    assert run("similar m.npz ana --json")["ana"][0] == best._asdict()
    assert "milk" in run("similar m.npz tea --side contexts")
    assert run("similar m.npz ana --predict").split()[1] == whole.predict("ana")[0][0]


def test_convert_keeps_the_bits(run, plain):
    run("convert v.txt v.bin")
    assert np.array_equal(load("v.bin").vectors, plain().vectors)
    assert run("convert m.npz p.tsv --side contexts --json")["files"] == ["p.tsv", "p.metadata.tsv"]
    assert Path("p.metadata.tsv").read_text().startswith("tea\n")


def test_info_describes_the_installation_and_each_kind_of_file(run):
    assert run("info --json")["instruction_set"] == _core.instruction_set()
    model = run("info m.npz --json")
    assert (model["holds"], model["zero_vectors"], model["replicates"]) == ("model", 1, 9)
    assert (model["definition"]["penalty"], model["provenance"]["version"]) == (1.5, "0.1.0")
    assert "levelled off" in run("info m.npz")
    assert run("info v.txt --json")["keys"] == 60
    matrix_pairs(np.ones((2, 3))).save("p.npz")
    assert run("info p.npz --json").items() >= {"holds": "pairs", "contexts": 3}.items()


def test_evaluate_shows_coverage_beside_each_score(run):
    Path("s.tsv").write_text("k1\tk2\t1\nk1\tk3\t2\nk4\tk5\t3\nk1\tzz\t4\n")
    Path("a.txt").write_text("k1 k2 k3 k4\nk1 k2 k3 zz\n")
    Path("l.csv").write_text("node,label\n" + "".join(f"k{i},{i % 2}\n" for i in range(60)))
    line = "evaluate v.txt --similarity s.tsv --analogies a.txt --labels l.csv --links s.tsv"
    results = run(f"{line} --splits 2 --json")["results"]
    assert [result["coverage"] for result in results] == [0.75, 0.5, 1, 0.75]
    assert "3 of 4 pairs (75.0%)" in run(line)


def test_evaluate_shows_popularitys_score_under_the_models(run):
    Path("e.csv").write_text("source,target\nana,tea\n")
    (result,) = run("evaluate m.npz --links e.csv --json")["results"]
    _, own, baseline, *_ = run("evaluate m.npz --links e.csv").splitlines()
    assert baseline.split()[:4] == ["by", "popularity", "auc", f"{result['popularity_auc']:.3f},"]
    assert own.index("auc") == baseline.index("auc")


def test_shift_lists_the_keys_that_moved(run, plain):
    replace(plain(), keys=["k1", "k0", *plain().keys[2:]]).save("w.bin")
    moved = run("shift v.txt w.bin --top 2 --json")["moved"]
    assert {move["key"] for move in moved} == {"k0", "k1"}
    assert "60 shared keys" in run("shift v.txt w.bin")


def test_plot_draws_chosen_keys_labels_and_the_curve(run, plain):
    run("plot v.txt k1 k2 --neighbours 2 -o near.svg")
    assert f">{plain().most_similar('k2')[1][0]}<" in Path("near.svg").read_text()
    Path("l.csv").write_text("node,label\nana,red\n7,blue\nidle,red\nzz,red\n")
    run("plot m.npz --labels l.csv -o labels.svg")
    assert ">blue<" in Path("labels.svg").read_text()
    for options in ("", "--convergence"):
        run(f"plot m.npz {options} -o p.png")
        assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("similar m.npz anna", "did you mean 'ana'"),
        ("similar m.npz idle", "left out of the fit"),
        ("similar v.txt k1 --predict", "no contexts"),
        ("similar m.npz ana --predict --plus 7", "--plus' does not apply"),
        ("similar absent.npz ana", "absent.npz: No such file"),
        ("convert v.txt v.txt", "is also an input"),
        ("convert v.txt absent/v.bin", "does not exist"),
        ("convert m.npz m.txt", "'bo b'"),
        ("evaluate v.txt", "at least one of"),
        ("evaluate v.txt --analogies a.txt --seed 0", "--seed' needs --labels"),
        ("plot v.txt -o p.jpg", ".png or .svg"),
        ("plot v.txt k1 -o p.png", "at least two keys"),
        ("plot v.txt --neighbours 3 -o p.png", "needs keys"),
        ("plot m.npz ana --convergence -o p.png", "is for a map"),
        ("shift m.npz v.txt", "no shared key"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    error = run(line, fails=True)
    assert message in error and error.count("\n") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_key_that_the_locale_cannot_show_is_spelled_out(cli, saved):
    saved("tea 1 0\n茶 1 1\n", "v.txt")
    latin = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert "\\u8336" in cli("similar", "v.txt", "tea", env=latin).stdout
