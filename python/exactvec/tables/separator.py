"""Which character separates a file's fields, judged from its first lines."""

import _csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.util import module_from_spec
from typing import Any

from exactvec.support.files import MAX_LINE_CHARACTERS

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


def splitter(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A csv reader. `SPACES` stands for any run of spaces and tabs."""
    if separator == COLONS:  # csv takes one character, and these files quote nothing.
        lines = (line.replace(COLONS, "\x1f") for line in lines)
        return csv.reader(lines, delimiter="\x1f", quoting=csv.QUOTE_NONE)
    if separator == SPACES:
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def plain_columns(text: str, separator: str, width: int) -> list[list[str]] | None:
    """The stripped columns of lines that each have `width` cells, none empty or in need of quotes.

    Most files are this plain, and cutting many lines at once is five times quicker than csv.
    """
    if separator == SPACES:
        text = text.replace("\t", " ")
    if '"' in text:  # R quotes every name, though few need it.
        cut = "\n" + text.replace(separator, "\n")
        quoted = cut.split('"')[1::2]
        are_whole_cells = len(quoted) == cut.count('\n"') == cut.count('"\n')
        if separator == COLONS or not are_whole_cells or "\n" in "".join(quoted):
            return None
        text = text.replace('"', "")
    # Each line feed becomes a cell of its own, so a line of another width moves them out of step.
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    cells.pop()
    count, step = text.count("\n"), width + 1
    if len(cells) != count * step or cells[width::step] != ["\n"] * count:
        return None
    if any(blank in text for blank in " \t" if blank != separator):
        cells = [cell.strip(" \t") for cell in cells]
    return [cells[place::step] for place in range(width)] if all(cells) else None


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
