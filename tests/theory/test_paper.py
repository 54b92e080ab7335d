import numpy as np
import pytest

import exactvec as ev
from exactvec.theory.paper.experiments import EXPERIMENTS, load_samples, run_experiment
from exactvec.theory.paper.report import reproduce

BY_NAME = {experiment.name: experiment for experiment in EXPERIMENTS}


def run(name, data=None):
    runs = run_experiment(BY_NAME[name], load_samples(BY_NAME[name], data), threads=1)
    assert all(result.converged for result in runs.results)
    assert runs.figure().axes[1].lines
    return runs


def assert_reproduces(runs):
    assert runs.median("rho")["w_u"] >= 0.97
    assert runs.median("rho")["w_hat_u"] >= 0.98
    assert runs.median("iterations")["spectral"] < runs.median("iterations")["random"]


@pytest.mark.parametrize("name", ["gaussians", "circle"])
def test_w_follows_the_eigenvector_on_generated_data(name):
    assert_reproduces(run(name))


@pytest.mark.parametrize("name", ["mnist", "cat", "seismic"])
def test_w_follows_the_eigenvector_on_public_data(name, public_data):
    assert_reproduces(run(name, public_data / "paper"))


def test_on_alice_w_is_word_frequency_unless_p_has_norm_one(public_data):
    by_rows = run("alice-rows", public_data / "paper")
    assert by_rows.median("rho")["w_u"] < 0.1
    w, counts = by_rows.results[0].w, by_rows.samples[0].labels
    on_ridge = np.sign(w) == np.sign(np.median(w))
    assert abs(np.corrcoef(w[on_ridge], np.log(counts[on_ridge]))[0, 1]) > 0.9
    assert run("alice-spectral", public_data / "paper").median("pearson")["w_u"] > 0.5


def test_the_command_writes_the_figures_and_says_what_it_left_out(cli, tmp_path):
    printed = cli("paper", "-o", "new/out", "--threads", 1).stdout
    folder = tmp_path / "new" / "out"
    assert printed == (folder / "table.txt").read_text(encoding="utf-8")
    assert "Not run" in printed
    figures = {path.stem for path in folder.glob("*.png")}
    assert figures == {"gaussians", "circle", "two-by-two", "expansion", "sgns"}


@pytest.mark.parametrize(
    ("name", "message"), [("other.txt", "holds none of"), ("mnist-3-4.npz", "images and digits")]
)
def test_a_wrong_data_folder_is_refused_before_any_output(name, message, tmp_path):
    (tmp_path / name).write_text("not an archive")
    with pytest.raises(ev.InputError, match=message):
        reproduce(tmp_path / "out", tmp_path, 1, None)
    assert not (tmp_path / "out").exists()
