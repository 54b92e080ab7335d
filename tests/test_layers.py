"""Imports run one way, and folders stay small."""

import re
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import exactvec

LAYERS = [
    "__init__",
    "__version__",
    "_core",
    "tuning",
    "support",
    "storage",
    "tables",
    "linalg",
    "matrices",
    "pairs",
    "optimize",
    "objective",
    "solve",
    "model",
    "search",
    "matrix.checks",
    "features",
    "training",
    "text",
    "matrix",
    "graph",
    "recommend",
    "jobs",
    "model.evaluation",
    "fitting",
    "estimator",
    "theory",
    "cli",
    "__main__",
]
IMPORT = re.compile(r"^\s*from exactvec\.?([\w.]*) import \(?\s*([\w, ]+)", re.MULTILINE)
PACKAGE = Path(exactvec.__file__).parent
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(path):
    """Modules, also those that are imported inside a function or for types alone."""
    for home, names in IMPORT.findall(path.read_text("utf-8")):
        for name in re.findall(r"\w+", re.sub(r" as \w+", "", names)):
            yield f"{home}.{name}" if f"{home}.{name}" in FILES else home or name


IMPORTS = {module: set(imported_by(path)) for module, path in FILES.items()}
# Any model, plain vectors too, can embed documents and recommend, so it calls on those two jobs.
IMPORTS["model.embedding"] -= {"recommend.recommender", "text.documents"}


def layer(module):
    return LAYERS.index(max((x for x in LAYERS if f"{module}.".startswith(f"{x}.")), key=len))


def test_no_module_imports_from_a_layer_above_it():
    assert "matrices.weights" in IMPORTS["solve.plan"]
    edges = [(user, used) for user in IMPORTS for used in IMPORTS[user]]
    assert not [(user, used) for user, used in edges if layer(used) > layer(user)]


def test_there_is_no_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) >= set(FILES)


def test_no_folder_has_over_fifteen_files():
    assert (
        max(Counter(path.parent for path in FILES.values() if path.stem != "__init__").values())
        <= 15
    )
