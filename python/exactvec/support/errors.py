"""The errors for bad input and for a missing extra, and the checks that several settings share."""

import math
import re
import shlex
from collections.abc import Collection, Iterable
from importlib import import_module
from numbers import Integral, Real
from types import ModuleType

# Each extra, and the module that shows it is installed. Then what pip must be asked for.
EXTRAS = {
    "plot": "matplotlib",
    "sklearn": "sklearn",
    "dask": "distributed",
    "gensim": "gensim",
    "networkx": "networkx",
    "torch": "torch",
}
PACKAGES = EXTRAS | {"plot": "matplotlib textalloc", "sklearn": "scikit-learn"}
# Two noncharacters hold an option's two spellings in a message, and a third parts them.
_OPTION = re.compile("\ufdd0(.*?)\ufdd1(.*?)\ufdd2")


class InputError(ValueError):
    """The input or a setting is wrong. The message names the cause and, if it can, the cure."""

    def __init__(self, message: str) -> None:
        super().__init__(_OPTION.sub(r"\1", message))
        self.with_flags = _OPTION.sub(r"\2", message)


def option(name: str, value: object = None) -> str:
    """For an InputError: `header=False` to a Python caller, and --no-header on the command line."""
    flag = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    if value is None:
        return f"\ufdd0`{name}`\ufdd1{flag}\ufdd2"
    typed = "" if isinstance(value, bool) else f" {shlex.quote(str(value))}"
    return f"\ufdd0{name}={value!r}\ufdd1{flag}{typed}\ufdd2"


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if type(value) is int and least <= value <= most:  # Testing for Integral is slow.
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, {least} or more; got {value!r}")
    if int(value) > most:
        raise InputError(f"{name} is {value}; the limit is {most:,}")


def check_non_negative(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise InputError(f"{name} must be a finite number, zero or more; got {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")


def check_type(name: str, value: object, expected: type, cure: str) -> None:
    if not isinstance(value, expected):
        raise InputError(f"{name} takes {expected.__name__}, not {type(value).__name__}; {cure}")


def check_keywords(function: str, given: Iterable[str], *known: str) -> None:
    """Of a public function that hands its options on, so that the error names it."""
    for name in given:
        if name not in known:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import `module`, or name its package. `exactvec[plot]` would not do: we are not on PyPI."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"this needs {error.name}; run: pip install {PACKAGES[extra]}", name=error.name
        ) from error
