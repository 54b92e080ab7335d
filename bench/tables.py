"""Reading a large log into numbered users, items and times, beside pandas and Arrow.

    python bench/tables.py [--rows 1e7] [--dates] [--earlier FOLDER]

Each program is a process of its own. The peers check nothing, and their errors name no line.
"""

import sys
import tempfile
from dataclasses import astuple
from pathlib import Path

import numpy as np

from common import bench_parser, describe_machine, measure

BLOCK_ROWS = 100_000
OURS = "from exactvec.{} import read_log; read_log(path, 'interactions')"
PROGRAMS = {
    "exactvec": OURS.format("recommend.reading"),
    "pandas": """
import pandas as pd
log = pd.read_csv(path, engine="pyarrow")
pd.factorize(log.user), pd.factorize(log.item), pd.to_datetime(log.timestamp)
""",
    "pyarrow": """
from pyarrow import csv
log = csv.read_csv(path)
log["user"].dictionary_encode(), log["item"].dictionary_encode()
""",
}


def write_log(path, rows, dates):
    """A user for every ten rows, and an item for every hundred, with a long tail."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("user,item,rating,timestamp\n")
        for first in range(0, rows, BLOCK_ROWS):
            users = random.integers(rows // 10, size=BLOCK_ROWS)
            items = ((rows // 100) ** random.random(BLOCK_ROWS)).astype(int)
            times = 1_900_000_000 + first + np.arange(BLOCK_ROWS)
            times = times.astype("M8[s]").astype(str) if dates else times
            columns = (x.tolist() for x in (users, items, users % 5 + 1, times))
            file.writelines(map("u{},i{},{},{}\n".format, *columns))


def main():
    parser = bench_parser(__doc__)
    parser.add_argument("--rows", type=float, default=1e7)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--dates", action="store_true", help="write the times in ISO 8601")
    parser.add_argument("--earlier", type=Path, help="a folder that holds the package at 0.3.0")
    options = parser.parse_args()
    programs = dict(PROGRAMS)
    if options.earlier:
        earlier = OURS.format("pairs.logs.reading")
        programs["exactvec 0.3.0"] = f"sys.path.insert(0, {str(options.earlier)!r}); {earlier}"
    print(describe_machine(options.threads))
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder, "log.csv"), int(options.rows), options.dates)
        costs = {name: [] for name in programs}
        for _ in range(options.repeats):
            for name, code in programs.items():
                command = [sys.executable, "-c", f"import sys; path = sys.argv[1]\n{code}", path]
                costs[name].append(astuple(measure(command, options.threads)))
    for name, runs in costs.items():
        medians = np.median(runs, axis=0)
        print("{:<16}{:6.1f} s{:6.2f} GB{:6.1f} s of CPU time".format(name, *medians))


if __name__ == "__main__":
    main()
