"""A `--memory` that is given bounds the whole process, which either finishes or is refused."""

import subprocess
import sys

import numpy as np
import pytest

LIMIT = 256 << 20
# It reports its own peak, since ru_maxrss would count this process's too.
MEASURED = (
    "import atexit; from exactvec.cli import main; from exactvec.support import resources;"
    "atexit.register(lambda: print(resources.peak_memory())); main()"
)


def write_links(path, rows, keys):
    links = np.random.default_rng(0).integers(keys, size=(2, rows)).tolist()
    path.write_text("".join(map("a{} b{}\n".format, *links)))


def write_baskets(path, rows, keys):
    items = np.random.default_rng(0).integers(keys, size=(rows, 400))
    np.savetxt(path, items, "i%d")


def write_points(path, rows, keys):
    np.savetxt(path, np.random.default_rng(0).normal(size=(rows, 3)))


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(
    ("command", "write", "rows", "keys", "refusal"),
    [
        ("graph --window 2", write_links, 700_000, 3000, None),
        ("graph", write_links, 700_000, 10**9, "reading the input needs"),
        ("tokens --min-count 1", write_links, 1_500_000, 10**9, "distinct tokens needs"),
        ("tokens --flat --window 100", write_baskets, 1500, 3500, None),
        ("baskets --layout lines", write_baskets, 400, 9000, "pairing the items needs"),
        ("points", write_points, 5000, None, "a kernel of"),
    ],
)
def test_the_peak_stays_under_the_limit(tmp_path, command, write, rows, keys, refusal):
    write(tmp_path / "input.txt", rows, keys)
    arguments = f"train {command} input.txt -o a.npz --dim 4 --max-iter 2 --memory 256M -q"
    result = subprocess.run(
        [sys.executable, "-c", MEASURED, *arguments.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert int(result.stdout) <= LIMIT
    if refusal:
        assert refusal in result.stderr and "256M" in result.stderr
    else:
        assert result.returncode == 0, result.stderr
