"""Making and saving matplotlib figures, without pyplot and its global state."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from exactvec.support.errors import InputError, import_extra
from exactvec.support.output import atomic_write
from exactvec.support.types import PathLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # matplotlib is optional, so annotations take these two names from here.
    Axes = Figure = Any

DOTS_PER_INCH = 150
# SVG keeps text as text, and neither a date nor random ids: equal figures give equal bytes.
_SAVING = {"svg.fonttype": "none", "svg.hashsalt": "exactvec"}
_METADATA = {"png": None, "svg": {"Date": None}}


def new_figure(width: float, height: float) -> Figure:
    """A figure of this size in inches. Draw users' keys on it with ``parse_math=False``."""
    figure_class = import_extra("matplotlib.figure", "plot").Figure
    return figure_class(figsize=(width, height), layout="constrained")


def check_figure_path(path: PathLike) -> str:
    """The format that `path` names. Call it before the work: it also looks for matplotlib."""
    format = Path(path).suffix.lower().removeprefix(".")
    if format not in _METADATA:
        raise InputError(f"{path}: a plot is saved as .png or .svg")
    import_extra("matplotlib", "plot")
    return format


def save_figure(figure: Figure, path: PathLike) -> None:
    format = check_figure_path(path)
    with import_extra("matplotlib", "plot").rc_context(_SAVING), atomic_write(path) as file:
        figure.savefig(file, format=format, dpi=DOTS_PER_INCH, metadata=_METADATA[format])
