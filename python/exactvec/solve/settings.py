"""The settings of a fit, their defaults and their limits."""

from dataclasses import dataclass, fields

import numpy as np

from exactvec import tuning
from exactvec.objective.losses import LOSSES, Loss, loss_of
from exactvec.support.errors import InputError, check_choice, check_non_negative, check_whole

WEIGHTINGS = ("none", "damped", "rows")
DTYPES = ("float32", "float64")
MAX_DIM = 4096
MAX_REPLICATES = 1000

DEFAULT_WEIGHTING = "none"
DEFAULT_MAX_ITER = 100


def device_type(device: object) -> str | None:
    """`Settings.device`, for the option of that name. The string "cpu" asks for the core."""
    is_core = device is None or (isinstance(device, str) and device == "cpu")
    return None if is_core else str(device).partition(":")[0]


@dataclass(frozen=True)
class Settings:
    """The arguments of `fit` that shape the result. None leaves the choice to the `Plan`.

    `device` is the type of a PyTorch device, such as "cuda" or "cpu". None is the C++ core.
    """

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
    subwords: bool | None = None
    tune: bool | None = None
    device: str | None = None

    def __post_init__(self) -> None:
        check_whole("dim", self.dim, 1, MAX_DIM)
        check_choice("method", self.method, LOSSES)
        if self.dtype in (np.float32, np.float64):
            object.__setattr__(self, "dtype", np.dtype(self.dtype).name)
        check_choice("dtype", self.dtype, DTYPES)
        if self.weighting is not None:
            check_choice("weighting", self.weighting, WEIGHTINGS)
        if self.max_iter is not None:
            check_whole("max_iter", self.max_iter, 0)
        if self.bootstrap is not None:
            check_whole("bootstrap", self.bootstrap, 2, MAX_REPLICATES)
        for name in ("penalty", "tol"):
            if getattr(self, name) is not None:
                check_non_negative(name, getattr(self, name))
        for name in ("full", "subwords", "tune"):
            if (value := getattr(self, name)) not in (True, False, getattr(Settings, name)):
                raise InputError(f"{name} must be True or False; got {value!r}")
        own = vars(self.loss)
        for method, kind in LOSSES.items():
            self._refuse([each.name for each in fields(kind) if each.name not in own], method)
        if self.method == "spectral":
            self._refuse(["max_iter", "tol", "bootstrap"], "softmax")
        # NumPy's scalars would not survive being stored as JSON.
        for name, value in vars(self).items():
            if isinstance(value, np.generic):
                object.__setattr__(self, name, value.item())

    @property
    def allows_rounding(self) -> bool:
        """Half precision adds noise that only a fit to a far smaller tolerance would notice."""
        return self.tol is None or self.tol >= tuning.LEAST_FAR_TOL

    @property
    def loss(self) -> Loss:
        return loss_of(self)

    def _refuse(self, names: list[str], method: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(
                    f"{name} has no effect on the method {self.method}; use the method {method}"
                )
