"""Budgets, forecasts and provenance."""

import json
import re
import shutil
import tracemalloc
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

import exactvec as ev
from corpora import zipf_lines
from exactvec.cli.commands import train as train_command
from exactvec.matrices.weights import Size
from exactvec.objective.counts import weigh
from exactvec.solve import footprint
from exactvec.solve.plan import Plan
from exactvec.solve.settings import Settings
from exactvec.support import digest, resources
from exactvec.text.builders import read_corpus
from exactvec.text.corpus import forecast


@pytest.fixture(scope="module")
def larger():
    return ev.token_pairs(zipf_lines(3000, words=1000), min_count=1)


def test_matrices_past_the_budget_go_to_files_and_change_no_byte(
    larger, small_far_field, file_bytes, tmp_path, monkeypatch
):
    folders, allocate = [], resources.file_backed_array
    monkeypatch.setattr(
        resources, "file_backed_array", lambda *what: folders.append(what[2]) or allocate(*what)
    )
    roomy = file_bytes(ev.fit(larger, 4, max_iter=3, temp_dir=tmp_path))
    assert not folders
    assert file_bytes(ev.fit(larger, 4, max_iter=3, memory="1M", temp_dir=tmp_path)) == roomy
    assert set(folders) == {tmp_path}


def test_too_little_temporary_disk_is_refused(larger, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: SimpleNamespace(free=1000))
    with pytest.raises(ev.InputError, match="`temp_dir`"):
        ev.fit(larger, 4, memory="1M")


@pytest.mark.parametrize("options", [{"dim": 64}, {"dim": 16, "full": True, "dtype": "float64"}])
def test_the_forecast_of_memory_is_near_what_a_fit_allocates(
    larger, small_far_field, tune, options
):
    tune(PIECE_ENTRIES=4096, SURVEYED_ENTRIES=4096)
    options = {"max_iter": 8, "tol": 1e-9, **options}
    plan = Plan.of(Settings(**options), larger.weights.size)
    ev.fit(larger, 2, max_iter=1)  # Imports are not the fit's.
    peaks = []
    for _ in range(3):  # What other threads allocate, such as dask's, is traced too.
        tracemalloc.start()
        ev.fit(larger, **options)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    expected = footprint.least_bytes(plan) + footprint.matrix_bytes(plan)
    assert expected == pytest.approx(min(peaks), rel=0.2)


def test_a_part_of_a_corpus_foretells_its_pairs(monkeypatch):
    monkeypatch.setattr(forecast, "WHOLE_TOKENS", 0)
    monkeypatch.setattr(forecast, "BLOCK_TOKENS", 256)
    corpus = read_corpus("tokens", zipf_lines(8000, words=20_000), min_count=1)
    counted = corpus.pairs().summary["distinct pairs"]
    assert forecast.forecast_counts(corpus).entries == pytest.approx(counted, rel=0.2)


@pytest.mark.parametrize("source", ["tokens corpus.txt", "pairs p.npz", "baskets b.csv"])
def test_a_dry_run_prints_the_cost_and_writes_nothing(run, pairs, source):
    pairs.save("p.npz")
    Path("b.csv").write_text("tea,milk,jam\ntea,lemon\njam,bread,tea,milk\n")
    command = f"train {source} -o a.npz --checkpoint saved --dry-run"
    status, table, _ = run(command)
    assert status == 0
    assert all(fact in table for fact in ("vocabulary", "pairs", "memory", "disk", "time"))
    assert sorted(map(str, Path().iterdir())) == ["b.csv", "corpus.txt", "p.npz"]
    if not source.startswith("baskets"):
        facts = json.loads(run(f"{command} --json")[1])
        assert (facts["vocabulary"], facts["pairs"]) == (60, pairs.summary["distinct pairs"])


