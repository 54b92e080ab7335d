"""Imports run one way."""

import re
from pathlib import Path

import exactvec

LAYERS = [
    "__version__",
    "_core",
    "support",
    "tables",
    "pairs",
    "solve",
    "model",
    "fitting",
    "estimator",
    "theory",
    "cli",
    "__main__",
]
IMPORT = re.compile(r"^\s*from exactvec(?:\.| import )(\w+)", re.MULTILINE)


def test_no_module_imports_from_a_layer_above_it():
    package = Path(exactvec.__file__).parent
    imports = {
        (path.relative_to(package).parts[0].removesuffix(".py"), imported)
        for path in package.rglob("*.py")
        for imported in IMPORT.findall(path.read_text("utf-8"))
    }
    assert ("solve", "pairs") in imports
    assert not {(user, used) for user, used in imports if LAYERS.index(used) > LAYERS.index(user)}
