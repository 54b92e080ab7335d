"""Stopping a job and running it again."""

import errno
import fcntl
import multiprocessing
import os
import resource
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from exactvec.cli import main
from exactvec.cli.commands import train
from exactvec.optimize.lbfgs import State
from exactvec.solve import checkpoint
from exactvec.solve.checkpoint import PREFIX, Checkpoint, SolverState, locked_checkpoint

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
SETTINGS = {"dim": 4, "max_iter": 12, "tol": 1e-9}
TRAIN = "train tokens corpus.txt -o a.npz --dim 4 --max-iter 12 --tol 1e-9 --threads 1 -q"
RESUMABLE = f"{TRAIN} --checkpoint saved"


@pytest.fixture
def eager(monkeypatch):
    """Save after every iteration."""
    monkeypatch.setattr(checkpoint, "SAVING_FRACTION", 1e9)


def stop_at(stage, done):
    def progress(now):
        if (now.stage, now.done) == (stage, done):
            raise KeyboardInterrupt

    return progress


def in_a_process(command, prepare=lambda: None):
    """Forked, so that it starts at once and shares this test's patches."""

    def work():
        prepare()
        main(command.split())

    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


@pytest.fixture
def stopped(run, monkeypatch):
    """A run that has saved its counts and no more."""

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(train, "fit_on", interrupt)
        assert run(RESUMABLE)[0] == 130


@pytest.mark.parametrize("method", ["softmax", "sgns"])
@pytest.mark.parametrize("done", [0, 1, 9, 12])
def test_a_fit_resumes_where_it_stopped(
    pairs, eager, small_far_field, file_bytes, tmp_path, method, done
):
    options, seen = {**SETTINGS, "method": method, "checkpoint": tmp_path / "saved"}, []
    with pytest.raises(KeyboardInterrupt):
        ev.fit(pairs, **options, threads=1, progress=stop_at("fitting", done))
    resumed = ev.fit(pairs, **options, threads=3, progress=seen.append)
    assert file_bytes(resumed) == file_bytes(ev.fit(pairs, **SETTINGS, method=method))
    assert seen[0].stage == "resuming"
    assert [now.done for now in seen if now.done] == list(range(done + 1, 13))
    assert not list((tmp_path / "saved").iterdir())


@pytest.mark.parametrize("done", [1, 5, 11])
def test_a_full_softmax_resumes_before_and_after_its_rough_iterations(
    pairs, eager, rough_start, file_bytes, tmp_path, done
):
    with pytest.raises(KeyboardInterrupt):
        ev.fit(pairs, **SETTINGS, checkpoint=tmp_path / "saved", progress=stop_at("fitting", done))
    resumed = ev.fit(pairs, **SETTINGS, checkpoint=tmp_path / "saved")
    assert 1 < resumed.report.rough_iterations < 11
    assert file_bytes(resumed) == file_bytes(ev.fit(pairs, **SETTINGS))


def test_a_bootstrap_resumes_inside_a_replicate(pairs, eager, file_bytes, tmp_path, monkeypatch):
    save = Checkpoint.save

    def save_then_stop(self, name, saved):
        save(self, name, saved)
        if name == "replicate-0" and saved.state.iterations == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_then_stop)
        ev.fit(pairs, 3, bootstrap=2, checkpoint=tmp_path)
    resumed = ev.fit(pairs, 3, bootstrap=2, checkpoint=tmp_path)
    assert file_bytes(resumed) == file_bytes(ev.fit(pairs, 3, bootstrap=2))


def test_a_bootstrap_resumes_after_its_finished_replicates(pairs, file_bytes, tmp_path):
    options, seeds = {"dim": 4, "bootstrap": 4, "checkpoint": tmp_path / "saved"}, []
    with pytest.raises(KeyboardInterrupt):
        ev.fit(pairs, **options, progress=stop_at("bootstrap", 3))
    watched = replace(pairs, recount=lambda seed: seeds.append(seed) or pairs.recount(seed))
    assert file_bytes(ev.fit(watched, **options)) == file_bytes(ev.fit(pairs, 4, bootstrap=4))
    assert len(seeds) == 1


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_fit_and_leaves_its_checkpoint(run, eager, monkeypatch, stop):
    save = Checkpoint.save

    def save_then_signal(self, name, saved):
        save(self, name, saved)
        os.kill(os.getpid(), stop)

    def prepare():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        monkeypatch.setattr(Checkpoint, "save", save_then_signal)

    process = in_a_process(RESUMABLE, prepare)
    process.join()
    assert process.exitcode == 128 + stop
    assert "resuming" in run(RESUMABLE.replace("-q", ""))[2]


