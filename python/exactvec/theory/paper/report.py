"""Running everything into a folder: the figures, and the table of the paper's numbers and ours."""

from pathlib import Path

from exactvec.support.display import text_table
from exactvec.support.errors import InputError
from exactvec.support.figures import check_figure_path, save_figure
from exactvec.support.output import atomic_write, check_output
from exactvec.support.progress import ProgressOption, stage
from exactvec.theory.paper.examples import EXAMPLES
from exactvec.theory.paper.experiments import EXPERIMENTS, Runs, load_samples, run_experiment
from exactvec.theory.result import shown

TABLE_FILE = "table.txt"
PAIRS = ("w_u", "w_hat_u")
# The paper rounds to two decimals, and ours are medians over other random draws.
AGREEMENT = 0.01
HEADER = ["experiment", "runs", "paper's ρ", "our ρ", "our Pearson", "iterations", "Theorem 2.3"]
KEY = (
    "Correlations are of (w, u) / (ŵ, u), and iterations from the spectral / random start.\n"
    "Each is a median over the runs."
)


def reproduce(output: Path, data: Path | None, threads: int, progress: ProgressOption) -> str:
    """Write a figure for each experiment, and the table, which is also returned."""
    check_figure_path("figure.png")
    inputs = [(experiment, load_samples(experiment, data)) for experiment in EXPERIMENTS]
    missing = list(dict.fromkeys(str(e.file) for e, samples in inputs if not samples))
    if data is not None and not any(e.file and samples for e, samples in inputs):
        raise InputError(f"{data} holds none of {', '.join(missing)}")
    output.mkdir(parents=True, exist_ok=True)
    check_output(output / TABLE_FILE)

    present = [(experiment, samples) for experiment, samples in inputs if samples]
    all_runs, findings = [], []
    with stage(progress, "reproducing", len(present) + len(EXAMPLES), "figures") as done:
        for experiment, samples in present:
            all_runs.append(run_experiment(experiment, samples, threads))
            save_figure(all_runs[-1].figure(), output / f"{experiment.name}.png")
            done.advance()
        for example in (make() for make in EXAMPLES):
            findings += example.findings
            save_figure(example.figure, output / f"{example.name}.png")
            done.advance()

    notes = [f"{runs.experiment.title}: {note}" for runs in all_runs if (note := _note(runs))]
    if missing:
        notes.append(f"Not run, for want of --data with: {', '.join(missing)}.")
    results = text_table(map(_row, all_runs), HEADER)
    claims = text_table(findings, ["claim", "source", "ours"])
    table = "\n\n".join([results, KEY, "\n".join(notes), claims])
    with atomic_write(output / TABLE_FILE) as file:
        file.write(f"{table}\n".encode())
    return table


def _row(runs: Runs) -> list[object]:
    reported = runs.experiment.reported
    bounds = [result.bounds[1] for result in runs.results if result.bounds[1].applies]
    slack = min(((bound.limit or 0) / bound.norm for bound in bounds), default=None)
    return [
        runs.experiment.title,
        len(runs.results),
        " / ".join(f"{value:g}" for value in reported) if reported else "figure only",
        " / ".join(shown(runs.median("rho")[pair], ".3f") for pair in PAIRS),
        " / ".join(shown(runs.median("pearson")[pair], ".3f") for pair in PAIRS),
        " / ".join(shown(count, "g") for count in runs.median("iterations").values()),
        f"applies in {len(bounds)}, ≥ {slack:.1f}× loose" if slack else "does not apply",
    ]


def _note(runs: Runs) -> str:
    notes = [runs.experiment.caveat]
    if reported := runs.experiment.reported:
        ours = [runs.median("rho")[pair] or 0 for pair in PAIRS]
        if any(found < value - AGREEMENT for found, value in zip(ours, reported, strict=True)):
            notes.insert(0, "The paper's ρ is not reproduced.")
    if failed := [result for result in runs.results if not result.converged]:
        reason = failed[0].spectral_start.stop_reason
        notes.append(f"{len(failed)} of {len(runs.results)} ascents did not converge ({reason}).")
    return " ".join(filter(None, notes))
