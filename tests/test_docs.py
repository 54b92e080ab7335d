"""The examples in the manual run as written, in page order, in an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGES = sorted((Path(__file__).resolve().parents[1] / "docs").glob("*.md"))
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# The examples' commands, as this interpreter.
PRELUDE = 'python() { "$PYTHON" "$@"; }\nexactvec() { python -m exactvec "$@"; }\n'


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path):
    earlier_python = ""
    for language, code in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":  # A block may use the names of those before it.
            earlier_python += code
            command = [sys.executable, "-c", earlier_python]
        else:
            command = ["bash", "-e", "-c", PRELUDE + code]
        environment = os.environ | {"PYTHON": sys.executable}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"
