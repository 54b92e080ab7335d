"""Keys in CSV and TSV files are text in a spreadsheet, and stay distinct."""

import csv
import io
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactvec as ev
from corpora import bits
from exactvec.support.display import escape_formulas, unescape_formulas
from exactvec.text.builders import read_vocabulary

CELLS = {
    "=1+1": "'=1+1",
    "tea;=1+1": "tea;'=1+1",
    "＝1+1": "'＝1+1",
    "@bo": "'@bo",
    "'@bo": "''@bo",
    '"=1"': '\'"=1"',
    "-5": "-5",
    "'tis": "'tis",
}


@settings(max_examples=500)
@given(st.text("='\"-5;,\t\n a"))
@example("'-5")
def test_escaping_can_be_undone_and_leaves_no_cell_that_starts_a_formula(text):
    escaped = escape_formulas(text)
    assert unescape_formulas(escaped) == text
    assert not any(re.match(r'[" ]*=.', cell) for cell in re.split("[,;\t\n]", escaped))


def test_recommendations_escape_users_and_items(command_line):
    keys = list(CELLS)
    log = [(key, keys[at - step]) for at, key in enumerate(keys) for step in (0, 1)]
    ev.fit(ev.interaction_pairs(log), 2).save("m.npz")
    _, *rows = csv.reader(io.StringIO(command_line("recommend m.npz --all")[1]))
    assert {row[0] for row in rows} == {row[2] for row in rows} == set(CELLS.values())


@pytest.mark.parametrize("phrases", [False, True])
def test_a_vocabulary_file_is_escaped_and_reads_back(tmp_path, phrases):
    lines, path = [list(CELLS)] * 5, tmp_path / "v.tsv"
    read_vocabulary("tokens", lines, phrases=phrases).save(path)
    rows = path.read_text("utf-8").splitlines()[1:]
    assert not any(re.search(r'(^|[,;])[" ]*[=＝@]', row) for row in rows)
    assert phrases or sorted(rows) == sorted(f"{cell}\t5" for cell in CELLS.values())
    expected = ev.token_pairs(lines, phrases=phrases)
    assert bits(ev.token_pairs(lines, vocabulary=path)) == bits(expected)


def test_a_vocabulary_file_of_the_first_version_has_no_escapes(saved):
    path = saved(
        '# exactvec vocabulary 1 {"kind": "tokens", "min_count": 1, "max_vocab": null, '
        '"dropped": 0, "keys": 2}\n\'@bo\t1\n@bo\t1\n'
    )
    pairs = ev.token_pairs([["@bo", "'@bo"]], vocabulary=path)
    assert (pairs.keys, pairs.summary["tokens kept"]) == (["'@bo", "@bo"], 2)
