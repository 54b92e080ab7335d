"""A column of a table as features: numbers, words, tags or vectors."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from exactvec.matrix.checks import check_shape, real_array, well_formed
from exactvec.support.errors import InputError, option
from exactvec.support.resources import check_fits
from exactvec.support.types import Array
from exactvec.tables.arrays import naming_damage
from exactvec.tables.cells import Cells, as_strings, is_list, is_numeric, key_text, pa, pc
from exactvec.tables.columns import KeyCollector, Keys
from exactvec.tables.frames import Frame
from exactvec.tables.grid import by_row
from exactvec.tables.numbers import MISSING, Numbers, is_missing, is_number
from exactvec.tables.sheet import Sheet

_BETWEEN_TAGS = re.compile(r"[|;]")
# A column holds tags if this fraction of its cells has a mark between them; a title seldom has.
_TAGGED_FRACTION = 0.1
# Numbers under such a heading, or of RecBole's type `token`, name categories.
_CATEGORY = re.compile(
    r".*((?<![a-z])(?i:id|code)|[a-z](ID|Id|Code)|:token(_seq)?)|(?i:.*category|zip|class|type)"
)
_NUMBER_LIST = re.compile(r"[\[(]?\s*([-+.\deE]+(?:[,\s]+[-+.\deE]+)*)\s*[\])]?")
# A quantity with a unit, or with spaces between its thousands. As words it would lose its size.
_AMOUNT = re.compile(
    r"[$€£¥] ?\d[\d.,]*|\d[\d.,]* ?[$€£¥%]|\d+[.,]\d+ ?[A-Za-z]{1,3}|\d{1,3}(\s\d{3})+([.,]\d+)?"
)
# The memory for each word of a cell, while it is split.
WORD_BYTES = 200


def holds_numbers(sheet: Sheet, place: int) -> bool:
    """A stray word among numbers is then refused, and does not turn them all into words."""
    first = sheet.source.first[place] if isinstance(sheet.source, Frame) else None
    if isinstance(first, pa.DictionaryArray) or (
        sheet.headings and _CATEGORY.fullmatch(sheet.headings[place])
    ):
        return False
    present = [cell for cell in sheet.sample(place) if not is_missing(cell)]
    return 2 * sum(map(_is_quantity, present)) > len(present)


def _is_quantity(cell: str) -> bool:
    return is_number(cell) or bool(_AMOUNT.fullmatch(cell))


def holds_lists(sheet: Sheet, place: int) -> bool:
    """Whether a column has a list type, or several numbers in a cell, as in 1,0,0 or [1, 0]."""
    if isinstance(sheet.source, Frame) and is_list(sheet.source.first[place]):
        return True
    cells = sheet.sample(place)
    is_split = any(not _is_quantity(cell) and re.search(r"\d[,\s]", cell) for cell in cells)
    return is_split and all(map(_NUMBER_LIST.fullmatch, cells))


def read_cells(
    sheet: Sheet, textual: list[Any], numeric: list[int], listed: list[int]
) -> tuple[list[int], list[Keys], Array, list[list[Any]], int]:
    """The lines, the texts with a space before each, the numbers, the lists, and the blanks."""
    collectors = [KeyCollector() for _ in textual]
    advice = f"; to leave that column out, name the others with {option('columns')}"
    numbers, blanks = Numbers(sheet.source, "value", advice), 0
    all_lines: list[int] = []
    lists: list[list[Any]] = [[] for _ in listed]
    for lines, columns in sheet.batches([*listed, *textual, *numeric]):
        all_lines += lines.tolist()
        for found in lists:
            found += _lists_in(columns.pop(0))
        for collector in collectors:  # A key cannot be empty.
            collector.extend([f" {cell}" for cell in as_strings(columns.pop(0))])
        if numeric:
            if is_numeric(cells := by_row(columns)):
                is_blank = cells.is_null(nan_is_null=True)
            else:
                is_blank = pc.match_substring_regex(cells, f"(?i)^({MISSING})$")
            if is_blank.true_count:
                cells = pc.if_else(is_blank, pa.scalar("0").cast(cells.type), cells)
            blanks += is_blank.true_count
            numbers.extend(lines.repeat(len(numeric)), cells)
    if not all_lines:
        raise InputError(f"{sheet.source.name} has a header and no rows")
    values = numbers.finish().reshape(len(all_lines), len(numeric))
    return all_lines, [collector.finish() for collector in collectors], values, lists, blanks


def _lists_in(cells: Cells) -> list[Any]:
    """Numbers stay in arrays, as an embedding would take an object for each."""
    check_fits(12 * cells.nbytes, "reading the features")
    if not is_list(cells):
        lists = (re.findall(r"[^][(),\s]+", cell) for cell in as_strings(cells))
        with naming_damage("the features", "lists of numbers"):
            return [np.array(x, int if "".join(x).isdecimal() else float) for x in lists]
    if is_numeric(flat := cells.flatten()) and not flat.null_count:
        ends = cells.value_lengths().fill_null(0).to_numpy().cumsum()
        return np.split(flat.to_numpy(zero_copy_only=False), ends[:-1])
    return [cell or [] for cell in cells.to_pylist()]


def vectors_or_tags(lists: list[Any]) -> tuple[list[str], Any]:
    if not are_vectors(lists):
        return _tags([list(filter(None, map(key_text, each))) for each in lists])
    zeros = np.zeros(width := max(map(len, lists)))
    rows = checked_rows([each if len(each) else zeros for each in lists], "the features")
    return [f"[{at}]" for at in range(width)], rows


def words_of(column: Keys) -> tuple[list[str], Any]:
    """The lower-case words or tags of a column, and a 1 for each that a row has."""
    import regex  # Its \w takes in the marks that belong to a word in many scripts.

    cells = [re.sub(r"^( \d+)\.0$", r"\1", cell.casefold()) for cell in column.distinct]
    check_fits(WORD_BYTES * sum(1 + cell.count(" ") for cell in cells), "reading the features")
    has_tags = np.mean([bool(_BETWEEN_TAGS.search(cell)) for cell in cells]) >= _TAGGED_FRACTION
    # C, C++ and C# are three words.
    split = _BETWEEN_TAGS.split if has_tags else regex.compile(r"\w+(?:[+#]+(?!\w))?").findall
    words, by_cell = _tags([list(filter(None, map(str.strip, split(cell)))) for cell in cells])
    return words, by_cell[column.codes]


def _tags(lists: list[list[str]]) -> tuple[list[str], Any]:
    collector, sets = KeyCollector(), list(map(dict.fromkeys, lists))
    collector.extend([tag for tags in sets for tag in tags])
    tags, indptr = collector.finish(), np.cumsum([0, *map(len, sets)])
    shape = len(sets), len(tags.distinct)
    return tags.distinct, tidy((np.ones(indptr[-1]), tags.codes, indptr), shape)


def are_vectors(lists: Sequence[Any]) -> bool:
    """Lists of numbers are vectors if they are of one length, and are no sets of whole ids."""
    filled = [each for each in lists if len(each)]
    if len(set(map(len, filled))) != 1 or not all(
        isinstance(x, Real | np.bool_) for x in filled[0]
    ):
        return False
    if (rows := np.asarray(filled)).dtype.kind not in "biuf":
        return False
    are_floats = rows.dtype.kind == "f" and (isinstance(filled[0], np.ndarray) or (rows % 1).any())
    is_binary = rows.shape[1] > 1 and np.isin(rows, (0, 1)).all()
    repeats = (np.diff(np.sort(rows)) == 0).any()
    return bool(are_floats or is_binary or repeats or rows.min() < 0)


def checked_rows(matrix: Any, name: str) -> Any:
    from scipy import sparse

    if not sparse.issparse(matrix):
        matrix = real_array(matrix, name)
    check_shape(matrix.shape, name)
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers; its type is {matrix.dtype}")
    check_fits(
        32 * (matrix.nnz if sparse.issparse(matrix) else int(np.count_nonzero(matrix))), name
    )
    rows = tidy(well_formed(matrix, name) if sparse.issparse(matrix) else matrix)
    if not (finite := np.isfinite(rows.data)).all():
        at = int(finite.argmin())
        row = rows.indptr.searchsorted(at, "right") - 1
        raise InputError(
            f"{name}[{row}, {rows.indices[at]}] is {rows.data[at]}; each must be finite"
        )
    return rows


def tidy(matrix: Any, shape: tuple[int, int] | None = None) -> Any:
    from scipy import sparse

    rows = sparse.csr_array(matrix, shape, np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return rows
