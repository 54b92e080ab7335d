"""Matrix Market files, through SciPy."""

import codecs
import io
import re
from typing import Any

from exactvec.support.files import open_bytes
from exactvec.support.types import PathLike

# The banner and the comments, then the line of sizes.
_TOP = re.compile(rb"(?:[ \t\r]*(?:%.*)?\n)*.*\n\s*")
# With the letters of nan and infinity, which are refused later, by their place.
_IN_NUMBERS = b"0123456789+-.eE \t\r\n" + b"nafityNAFITY"


def read_market(path: PathLike) -> Any:
    from scipy.io import mminfo, mmread

    with open_bytes(path) as file:
        banner = file.readline(1000).removeprefix(codecs.BOM_UTF8)
        if b"matrixmarket" not in banner.lower():
            raise ValueError("it does not start with %%MatrixMarket")
        # As an integer, SciPy would read 1.5 as 1.
        content = re.sub(rb"(?i)(unsigned-)?integer", b"real", banner) + file.read() + b"\n"
    rows, columns, entries, layout, field, _ = mminfo(io.BytesIO(content))
    claimed = entries if layout == "coordinate" else rows * columns
    if claimed > len(content):
        raise ValueError(f"it claims {claimed:,} entries, which its size cannot hold")
    _check_entries(
        content, 2 * (layout == "coordinate") + {"pattern": 0, "complex": 2}.get(field, 1)
    )
    return mmread(io.BytesIO(content))


def _check_entries(content: bytes, fields: int) -> None:
    """SciPy passes over the rest of a line, so it would read 1,5 as 1."""
    top = _TOP.match(content)
    start = top.end() if top else 0
    first = content[start : content.find(b"\n", start)].split(maxsplit=fields)
    strays = content[start:].translate(None, _IN_NUMBERS)
    if strays or len(first) > fields:
        line = 1 + content.count(b"\n", 0, content.index(strays[:1], start))
        raise ValueError(
            f"line {line} should be {fields} plain numbers, with spaces and decimal points"
        )