def test_a_job_too_large_is_refused_before_counting_and_each_cure_works(run, monkeypatch):
    monkeypatch.setattr(resources, "LEAST_LIMIT", 0)
    monkeypatch.setattr(train_command, "memory_limit", nullcontext)  # This process is far larger.
    train = "train tokens corpus.txt -o a.npz --dim 170 --dtype float64 --memory 2M"
    status, _, errors = run(train)
    assert status == 1 and "counting" not in errors
    assert run(f"{train} --dry-run")[0] == 1
    cures = re.findall(r"--\S+ [\w.]+", errors.split("it would fit with")[1])
    assert [cure.split()[0] for cure in cures] == ["--memory", "--dtype", "--dim", "--max-vocab"]
    assert [run(f"{train} {cure}")[0] for cure in cures] == [0] * 4


@pytest.mark.parametrize("keys", [500, 10_000, 900_000])
@pytest.mark.parametrize("pairs_a_key", [1, 200])
def test_the_check_before_counting_asks_no_more_than_the_fit_will(keys, pairs_a_key):
    before, after = (
        footprint.least_bytes(Plan.of(Settings(), Size(keys, keys, keys, pairs, symmetric=True)))
        for pairs in (0, pairs_a_key * keys)
    )
    assert before <= after


def test_fit_refuses_more_than_the_machine_has(larger, monkeypatch):
    monkeypatch.setattr(footprint, "available_memory", lambda: 1 << 29)
    with pytest.raises(ev.InputError, match=r"needs .* of memory.*dim=\d+"):
        ev.fit(larger, 4096)


def test_a_model_records_its_making_and_info_shows_it(run):
    run("train tokens corpus.txt -o a.npz --dim 4 --window 3")
    made = ev.load("a.npz").provenance
    assert made["version"] == ev.__version__
    assert (made["settings"]["dim"], made["input"]["settings"]["window"]) == (4, 3)
    assert made["input"]["digest"] in run("info a.npz")[1]


@pytest.mark.parametrize("form", [np.array, aslinearoperator])
def test_the_digest_follows_each_weight_and_key_but_not_the_threads(form, monkeypatch):
    monkeypatch.setattr(digest, "PIECE_BYTES", 8)

    def digest_of(last=4.0, keys="ab", threads=1):
        pairs = ev.matrix_pairs(form(np.array([[4, 1], [1, last]])), list(keys))
        return ev.fit(pairs, 1, max_iter=1, threads=threads).provenance["input"]["digest"]

    assert digest_of() == digest_of(threads=3)
    assert len({digest_of(), digest_of(last=5), digest_of(keys="ac")}) == 3


def test_a_graph_with_a_window_of_one_is_planned_as_the_matrix_that_it_is(run, monkeypatch):
    Path("ring.txt").write_text("".join(f"n{at} n{(at + 1) % 50}\n" for at in range(50)))
    plans, make = [], Plan.of
    monkeypatch.setattr(Plan, "of", lambda *a, **k: plans.append(make(*a, **k)) or plans[-1])
    for ending in "--dry-run", "-o a.npz":
        assert run(f"train graph ring.txt --window 1 {ending}")[0] == 0
    dry, fitted = plans
    as_matrix = ev.matrix_pairs(ev.graph_pairs("ring.txt", 1).weights.edges.matrix)
    assert dry == fitted == make(Settings(), as_matrix.weights.size)


def test_more_carried_pairs_than_were_planned_go_to_files_if_the_budget_has_no_room(tune):
    """A matrix of ones has no light pairs, however few the plan carries."""
    ones = ev.matrix_pairs(sparse.random(400, 400, 0.2, random_state=0).ceil()).weights
    tune(FULL_LIMIT=20, PAIRS_IN_ANY_CASE=0, PAIRS_A_KEY=4)
    form = Plan.of(Settings(4), ones.size).form
    roomy, tight = (
        weigh(ones, "none", 1, np.dtype("f"), form, resources.Resources(spare=spare)).observed.rows
        for spare in (1e6, 1e5)
    )
    assert isinstance(tight.data, np.memmap) and not isinstance(roomy.data, np.memmap)
    assert all(map(np.array_equal, roomy, tight))
