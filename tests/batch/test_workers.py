"""Fits on real worker processes."""

import os
import pickle
import signal
import socket
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse

import exactvec as ev
from corpora import bits, topic_lines, write_lines
from exactvec import _core
from exactvec.objective import remote

pytestmark = pytest.mark.usefixtures("small_shards")
SETTINGS = {"dim": 5, "max_iter": 4, "tol": 1e-9}


@pytest.fixture
def pairs():
    """Enough keys for five shards."""
    return ev.token_pairs(topic_lines(900, words=450), min_count=1)


def tasks_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


@pytest.mark.parametrize("method", ["softmax", "sgns"])
def test_workers_share_the_fit_and_change_no_byte(pairs, cluster, file_bytes, method):
    before = tasks_done(cluster)
    model = ev.fit(pairs, **SETTINGS, method=method, client=cluster)
    assert file_bytes(model) == file_bytes(ev.fit(pairs, **SETTINGS, method=method))
    assert all(count > before[worker] + 4 for worker, count in tasks_done(cluster).items())


def test_a_graph_gives_the_same_bytes_on_workers(cluster, small_far_field, file_bytes):
    edges = sparse.csr_array(np.random.default_rng(0).random((300, 300)) < 0.05, dtype=float)
    pairs = ev.graph_pairs(edges)
    model = ev.fit(pairs, **SETTINGS, client=cluster)
    assert file_bytes(model) == file_bytes(ev.fit(pairs, **SETTINGS))


def test_three_two_and_one_workers_and_their_deaths_change_no_byte(
    pairs, new_cluster, small_far_field, file_bytes, monkeypatch
):
    local = file_bytes(ev.fit(pairs, **SETTINGS))
    with new_cluster(3) as client:
        victims, send, sent = list(client.run(os.getpid).values()), remote.OnWorkers._send, []
        for nanny in client.cluster.workers.values():  # The dead stay dead.
            monkeypatch.setattr(nanny.process, "on_exit", lambda status: None)

        def send_and_kill(*arguments):
            sent.append(send(*arguments))
            if len(sent) == 19:  # In the middle of an evaluation.
                os.kill(victims.pop(0), signal.SIGKILL)
            return sent[-1]

        for workers in 3, 2, 1:
            assert len(client.nthreads()) == workers
            assert file_bytes(ev.fit(pairs, **SETTINGS, client=client)) == local
            if workers > 1:
                with monkeypatch.context() as patch:
                    patch.setattr(remote.OnWorkers, "_send", send_and_kill)
                    assert file_bytes(ev.fit(pairs, **SETTINGS, client=client)) == local
                sent.clear()


def test_a_worker_with_another_instruction_set_is_refused(pairs, cluster, monkeypatch):
    monkeypatch.setattr(_core, "instruction_set", lambda: "abacus")
    with pytest.raises(ev.InputError, match=r"a worker runs .* abacus.* EXACTVEC_ISA"):
        ev.fit(pairs, 4, client=cluster)


def test_train_counts_and_fits_on_a_scheduler(run, cluster):
    train = "train tokens corpus.txt --dim 4 --max-iter 2"
    assert run(f"{train} -o a.npz --scheduler {cluster.scheduler.address}")[0] == 0
    run(f"{train} -o b.npz")
    assert Path("a.npz").read_bytes() == Path("b.npz").read_bytes()


