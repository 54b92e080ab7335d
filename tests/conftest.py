import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def cases():
    """The folder of small inputs that break embedding tools."""
    return ROOT / "tests" / "cases"


@pytest.fixture
def public_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public evaluation data is not beside this checkout")
    return folder


@pytest.fixture
def cli(tmp_path):
    """Run the real command in tmp_path. It must succeed or, with fails=True, fail cleanly."""

    def run(*arguments, fails=False, **options):
        result = subprocess.run(
            [sys.executable, "-m", "exactvec", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            encoding="utf-8",
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run
