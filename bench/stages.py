"""Where a default run's time goes, how much of it is serial, and what more threads gain.

    python bench/stages.py tokens CORPUS [--scaling 1 2 4 8 16]
    python bench/stages.py graph EDGES --dim 128

Each run is a new process, from its start to a text file of vectors, with idle threads put to sleep.
A stage's serial time is the work that its first thread did beyond the others'. Its idle time is how
long the other cores stood still, which adds waits for the disk, for the host and at barriers. Both
are also given as shares of all the work, as Amdahl's law takes them.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

from common import EXACTVEC, bench_parser, describe_machine, measure, with_threads

# BLAS's idle threads would spin, and pass for work. A fit does not use them.
SLEEPING = {"OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
TIMED_RUN = """
import json, sys, time
import exactvec as ev

kind, source, dim, output = sys.argv[1:]
build, fit, marks = {"tokens": ev.token_pairs, "graph": ev.graph_pairs}[kind], ev.fit, {}

def mark(name):
    marks.setdefault(name, (time.time(), time.process_time(), time.thread_time()))

mark("reading")
pairs = build(source, **({"progress": lambda now: mark(now.stage)} if kind == "tokens" else {}))
mark("spectral start")
model = fit(pairs, int(dim), progress=lambda now: mark(now.stage))
mark("writing")
model.save(output)
mark("end")
print(json.dumps(marks))
"""


def stage_times(options, output):
    """Each stage's seconds on the clock, on all threads together, and on the first."""
    command = [sys.executable, "-c", TIMED_RUN, options.kind, options.input, options.dim, output]
    environment = with_threads(options.threads) | SLEEPING
    began = time.time()
    printed = subprocess.check_output(list(map(str, command)), env=environment)
    marks = {"starting Python": (began, 0, 0)} | json.loads(printed)
    return {name: np.subtract(end, at) for (name, at), (_, end) in pairwise(marks.items())}


def report_stages(options, output):
    runs = [stage_times(options, output) for _ in range(options.repeats)]
    table = {name: np.median([run[name] for run in runs], axis=0) for name in runs[0]}
    table["all"] = sum(table.values())
    print(f"{'stage':<18}{'seconds':>9}{'serial':>9}{'idle':>9}")
    for name, (seconds, work, first) in table.items():
        spare = np.maximum(options.threads * np.array([first, seconds]) - work, 0)
        serial, idle = spare / (options.threads - 1)
        print(f"{name:<18}{seconds:>9.2f}{serial:>9.2f}{idle:>9.2f}")
    print(f"{'share of the work':<27}{serial / work:>9.1%}{idle / work:>9.1%}", flush=True)


def report_scaling(options, output):
    command = [*EXACTVEC, "train", options.kind, options.input, "--dim", options.dim, "-o", output]
    times, files = {threads: [] for threads in options.scaling}, set()
    for _ in range(options.repeats):
        for threads, seconds in times.items():
            seconds.append(measure(command, threads).seconds)
            files.add(hash(output.read_bytes()))
    medians = {threads: statistics.median(seconds) for threads, seconds in times.items()}
    for threads, seconds in medians.items():
        print(
            f"{threads:>3} threads{seconds:>8.2f} s{medians[options.scaling[0]] / seconds:>7.2f}×"
        )
    print(f"{len(files)} distinct output")


def report_start_up(repeats):
    commands = {
        "import numpy": [sys.executable, "-c", "import numpy"],
        "import exactvec": [sys.executable, "-c", "import exactvec"],
        "exactvec --help": [*EXACTVEC, "--help"],
        "exactvec train tokens --help": [*EXACTVEC, "train", "tokens", "--help"],
    }
    rounds = [
        [measure(command, 1).seconds for command in commands.values()] for _ in range(repeats)
    ]
    medians = np.median(rounds, axis=0)
    for name, seconds in zip(commands, medians, strict=True):
        print(f"{name:<30}{seconds:>7.3f} s{seconds / medians[0]:>7.2f}×")


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("kind", choices=["tokens", "graph"])
    parser.add_argument("input", type=Path)
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scaling", type=int, nargs="+", help="time the command at these threads")
    options = parser.parse_args()
    if options.threads < 2:
        parser.error("idle time shows only with two threads or more")

    print(describe_machine(options.threads))
    report_start_up(3 * options.repeats)
    with tempfile.TemporaryDirectory() as folder:
        report_stages(options, Path(folder) / "vectors.txt")
        if options.scaling:
            report_scaling(options, Path(folder) / "vectors.txt")


if __name__ == "__main__":
    main()
