"""Where a default `train tokens` spends its time, and how quickly the program starts.

python bench/stages.py CORPUS
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import EXACTVEC, bench_parser, describe_machine, measure

STARTS = {
    "import numpy": (sys.executable, "-c", "import numpy"),
    "import exactvec": (sys.executable, "-c", "import exactvec"),
    "exactvec --help": (*EXACTVEC, "--help"),
}
START_REPEATS = 7


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("corpus", type=Path)
    options = parser.parse_args()
    print(describe_machine(options.threads))

    for name, command in STARTS.items():
        costs = [measure(command, options.threads).seconds for _ in range(START_REPEATS)]
        print(f"{name:<18}{statistics.median(costs):>7.3f} s")

    with tempfile.TemporaryDirectory() as folder:
        command = [*EXACTVEC, "train", "tokens", options.corpus, "-o", Path(folder) / "vectors.txt"]
        began = time.perf_counter()
        log = subprocess.run(
            [*command, f"--threads={options.threads}"], check=True, capture_output=True, text=True
        ).stderr
        total = time.perf_counter() - began
    stages = {name: float(seconds) for name, seconds in re.findall(r"(.+): done in (\S+) s", log)}
    for name, seconds in {**stages, "the rest": total - sum(stages.values()), "all": total}.items():
        print(f"{name:<18}{seconds:>7.1f} s{seconds / total:>6.0%}")


if __name__ == "__main__":
    main()
