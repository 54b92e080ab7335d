"""Signals at any moment change no byte. Moments are counted in function calls, not in seconds."""

import multiprocessing
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, pairwise
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from corpora import topic_lines, write_lines
from exactvec.cli import main
from exactvec.objective.objective import Objective
from exactvec.solve import checkpoint
from exactvec.text.corpus import corpus, runs, workers

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
# What follows `train`. The files are those of the fixture `inputs`.
JOBS = [
    "text corpus.txt",
    "tokens corpus.txt --method sgns",
    "tokens corpus.txt --bootstrap 2",
    "graph links.tsv",
    "graph links.tsv --features links.tsv --tune",
    "interactions links.tsv",
    "sessions links.tsv",
    "baskets baskets.txt",
    "points numbers.npy",
    "matrix numbers.npy",
    "pairs pairs.npz",
]
OPTIONS = "-o model.npz --dim 4 --max-iter 12 --tol 1e-9 --threads 1 -q"
KILLS = 6
FORKS = multiprocessing.get_context("fork")


@pytest.fixture(autouse=True)
def inputs(run, pairs, small_far_field, monkeypatch):
    """links.tsv is two columns of keys: a graph, a log of users and items, or features."""
    lines = topic_lines(150)
    write_lines(Path("baskets.txt"), lines)
    links = (f"{a}\t{b}\n" for line in lines for a, b in pairwise(line[:4]))
    Path("links.tsv").write_text("".join(links))
    np.save("numbers.npy", np.random.default_rng(0).random((60, 40)))
    pairs.save("pairs.npz")
    monkeypatch.setattr(corpus, "SAVED_TOKENS_A_THREAD", 1000)
    monkeypatch.setattr(runs, "FAN_IN", 3)


def forked(work, stop=None, moment=None):
    """The exit code and the calls made, in a process that gets `stop` at that call."""
    total = FORKS.RawValue("q")

    def child():
        signal.signal(signal.SIGTERM, signal.SIG_DFL)

        def on_call(frame, event, argument):
            if event == "call":
                total.value += 1
                if total.value == moment:
                    os.kill(os.getpid(), stop)

        sys.setprofile(on_call)
        work()

    process = FORKS.Process(target=child)
    process.start()
    process.join()
    return process.exitcode, total.value


class Job:
    """A command, its unbroken result, and how many calls it takes."""

    def __init__(self, run, arguments):
        kind, rest = arguments.split(maxsplit=1)
        assert run(f"train {kind} {OPTIONS} {rest}")[0] == 0
        self.command = f"train {kind} {OPTIONS} {rest} --checkpoint saved"
        self.unbroken, self.calls = self.result(), forked(self.work)[1]
        assert self.result() == self.unbroken

    def work(self):
        main(self.command.split())

    def result(self):
        model = Path("model.npz").read_bytes()
        Path("model.npz").unlink()
        assert not [*Path().glob("saved/*"), *Path().glob(".*")]
        return model


@pytest.mark.parametrize(("seed", "arguments"), list(enumerate(JOBS)), ids=JOBS)
def test_a_job_that_is_killed_at_random_moments_gives_the_same_bytes(
    run, monkeypatch, seed, arguments
):
    monkeypatch.setattr(checkpoint, "SAVING_FRACTION", 1e9)
    job, left_work = Job(run, arguments), 0
    shares = (np.arange(KILLS) + np.random.default_rng(seed).random(KILLS)) / KILLS
    for index, share in enumerate(shares):
        stop = signal.SIGKILL if (index + seed) % 3 else signal.SIGTERM
        forked(job.work, stop, int(share * job.calls))
        left_work += any(Path("saved").glob("*.npz"))
        assert run(job.command)[0] == 0
        assert job.result() == job.unbroken
    assert left_work


