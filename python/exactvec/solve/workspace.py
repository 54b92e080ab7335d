"""The resources of a fit. None of them changes its result."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from exactvec.support.scratch import file_backed_array
from exactvec.support.types import Array, PathLike


@dataclass(frozen=True)
class Workspace:
    """`mapped` keeps the matrices that a fit derives from its pairs in files in `temp_dir`."""

    threads: int = 1
    mapped: bool = False
    temp_dir: PathLike | None = None

    def allocate(self, size: int, dtype: np.dtype[Any]) -> Array:
        if self.mapped:
            return file_backed_array(size, dtype, self.temp_dir)
        return np.empty(size, dtype)
