"""The settings of a fit, their defaults and their limits."""

from dataclasses import dataclass

import numpy as np

from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole

METHODS = ("softmax", "sgns", "spectral")
WEIGHTINGS = ("none", "damped", "rows")
DTYPES = ("float32", "float64")
MAX_DIM = 4096
MAX_REPLICATES = 1000

DEFAULT_WEIGHTING = "none"
DEFAULT_NEGATIVE = 5.0
DEFAULT_SMOOTHING = 0.75
DEFAULT_MAX_ITER = 100
DEFAULT_TOL = 0.05
# Walks are smooth, so their start is nearer and their scores level off sooner (bench/graphs.py).
WALK_TOL = 0.15


@dataclass(frozen=True)
class Settings:
    """`fit` explains each one. None leaves the choice to the method and the input."""

    dim: int = 100
    method: str = "softmax"
    penalty: float | None = None
    weighting: str | None = None
    full: bool = False
    negative: float | None = None
    smoothing: float | None = None
    max_iter: int | None = None
    tol: float | None = None
    dtype: str = "float32"
    bootstrap: int | None = None

    def __post_init__(self) -> None:
        check_whole("dim", self.dim, 1, MAX_DIM)
        check_choice("method", self.method, METHODS)
        if self.dtype in (np.float32, np.float64):
            object.__setattr__(self, "dtype", np.dtype(self.dtype).name)
        check_choice("dtype", self.dtype, DTYPES)
        if self.weighting is not None:
            check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.max_iter is not None:
            check_whole("max_iter", self.max_iter, 0)
        if self.bootstrap is not None:
            check_whole("bootstrap", self.bootstrap, 2, MAX_REPLICATES)
        for name in ("penalty", "negative", "smoothing", "tol"):
            if getattr(self, name) is not None:
                check_non_negative(name, getattr(self, name))
        if self.negative == 0:
            raise InputError("negative must be above zero")
        if self.smoothing is not None and self.smoothing > 1:
            raise InputError(f"smoothing must be from 0 to 1; got {self.smoothing}")
        if self.full not in (True, False):
            raise InputError(f"full must be True or False; got {self.full!r}")
        self._refuse_unused(("negative", "smoothing"), self.method != "sgns", "sgns")
        self._refuse_unused(("max_iter", "tol", "bootstrap"), self.method == "spectral", "softmax")
        # NumPy's scalars would not survive being stored as JSON.
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())

    @property
    def most_iterations(self) -> int:
        if self.method == "spectral":
            return 0
        return DEFAULT_MAX_ITER if self.max_iter is None else self.max_iter

    def tolerance(self, walks: bool) -> float:
        if self.tol is not None:
            return self.tol
        return WALK_TOL if walks else DEFAULT_TOL

    def _refuse_unused(self, names: tuple[str, ...], unused: bool, cure: str) -> None:
        for name in names:
            if unused and getattr(self, name) is not None:
                raise InputError(
                    f"{name} has no effect on the method {self.method}; use the method {cure}"
                )