@pytest.fixture
def only_sigterm_saves(monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVING_FRACTION", 0)


def codes_until_done(work, calls):
    codes = [forked(work, signal.SIGKILL, int(0.6 * calls))[0] for _ in range(2)]
    assert codes == [-signal.SIGKILL] * 2, "it would end even if SIGTERM saved nothing"
    codes.clear()
    while len(codes) < 10 and 0 not in codes:
        codes.append(forked(work, signal.SIGTERM, int(0.6 * calls))[0])
    return codes


def test_a_command_that_always_gets_sigterm_at_sixty_percent_ends(run, only_sigterm_saves):
    job = Job(run, "tokens corpus.txt --max-iter 60")
    *stopped, last = codes_until_done(job.work, job.calls)
    assert (set(stopped), last) == ({128 + signal.SIGTERM}, 0)
    assert job.result() == job.unbroken


def test_a_fit_that_always_gets_sigterm_at_sixty_percent_ends(
    pairs, only_sigterm_saves, file_bytes
):
    def work():
        ev.fit(pairs, 4, tol=1e-9, threads=1, checkpoint="saved").save("model.npz")

    unbroken = file_bytes(ev.fit(pairs, 4, tol=1e-9))
    *stopped, last = codes_until_done(work, forked(work)[1])
    assert (set(stopped), last) == ({-signal.SIGTERM}, 0)
    assert Path("model.npz").read_bytes() == unbroken


@pytest.fixture
def on_sigterm():
    before = signal.getsignal(signal.SIGTERM)
    yield lambda handler: signal.signal(signal.SIGTERM, handler)
    signal.signal(signal.SIGTERM, before)


def signal_in_evaluations(monkeypatch, wanted):
    """After the gradient has been overwritten. Returns the list of the evaluations' numbers."""
    evaluate, numbers, done = Objective.__call__, count(), []

    def evaluate_and_signal(*arguments):
        value = evaluate(*arguments)
        done.append(next(numbers))
        if wanted(done[-1]):
            signal.raise_signal(signal.SIGTERM)
        return value

    monkeypatch.setattr(Objective, "__call__", evaluate_and_signal)
    return done


@pytest.mark.parametrize(
    "constants", [{}, {"WHOLE_MEMORY_NUMBERS": 0, "STALE_GAIN": 0}], ids=["usual", "redrawn"]
)
def test_sigterm_inside_any_evaluation_saves_at_once(
    pairs, only_sigterm_saves, on_sigterm, monkeypatch, tune, file_bytes, constants
):
    def copy_the_folder(*arguments):
        copies.append({path.name: path.read_bytes() for path in Path("saved").iterdir()})

    tune(**constants)
    options, copies = {"dim": 4, "max_iter": 12, "tol": 1e-9, "checkpoint": "saved"}, []
    unbroken = file_bytes(ev.fit(pairs, **options))
    on_sigterm(copy_the_folder)  # It returns, so the fit carries on.
    with monkeypatch.context() as patch:
        evaluations = signal_in_evaluations(patch, lambda number: True)
        assert file_bytes(ev.fit(pairs, **options)) == unbroken
    assert len(copies) == len(evaluations) > 5
    assert signal.getsignal(signal.SIGTERM) is copy_the_folder
    for files in copies:
        for name, content in files.items():
            Path("saved", name).write_bytes(content)
        with monkeypatch.context() as patch:
            repeated = signal_in_evaluations(patch, lambda number: False)
            assert file_bytes(ev.fit(pairs, **options)) == unbroken
    assert len(repeated) < 4


def test_a_fit_in_another_thread_leaves_signals_alone(pairs):
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(ev.fit, pairs, 2, checkpoint="saved").result().dim == 2


def stop_after_runs(monkeypatch, most):
    """Returns the list of the runs that were added."""
    add, added = runs.RunSum.add, []

    def add_then_stop(*arguments, **options):
        added.append(add(*arguments, **options))
        if len(added) == most:
            raise KeyboardInterrupt

    monkeypatch.setattr(runs.RunSum, "add", add_then_stop)
    return added


@pytest.mark.parametrize("on_workers", [False, True])
def test_counting_resumes_after_its_last_chunk(run, monkeypatch, request, on_workers):
    arguments = "tokens corpus.txt"
    if on_workers:
        monkeypatch.setattr(workers, "MOST_PIECE_BYTES", 3000)
        monkeypatch.setattr(workers, "LEAST_PIECE_BYTES", 3000)
        arguments += f" --scheduler {request.getfixturevalue('cluster').scheduler.address}"
        arguments += " --memory 4G"
    command = f"train {arguments} {OPTIONS} --max-iter 1"
    with monkeypatch.context() as patch:
        whole = stop_after_runs(patch, None)
        run(f"{command} --checkpoint saved")
    run(f"train tokens corpus.txt {OPTIONS} --max-iter 1")
    unbroken = Path("model.npz").read_bytes()
    with monkeypatch.context() as patch:
        stop_after_runs(patch, 4)
        assert run(f"{command} --checkpoint saved")[0] == 130
    assert len(list(Path("saved").glob("*run-*"))) == 2, "three were merged into one"
    rest = stop_after_runs(monkeypatch, None)
    assert run(f"{command} --checkpoint saved")[0] == 0
    assert 0 < len(rest) == len(whole) - 4
    assert Path("model.npz").read_bytes() == unbroken
