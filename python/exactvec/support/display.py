"""Small tables, for a terminal or a notebook, and text for a spreadsheet."""

import html
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

Rows = Iterable[Sequence[object]]
KEYS_SHOWN = 8
# Control characters, and the others that XML, and so SVG, cannot hold.
_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_CELL_STYLE = "text-align: left; white-space: pre-wrap"
# A spreadsheet may start a cell after any of these signs, depending on its locale.
_CELL_START = r"(?<![^,;\t\r\n])"
# It takes -5 for a number, and a lone dash for text. An apostrophe in front does not exempt a
# formula, so that `'@bo` and `@bo` stay distinct.
_FORMULA = r"""(?![-+](?:\d+(?:\.\d*)?|\.\d+)\Z)(?:['"]|[^\S\t\r\n])*[-+=@－＋＝＠](?s:.)"""
_TO_ESCAPE = re.compile(f"{_CELL_START}(?={_FORMULA})")
_ESCAPE = re.compile(f"{_CELL_START}'(?={_FORMULA})")


def escape_formulas(text: str, mark: str = "'") -> str:
    """Put `mark` before each part that a spreadsheet could run."""
    return _TO_ESCAPE.sub(mark, text)


def unescape_formulas(text: str) -> str:
    return _ESCAPE.sub("", text)


def cell_text(value: object) -> str:
    """A value as people read it. Control characters are spelled out, so that keys stay text."""
    if value is None:
        return "-"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{int(value):,}"
    if isinstance(value, Real):
        return f"{float(value):,.0f}" if abs(float(value)) >= 1e5 else f"{float(value):,.6g}"
    if isinstance(value, list | tuple):
        return ", ".join(map(cell_text, value))
    return _UNSHOWABLE.sub(lambda found: ascii(found[0])[1:-1], str(value))


def flat_rows(facts: Mapping[str, Any], indent: str = "") -> Iterator[tuple[str, object]]:
    """A (name, value) row for each fact that is known. Nested facts are indented."""
    for name, value in facts.items():
        label = indent + name.replace("_", " ")
        if isinstance(value, Mapping):
            yield from [(label, "")] if value else []
            yield from flat_rows(value, indent + "  ")
        elif value is not None:
            yield label, value


def text_table(rows: Rows, header: Sequence[str] = (), indent: str = "") -> str:
    """Left-aligned columns. Every row has the same length."""
    cells = [[cell_text(value) for value in row] for row in [header, *rows] if row]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join((indent + "  ".join(map(str.ljust, row, widths))).rstrip() for row in cells)


def html_table(title: str, rows: Rows, header: Sequence[str] = ()) -> str:
    """A table for `_repr_html_`, with everything escaped."""

    def line(tag: str, row: Sequence[object]) -> str:
        cells = (f'<{tag} style="{_CELL_STYLE}">{_escape(value)}</{tag}>' for value in row)
        return f"<tr>{''.join(cells)}</tr>" if row else ""

    body = line("th", header) + "".join(line("td", row) for row in rows)
    # These classes stop MathJax, in Jupyter's old and new versions, from typesetting $x$.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}<caption>{_escape(title)}</caption>{body}</table>"


def _escape(value: object) -> str:
    return html.escape(cell_text(value))
