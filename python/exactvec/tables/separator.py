"""Which character separates a file's fields, judged from its first lines."""

import _csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.util import module_from_spec
from typing import Any

import numpy as np

from exactvec.support.files import BYTE_ORDER_MARK, MAX_LINE_CHARACTERS
from exactvec.support.imports import LazyModule
from exactvec.tables.cells import Cells, pa, pc, utf8

# In order of preference: a cell is likelier to hold a comma than a tab or a semicolon.
MARKS = ("\t", ";", ",", "|")
SPACES = " "
COLONS = "::"
SEPARATORS = {"tab": "\t", "semicolon": ";", "comma": ",", "pipe": "|", "space": SPACES}
# The separator is judged from at most so much text.
SAMPLE_CHARACTERS = 1 << 22
# As in MovieLens, and not as in `2001::1 2001::2`.
_ID_AND_COLONS = re.compile(r"\d+::(?!\w*[ ,;\t]\w*::)")
# Only numbers, some of them between spaces, as in `1⇥2 5`.
_SPACED_NUMBERS = re.compile(r"(?=.*[\d.] +[-+.\d])[-+.\d\s]*")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*")
# csv's limit on a cell belongs to its module, so ours is a copy and the program's is left alone.
csv: Any = module_from_spec(_csv.__spec__)
_csv.__spec__.loader.exec_module(csv)  # type: ignore[union-attr]
csv.field_size_limit(MAX_LINE_CHARACTERS)
# Arrow makes an object for each column, which a very wide table cannot afford.
MOST_ARROW_COLUMNS = 1 << 14
arrow_csv = LazyModule("pyarrow.csv")
# A quoted cell that is on one line, and has nothing outside its quotes.
_QUOTED = r'(?<![^{0}\n])"[^"\n]*(?:""[^"\n]*)*"(?=[{0}\n])'


def splitter(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A csv reader. `SPACES` stands for any run of spaces and tabs."""
    if separator == COLONS:  # csv takes one character, and these files quote nothing.
        lines = (line.replace(COLONS, "\x1f") for line in lines)
        return csv.reader(lines, delimiter="\x1f", quoting=csv.QUOTE_NONE)
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def even_columns(text: str, separator: str, width: int) -> list[Cells] | None:
    """The stripped columns of lines that each hold one row of `width` cells, or else None.

    Most files are this regular, and Arrow reads them. It forgives a stray quote and counts no
    lines, so anything else is left to the csv module, which can say where a fault is.
    """
    if separator == SPACES:
        text = text.replace("\t", " ")
    if not separator.isascii() or width > MOST_ARROW_COLUMNS or text.startswith(BYTE_ORDER_MARK):
        return None
    if '"' in text and (
        separator == COLONS or '"' in re.sub(_QUOTED.format(re.escape(separator)), "", text)
    ):
        return None
    if separator == COLONS:
        text, separator = text.replace(COLONS, "\x1f"), "\x1f"
    data, names = text.encode(), list(map(str, range(width)))
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        columns = [column.chunk(0) for column in table.columns]
        if any(blank in text for blank in " \t" if blank != separator):
            columns = [pc.ascii_trim(column, " \t") for column in columns]
        # An empty cell may belong to a blank row, or lie between two spaces.
        needed = columns if separator == SPACES else columns[:1]
        if all(np.diff(utf8(column)[1]).all() for column in needed):
            return columns
    return None


def split_sample(lines: Sequence[str], separator: str) -> list[list[str]]:
    """A line too long to sample is cut; the full reading will report it."""
    cut = (line[:SAMPLE_CHARACTERS] for line in lines)
    return [row for row in splitter(cut, separator) if "".join(row).strip()]


def even_separator(lines: Sequence[str]) -> str:
    """The mark that cuts most lines into the same number of fields, or else spaces."""
    if 2 * sum(bool(_ID_AND_COLONS.match(line)) for line in lines[-3:]) > len(lines[-3:]):
        return COLONS
    rows = {mark: split_sample(lines, mark) for mark in (*MARKS, SPACES)}
    evenness = {mark: _evenness(rows[mark]) for mark in rows}
    if any(evenness[m] >= evenness[","] and _keeps_decimals(rows[m]) for m in ("|", SPACES)):
        evenness[","] = 0
    if evenness[SPACES] == 1 and all(map(_SPACED_NUMBERS.fullmatch, lines)):
        return SPACES
    best = max(MARKS, key=evenness.__getitem__)
    marked = sum(len(row) > 1 for row in rows[best])
    return best if evenness[best] and 2 * marked >= len(rows[best]) else SPACES


def commonest_separator(lines: Sequence[str], otherwise: str) -> str:
    """For rows of any length: the mark that is on most lines."""
    marked = {mark: sum(len(row) > 1 for row in split_sample(lines, mark)) for mark in MARKS}
    best = max(MARKS, key=marked.__getitem__)
    return best if marked[best] else otherwise


def _evenness(rows: list[list[str]]) -> float:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return max(widths.values()) / len(rows) if widths else 0


def _keeps_decimals(rows: list[list[str]]) -> bool:
    """Whether this way of cutting leaves commas mostly inside numbers, as in `ana bo 1,5`."""
    cells = [cell for row in rows for cell in row if "," in cell]
    decimals = sum(map(bool, map(_DECIMAL_COMMA.fullmatch, cells)))
    return _evenness(rows) > 0 and (2 * decimals > len(cells) or not cells)
