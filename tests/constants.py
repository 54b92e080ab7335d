"""The tuning constants: the engine's, and each job's."""

from importlib import import_module
from pathlib import Path

import exactvec

PACKAGE = Path(exactvec.__file__).parent
MODULES = [
    import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
    for path in sorted(PACKAGE.rglob("tuning.py"))
]
CONSTANTS = [(module, name) for module in MODULES for name in vars(module) if name.isupper()]


def home_of(name):
    [module] = [module for module, own in CONSTANTS if own == name]
    return module