def test_saved_counts_are_not_counted_again(run, stopped):
    progress = run(RESUMABLE.replace("-q", "--memory 1G"))[2]
    assert "saved counts" in progress and "counting" not in progress


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--dim 5", "dim was 4 and is now 5"),
        ("--window 2", "window was not given and is now 2"),
        ("--bootstrap 2", "bootstrap was not given"),
    ],
)
def test_other_settings_are_refused_by_name(run, stopped, change, message):
    assert message in run(f"{RESUMABLE} {change}")[2]
    assert run(RESUMABLE)[0] == 0


def test_other_input_is_refused_even_with_the_same_size_and_date(run, stopped):
    corpus = Path("corpus.txt")
    before = corpus.stat()
    corpus.write_text(corpus.read_text().replace("w1 ", "w2 ", 1))
    os.utime(corpus, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "the input's digest was" in run(RESUMABLE)[2]


def test_other_pairs_are_refused(pairs, eager, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        ev.fit(pairs, 4, checkpoint=tmp_path, progress=stop_at("fitting", 1))
    with pytest.raises(ev.InputError, match="the pairs' digest was"):
        ev.fit(pairs.recount([5]), 4, checkpoint=tmp_path)


def test_a_second_job_on_a_folder_in_use_is_refused_and_harms_nothing(run, pairs, eager):
    def start_another(now):
        if (now.stage, now.done) == ("fitting", 2):
            before = set(Path("saved").iterdir())
            refusals.append(run(RESUMABLE)[2])
            assert set(Path("saved").iterdir()) == before

    refusals = []
    ev.fit(pairs, **SETTINGS, checkpoint="saved", progress=start_another)
    assert "another job is using the checkpoint in saved" in refusals[0]
    assert run(RESUMABLE)[0] == 0


def test_where_locks_fail_a_job_still_reads_only_its_own_files(run, monkeypatch, caplog):
    def no_locks(*arguments):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with locked_checkpoint("saved") as first, locked_checkpoint("saved") as second:
        first.save("other", SolverState(State.at(np.zeros(3)), None))
        second.save("fitting", SolverState(State.at(np.ones(3)), None))
        first.save("fitting", SolverState(State.at(np.zeros(3)), None))
    assert Checkpoint("saved").load("fitting").state.point.all()
    assert "cannot be locked" in caplog.text


def test_a_run_that_saved_nothing_does_not_bind_the_folder(run):
    assert run(f"{RESUMABLE} --min-count 99999")[0] == 1
    assert run(RESUMABLE)[0] == 0


def test_a_users_own_files_in_the_folder_are_kept(run):
    for name in "counts.npz", "job.json", ".hidden":
        Path(name).write_text("mine")
    assert run(f"{TRAIN} --checkpoint .")[0] == 0
    names = {path.name for path in Path().iterdir()}
    assert names == {"a.npz", "corpus.txt", "counts.npz", "job.json", ".hidden"}
    assert "would be removed" in run(f"{TRAIN} --checkpoint . -o {PREFIX}a.npz")[2]


def test_a_full_disk_is_a_clear_error_and_the_last_checkpoint_still_works(run, eager):
    def fill_the_disk():  # Room for the counts and a few remembered steps, but not for all.
        resource.setrlimit(resource.RLIMIT_FSIZE, (150_000, 150_000))
        sys.stderr = Path("errors").open("w")  # noqa: SIM115

    process = in_a_process(f"{RESUMABLE} --dim 64", fill_the_disk)
    process.join()
    assert process.exitcode == 1
    assert f"error: {Checkpoint('saved').path('fitting')}: " in Path("errors").read_text()
    assert Checkpoint("saved").load("fitting").state.iterations > 0
    assert run(f"{RESUMABLE} --dim 64")[0] == 0
    resumed = Path("a.npz").read_bytes()
    run(f"{TRAIN} --dim 64")
    assert Path("a.npz").read_bytes() == resumed


def test_a_damaged_checkpoint_is_named(run, stopped):
    counts = Checkpoint("saved").path("counts")
    counts.write_bytes(counts.read_bytes()[:1000])
    assert f"{counts} is cut short" in run(RESUMABLE)[2]


@pytest.mark.parametrize("cost", [0.01, 1, 20])
def test_saving_takes_under_a_twentieth_of_the_time(tmp_path, monkeypatch, cost):
    clock, saves = [0.0], []

    def slow_write(path, *contents):
        path.write_bytes(bytes(8000))
        clock[0] += cost
        saves.append(clock[0])

    monkeypatch.setattr(checkpoint.time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(checkpoint, "write_archive", slow_write)
    folder = Checkpoint(tmp_path)
    for _ in range(200):
        clock[0] += 10
        folder.offer("fitting", SolverState(State.at(np.zeros(1000)), None))
    assert min(200, 0.02 * clock[0] / cost) <= len(saves) <= 0.05 * clock[0] / cost
