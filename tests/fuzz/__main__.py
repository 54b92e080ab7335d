"""python -m fuzz TARGET [libFuzzer's options], with tests/ on the path and atheris installed."""

import sys
import tempfile
from pathlib import Path

import atheris

# exactvec imports its modules on first use, so the hook stays for the whole run.
with atheris.instrument_imports(include=["exactvec"]), tempfile.TemporaryDirectory() as temporary:
    from fuzz.targets import TARGETS, run

    name, *options = sys.argv[1:]
    (corpus := Path(temporary, "corpus")).mkdir()
    for number, seed in enumerate(TARGETS[name].seeds):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup(
        [sys.argv[0], str(corpus), *options], lambda data: run(name, data, Path(temporary))
    )
    atheris.Fuzz()
