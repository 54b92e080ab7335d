"""What only PyTorch has. test_objective.py and test_fit.py hold it to the core's tests too."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

import exactvec as ev
import reference
from corpora import topic_lines

torch = pytest.importorskip("torch")

from exactvec.objective.device import counts, terms  # noqa: E402
from exactvec.objective.device.device import Device  # noqa: E402

CPU = torch.device("cpu")
on_each_device = pytest.mark.parametrize("device", ["cpu", "cuda"], indirect=True)
pytestmark = pytest.mark.filterwarnings("ignore:flex_attention called without torch.compile")


@pytest.fixture
def topics():
    return ev.token_pairs(topic_lines(1500, words=400), min_count=1)


@on_each_device
@pytest.mark.parametrize("dim", [3, 14, 15, 100])
def test_attention_gives_the_expectations_to_half_precision(random, device, dim):
    w, c = (random.normal(0, dim**-0.25, (n, dim)).astype("f2").astype(float) for n in (150, 270))
    bias, sums = random.normal(-12, 3, 270), random.lognormal(3, 2, 150)
    bias[5], sums[7] = -np.inf, 0
    odds = np.exp(w @ c.T + bias)
    predicted = sums[:, None] * odds / odds.sum(axis=1, keepdims=True)
    sent = (torch.tensor(x, device=device).float() for x in (w, c, bias))
    found = terms.softmax_by_attention(*sent, torch.tensor(sums, device=device))
    log_partition, *others = (x.cpu().numpy() for x in found)
    assert abs(log_partition - np.log(odds.sum(axis=1))).max() < 1e-3
    for x, wanted in zip(others, [predicted @ c, predicted.T @ w, predicted.sum(0)], strict=True):
        assert reference.relative_error(x, wanted) < 3e-3


@on_each_device
@pytest.mark.parametrize("fused", [False, True])
def test_a_device_keeps_every_term_and_ends_where_the_core_does(
    topics, device, small_far_field, tune, monkeypatch, tmp_path, fused
):
    monkeypatch.setattr(Device, "fuses", lambda *arguments: fused)
    tune(LEAST_SAVING=np.inf)
    core, model = ev.fit(topics, 8, full=True), ev.fit(topics, 8, device=device)
    assert model.report.objective == pytest.approx(core.report.objective, rel=1e-4)
    assert (
        abs(model.space.unit @ model.space.unit.T - core.space.unit @ core.space.unit.T).mean()
        < 0.01
    )
    model.save(tmp_path / "model.npz")
    stored = ev.load(tmp_path / "model.npz")
    assert stored.report.solved == f"full softmax, by PyTorch on {device.type}"
    assert stored.provenance["settings"]["device"] == device.type
    assert core.provenance["settings"]["device"] is None


@pytest.mark.parametrize("method", ["softmax", "sgns"])
def test_counts_that_have_no_room_are_streamed(random, monkeypatch, method):
    monkeypatch.setattr(counts, "PIECE_ENTRIES", 300)
    pairs = ev.matrix_pairs(sparse.csr_array(random.poisson(0.5, (60, 90))))
    sent, send = [], counts.StreamedRows._sent
    monkeypatch.setattr(counts.StreamedRows, "_sent", lambda *x: sent.append(1) or send(*x))
    kept = ev.fit(pairs, 4, method=method, device=CPU)
    once = len(sent)
    monkeypatch.setattr(Device, "free_bytes", lambda self: self._reserved)
    streamed = ev.fit(pairs, 4, method=method, device=CPU)
    assert np.array_equal(streamed.vectors, kept.vectors)
    assert len(sent) > 5 * once


def test_a_log_and_a_bootstrap_run_on_a_device(random):
    log = [(f"user{n % 60}", f"item{n % 3}-{random.integers(9)}") for n in range(600)]
    items = ev.fit(ev.interaction_pairs(log), 4, device=CPU).recommend("user1", 1)
    assert items[0][0].startswith("item1")
    pairs = ev.token_pairs(topic_lines(300, words=40), min_count=1, keep_documents=True)
    assert len(ev.fit(pairs, 4, bootstrap=2, device=CPU).replicates) == 2


def test_a_device_without_room_is_refused_before_the_counting(command_line, saved, monkeypatch):
    monkeypatch.setattr(Device, "free_bytes", lambda self: 1000)
    saved("a b c d e\n" * 9)
    status, _, errors = command_line("train tokens input.txt -o model.npz --device cpu:0")
    assert status == 1 and "on cpu:0, which has 1M free" in errors and "counting" not in errors


@pytest.mark.parametrize("name", ["cuda:99", "gpu"])
def test_a_missing_device_is_refused_before_the_reading(command_line, saved, name):
    saved("a b c d e\n" * 9)
    status, _, errors = command_line(f"train tokens input.txt -o model.npz --device {name}")
    assert status == 1 and f"cannot use the device {name}" in errors and "reading" not in errors


def test_a_missing_pytorch_is_named(topics, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ModuleNotFoundError, match="pip install torch"):
        ev.fit(topics, device="cuda")


def test_workers_and_a_device_are_refused_together(topics):
    with pytest.raises(ev.InputError, match="dask workers use the core"):
        ev.fit(topics, device=CPU, client="tcp://127.0.0.1:1")


def test_the_core_never_imports_pytorch():
    program = (
        "import sys, exactvec as ev\n"
        "ev.fit(ev.matrix_pairs([[4, 1], [1, 4]]), 2, device='cpu')\n"
        "assert 'torch' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
