"""What the benchmarks share: timing a whole command, and saying where it ran."""

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from exactvec import _core
from exactvec.support.resources import resolve_threads

PUBLIC_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
EXACTVEC = (sys.executable, "-m", "exactvec")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
)


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_gigabytes: float
    cpu_seconds: float


def bench_parser(description):
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--threads", type=int, default=resolve_threads(None), help="for every program"
    )
    return parser


def describe_machine(threads):
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {_core.instruction_set()}, {threads} threads"
    )


def with_threads(threads):
    return os.environ | dict.fromkeys(THREAD_VARIABLES, str(threads))


def measure(command, threads, folder=None):
    """Run a command to its end. Its peak memory is never reported as less than this process's."""
    environment = with_threads(threads)
    with tempfile.TemporaryFile("w+") as log:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=log, stderr=log, env=environment, cwd=folder
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise SystemExit(f"{' '.join(process.args)} failed:\n{log.read()}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    return Cost(seconds, peak, usage.ru_utime + usage.ru_stime)


def forecast_of(command, cost):
    """Print what --dry-run says of a command that has just been measured."""
    dry_run = [*map(str, command), "--dry-run", "--json", "-q"]
    told = json.loads(subprocess.run(dry_run, check=True, stdout=subprocess.PIPE).stdout)
    ratio = told["memory_bytes"] / 1e9 / cost.peak_gigabytes
    print(f"  a dry run of {told['seconds']:.1f} s estimated {told['pairs']:,} pairs")
    print(f"  the estimate was {ratio:.2f} times the measured peak", flush=True)
