"""The error for bad input, and the checks that several settings share."""

import math
from collections.abc import Collection
from numbers import Integral, Real


class InputError(ValueError):
    """The input or a setting is wrong. The message names the cause and, if it can, the cure."""


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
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
