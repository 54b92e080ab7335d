"""Type names that every stage uses."""

import os
from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
# Compressed sparse rows: int64 row starts, int32 columns, values.
SparseRows = tuple[Array, Array, Array]
PathLike = str | os.PathLike[str]