def test_an_unreachable_scheduler_is_refused_before_any_work(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("exactvec.support.cluster.CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        errors = run(f"train graph absent.tsv -o a.npz --scheduler {address}")[2]
    assert errors.startswith(f"error: cannot reach a dask scheduler at {address}")


@contextmanager
def pausing(client):
    """Yields what pauses one worker, as dask does to one that is short of memory."""
    address = min(client.nthreads())

    def set_status(name, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = type(dask_worker.status)[name]

    try:
        yield lambda: client.run(set_status, "paused", workers=[address])
    finally:
        client.run(set_status, "running", workers=[address])


@pytest.mark.parametrize("submitted", [1, 4])
def test_a_paused_worker_is_passed_over(run, cluster, monkeypatch, submitted):
    monkeypatch.setattr("exactvec.support.cluster.SECONDS_FOR_A_PAUSED_WORKER", 0.3)
    write_lines(Path("corpus.txt"), topic_lines(900, words=450))
    monkeypatch.setattr("exactvec.text.corpus.workers.LEAST_PIECE_BYTES", 1000)

    def work(client):
        return ev.token_pairs("corpus.txt", min_count=1, client=client)

    submit, pairs = cluster.submit, work(None)
    for job in (
        lambda client: bits(work(client)),
        lambda client: ev.fit(pairs, **SETTINGS, client=client).vectors.tobytes(),
    ):
        with pausing(cluster) as pause, monkeypatch.context() as patch:
            calls = count(1)

            def pause_and_submit(*arguments, pause=pause, calls=calls, **options):
                if next(calls) == submitted:
                    pause()
                return submit(*arguments, **options)

            patch.setattr(cluster, "submit", pause_and_submit)
            assert job(cluster) == job(None)
            assert next(calls) > submitted


def test_counting_refuses_a_worker_of_another_version(run, cluster, monkeypatch):
    monkeypatch.setattr("exactvec.text.corpus.workers.__version__", "0.0")
    with pytest.raises(ev.InputError, match=r"a worker runs .* this process exactvec 0\.0"):
        ev.token_pairs("corpus.txt", client=cluster)


def test_a_worker_whose_logarithm_rounds_otherwise_is_refused(pairs, cluster, monkeypatch):
    monkeypatch.setattr(remote, "_libm_digest", lambda: "other")
    with pytest.raises(ev.InputError, match=r"a worker runs .* libm other"):
        ev.fit(pairs, 4, client=cluster)


@pytest.mark.parametrize("deaths", [1, 99])
def test_counting_tries_again_when_a_piece_kills_its_workers(run, cluster, monkeypatch, deaths):
    from distributed import KilledWorker

    def die_or_fetch(client, future, left=iter(range(deaths))):  # noqa: B008
        if next(left, None) is not None:
            raise KilledWorker(future.key, SimpleNamespace(address="there"), 3)
        return future.result()

    monkeypatch.setattr("exactvec.text.corpus.workers.result_of", die_or_fetch)
    status, _, errors = run(
        f"count tokens corpus.txt -o a.npz --scheduler {cluster.scheduler.address}"
    )
    assert (status, "enough memory?" in errors) == ((0, False) if deaths == 1 else (1, True))


def unaligned(value):
    """As dask delivers it: each array lies wherever it fell in the message."""
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[memoryview(b"x" + part.raw())[1:] for part in buffers])


@pytest.mark.parametrize("build", [ev.matrix_pairs, ev.graph_pairs, ev.point_pairs])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_arrays_and_pairs_that_came_through_dask_give_the_same_bytes(build, form, file_bytes):
    values = np.random.default_rng(0).random((40, 40))
    values = values if build is ev.point_pairs else form(values)
    pairs = build(values)
    model = file_bytes(ev.fit(pairs, **SETTINGS))
    assert file_bytes(ev.fit(build(unaligned(values)), **SETTINGS)) == model
    assert file_bytes(ev.fit(unaligned(pairs), **SETTINGS)) == model


def test_a_model_that_came_through_dask_can_be_saved_and_used(pairs, tmp_path):
    model = ev.fit(pairs, **SETTINGS)
    assert np.array_equal(unaligned(model).embed(pairs).vectors, model.embed(pairs).vectors)
    ev.Embedding(model.keys, unaligned(model.vectors)).save(tmp_path / "a.txt")
    assert np.array_equal(ev.load(tmp_path / "a.txt").vectors, model.vectors)


def test_pairs_made_on_a_worker_can_be_fitted(cluster, file_bytes):
    build = partial(ev.token_pairs, topic_lines(300), keep_documents=True)
    fitted = (ev.fit(p, 2, bootstrap=2) for p in (cluster.submit(build).result(), build()))
    assert len(set(map(file_bytes, fitted))) == 1
