"""Modules that load on first use."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def lazy_modules(package: str) -> Callable[[str], ModuleType]:
    """A package's `__getattr__`, so that `ev.theory.spectral` needs no import of its own."""

    def module(name: str) -> ModuleType:
        if not find_spec(f"{package}.{name}"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return import_module(f"{package}.{name}")

    return module


class LazyModule:
    """Stands for a module that is slow to import, and that some commands never need."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        return getattr(import_module(self._name), attribute)
