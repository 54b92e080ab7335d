"""train, count, vocab, merge and demo."""

import json
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import exactvec as ev
from corpora import write_lines, zipf_lines
from exactvec.cli.commands import train

LINES = zipf_lines(400, words=60)


@pytest.fixture
def run(command_line, tmp_path):
    """Run a command in this process, beside corpus.txt."""
    write_lines(tmp_path / "corpus.txt", LINES)
    return command_line


def test_train_writes_each_output_and_sums_up(run):
    status, summary, progress = run("train text corpus.txt -o a.txt -o a.npz --dim 4")
    assert status == 0
    assert np.array_equal(ev.load("a.txt").vectors, ev.load("a.npz").vectors)
    for fact in ("tokens read", "keys kept", "keys dropped", "objective", "stopped", "time"):
        assert fact in summary
    assert "counting" in progress


def test_quiet_prints_nothing_and_json_prints_only_json(run):
    assert run("train tokens corpus.txt -o a.npz --dim 4 --quiet") == (0, "", "")
    summary = json.loads(run("train tokens corpus.txt -o a.npz --dim 4 --json")[1])
    assert summary["tokens_read"] == sum(map(len, LINES))
    assert summary["objective"] == ev.load("a.npz").report.objective


def test_counting_first_or_in_shards_gives_the_same_files(run, tmp_path):
    write_lines(tmp_path / "a.txt", LINES[:150])
    write_lines(tmp_path / "b.txt", LINES[150:])
    for command in [
        "vocab tokens a.txt b.txt -o v.tsv --min-count 20",
        "count tokens a.txt --vocabulary v.tsv -o a.npz",
        "count tokens b.txt --vocabulary v.tsv -o b.npz",
        "merge a.npz b.npz -o merged.npz",
        "count tokens corpus.txt --min-count 20 -o whole.npz",
        "train pairs merged.npz -o later.bin --dim 4",
        "train tokens corpus.txt --min-count 20 -o direct.bin --dim 4 --threads -1",
    ]:
        assert run(command)[0] == 0
    for first, second in [("merged.npz", "whole.npz"), ("later.bin", "direct.bin")]:
        assert (tmp_path / first).read_bytes() == (tmp_path / second).read_bytes()


def test_standard_input_threads_and_the_hash_seed_change_no_byte(cli, tmp_path):
    text = write_lines(tmp_path / "corpus.txt", LINES).read_text()
    for number, source in [(1, "corpus.txt"), (3, "-")]:
        options = "-o", f"{number}.txt", "--dim", 4, "--threads", number
        environment = {**os.environ, "PYTHONHASHSEED": str(number)}
        cli("train", "text", source, *options, input=text, env=environment)
    assert (tmp_path / "1.txt").read_bytes() == (tmp_path / "3.txt").read_bytes()


def test_more_dimensions_than_keys_give_finite_vectors(run):
    assert run("train tokens corpus.txt -o a.npz --dim 100")[0] == 0
    assert np.isfinite(ev.load("a.npz").vectors).all()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("trian text corpus.txt -o a.txt", "name the command first (demo, train,"),
        ("train corpus.txt -o a.txt", "name the kind first (text, tokens,"),
        ("train -o a.txt text corpus.txt", "name the kind first (text, tokens,"),
        ("train text corpus.txt -o a.txt --epochs 5", "See exactvec train text --help"),
        ("train text corpus.txt -o missing/a.txt", "does not exist"),
        ("train text corpus.txt -o corpus.txt", "also an input"),
        ("train text corpus.txt -o v.txt --vocabulary v.txt", "also an input"),
        ("train text . -o a.txt", "inside the input folder"),
        ("train text corpus.txt -o a.pkl", "suffix"),
        ("train text corpus.txt -o a.txt --threads 0", "threads"),
        ("train text corpus.txt -o a.txt --threads -2", "threads"),
        ("train text corpus.txt -o a.txt --dim 0", "dim"),
        ("train text corpus.txt -o a.txt --negative 5", "no effect"),
        ("train text corpus.txt absent.txt -o a.txt", "absent.txt"),
        ("train tokens corpus.txt -o a.txt --boundary line", "--boundary"),
        ("train pairs corpus.txt -o a.txt --window 3", "--window"),
        ("count text corpus.txt -o a.txt", ".npz"),
        ("vocab text corpus.txt -o corpus.txt", "also an input"),
    ],
)
def test_a_mistake_is_refused_before_any_work(run, tmp_path, command, message):
    (tmp_path / "v.txt").touch()
    status, _, errors = run(command)
    assert status != 0
    assert errors.startswith("error: ") and message in errors
    assert sorted(path.name for path in tmp_path.iterdir()) == ["corpus.txt", "v.txt"]


def test_a_read_only_folder_is_refused_before_any_work(run, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Root may write anywhere.
    assert run("train text corpus.txt -o a.txt")[2] == "error: a.txt: the folder . is read-only\n"


def test_an_empty_vocabulary_leaves_no_output(run, tmp_path):
    assert "--min-count 9999" in run("train text corpus.txt -o a.txt --min-count 9999")[2]
    assert not (tmp_path / "a.txt").exists()


def test_a_key_that_the_format_cannot_hold_is_refused_before_training(run, monkeypatch, tmp_path):
    ev.token_pairs([["New York", "Oslo"]] * 5).save(tmp_path / "pairs.npz")
    monkeypatch.delattr(train, "fit_on")
    errors = run("train pairs pairs.npz -o a.txt")[2]
    assert "New York" in errors and ".npz" in errors


@pytest.mark.parametrize(("room", "message"), [(1000, "--temp-dir"), (30_000, "old.npz")])
def test_a_full_disk_is_a_clear_error_and_keeps_the_old_output(cli, tmp_path, room, message):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    write_lines(tmp_path / "corpus.txt", LINES)
    (tmp_path / "old.npz").write_text("old")
    result = cli(
        "count", "text", "corpus.txt", "-o", "old.npz", fails=True, preexec_fn=fill_the_disk
    )
    assert message in result.stderr
    assert (tmp_path / "old.npz").read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_count_ends_and_leaves_no_file(tmp_path, stop):
    # Counted to the end, this would take minutes.
    (tmp_path / "corpus.txt").write_text("a b c d e f g h " * 200_000)
    command = "count tokens corpus.txt -o out.npz --window 100 --sample 0.001 --temp-dir ."
    with subprocess.Popen(
        [sys.executable, "-m", "exactvec", *command.split()],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            next(line for line in process.stderr if line.startswith("counting"))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.3)
            process.send_signal(stop)
            assert process.wait(60) != 0
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["corpus.txt"]


def test_the_demo_finds_that_months_are_like_years(run):
    status, output, _ = run("demo")
    assert status == 0
    assert "year" in next(line for line in output.splitlines() if line.startswith("month"))


def test_a_fault_of_ours_is_not_shown_as_the_users_mistake(command_line, saved, monkeypatch):
    saved("a b\nb c\n", "edges.txt")
    monkeypatch.setattr(train, "fit_on", lambda *arguments: int("a bug"))
    with pytest.raises(ValueError, match="a bug"):
        command_line("train graph edges.txt -o a.npz")
