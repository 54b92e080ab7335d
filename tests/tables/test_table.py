import csv
import gzip
import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactvec as ev
from exactvec import InputError
from exactvec.graph.edges import EDGE_ROLES
from exactvec.tables import TableOptions, lines, read_field, read_table

CLEAN = [("ana", "bo", 1.5), ("bo", "cy", 2.0), ("cy", "ana", 0.5)]
BODY = "ana,bo,1.5\nbo,cy,2\ncy,ana,0.5\n"
HEADED = "source,target,weight\n" + BODY
# Longer than the head, and than a batch.
MANY = "".join(f"n{i},n{i + 1},1\n" for i in range(2000))


def edges(path, **options):
    table = read_table(path, EDGE_ROLES, TableOptions(**options))
    columns = [column.tolist() for column in (*table.keys.values(), *table.numbers.values())]
    return list(zip(*columns, strict=True))


SAME_TABLE = {
    "tabs": BODY.replace(",", "\t"),
    "pipes": HEADED.replace(",", " | "),
    "runs of spaces and tabs": "  ana   bo\t1.5 \nbo cy 2\ncy  ana  0.5\n",
    "semicolons and decimal commas": "ana;bo;1,5\nbo;cy;2,0\ncy;ana;0,5\n",
    "spaces and decimal commas": "ana bo 1,5\nbo cy 2,0\ncy ana 0,5\n",
    "quoted decimal commas": 'ana,bo,"1,5"\nbo,cy,2\ncy,ana,"0,5"\n',
    "quotes and padding": '"ana", "bo", 1.5\n bo ,cy,2 \ncy,ana,5e-1',
    "a byte-order mark and CRLF": "\ufeff" + HEADED.replace("\n", "\r\n"),
    "old Mac line ends": HEADED.replace("\n", "\r"),
    "blank rows": "\n\nana,bo,1.5\n  \n,,\nbo,cy,2\ncy,ana,0.5\n,,\n",
    "an empty last column": HEADED.replace("\n", ",\n"),
    "comments": '% sym\n# he said, "hi\nana,bo,1.5\n# ana,cy,9\n#\nbo,cy,2\ncy,ana,0.5\n',
    "a header behind a hash": "#FromNodeId,ToNodeId,Weight\n" + BODY,
    "a header in a comment": "# to,from,weight\nbo,ana,1.5\ncy,bo,2\nana,cy,0.5\n",
    "a comment with no space": "#my list of calls\n" + BODY.replace(",", " "),
    "a header in capitals": "SOURCE ,Target_ID,Weight\n" + BODY,
    "unknown headings": "person,friend,weight\n" + BODY,
    "reordered and extra columns": "w,note,to,from\n1.5,x,bo,ana\n2,,cy,bo\n0.5,y,ana,cy\n",
    "a pandas index": ",source,target,weight\n0,ana,bo,1.5\n1,bo,cy,2\n2,cy,ana,0.5\n",
    "a title above a header": "Who calls whom\n" + HEADED,
    "a title and a blank row": "Who calls whom,,\n,,\n" + BODY,
    "export details": "Exported,today,10:00\nBy,ana\n\n" + HEADED,
    "Excel's separator line": "sep=;\n" + HEADED.replace(",", ";"),
    "a Markdown table": "| from | to | w |\n|---|:---|---|\n" + re.sub("(?m)^(?=.)|,", "|", BODY),
    "export details above unknown headings": "Exported,today\n\nperson,friend,weight\n" + BODY,
    "files joined end to end": "\ufeff" + BODY.replace("\nbo", "\n\ufeffbo"),
    "gzip": gzip.compress(HEADED.encode()),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_a_file_as_people_save_it_gives_the_clean_table(saved, content):
    assert edges(saved(content)) == CLEAN


REFUSED = {
    "": "has no rows",
    "source,target\n": "a header and no rows",
    "ana\nbo\n": "has 1 column",
    "a,b\nb,c\nc,a\nc d\n": "line 4: 1 field, but the table has 2",
    "a,b,1\nb,c\n": "line 2: the weight is missing",
    "a,b\nb,c,1\n": "line 2: 3 fields",
    "from,to\n,c\n": "every row lacks its source or target",
    "a,b,n/a\nb,c,1\n": 'line 1: weight "n/a" is not a number',
    "a,b,1\nb,c,nan\n": 'line 2: weight "nan" is not a finite number',
    "a,b,1\nb,c,1_0\n": 'line 2: weight "1_0" is not a number',
    "a;b;1,250\nb;c;2\n": "could be 1250 or 1.250",
    "a;b;1,5\nb;c;2.5\n": 'line 1: weight "1,5" has a comma, but line 2',
    "a,b,1,5\nb,c,2,5\n": "has 4 columns; say with `columns`",
    "id,person,friend\n1,a,b\n": "say with `columns`",
    "a,b,1700000000\nb,c,1700000500\n": "looks like timestamps",
    "person,friend\na,b\nb,c\n": "line 1: .* could be a header",
    "from,to\nto,be\nbe,from\n": "line 1: .* looks like a header",
    HEADED + "source,target,weight\n": 'line 5: weight "weight"',
    "a b\nb c\n\nfrom to\na c\nb a\n": "line 1: this looks like data",
    "Calls\n" + BODY: "line 1: 1 field",
    'a,b\nb,"c\nc,a\n': "line 2: a quote is not closed",
    'a,b\n"b,c\nc",a\n': "line 2: a quote opens here",
    "Exported,today\n\n" + BODY: "line 1: 2 fields, but the rows below have 3; if it is a title",
    "Survey, May 2020\n\na b 1,5\nb c 2,5\nc a 3,5\n": "line 1: .* if it is a title",
    "0,1\na,b\nb,c\n": 'line 1: "0, 1" could be a header',
    "a;b;1.250\nb;c;12\n": "could be 1250 or 1.2500",
    "1,2.0\n2,3.0\n": 'every target is written like "2.0", but "2" is a key too',
    "1 2 {}\n2 3 {}\n": "to leave that column out",
    "a,b\nb\0,c\n": "line 2: it holds a zero byte",
    "a,b\nb,c\n#a,c\n": 'line 3: "#a" could be a key or a row commented out',
    MANY + '"two\nlines",b,1\n# note\n\nb,c,x\n': 'line 2005: weight "x"',
    MANY + "a,b,1,2\n": "line 2001: 4 fields",
}


@pytest.mark.parametrize(("content", "message"), REFUSED.items(), ids=REFUSED.values())
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(saved, content, message):
    with pytest.raises(InputError, match=message):
        edges(saved(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("person,friend\na,b\nb,c\n", {"header": True}, [("a", "b"), ("b", "c")]),
        ("from,to\nto,from\n", {"header": False}, [("from", "to"), ("to", "from")]),
        ("n,A,B,calls\n1,a,b,3\n", {"columns": ["b", "A", "CALLS"]}, [("b", "a", 3)]),
        ("1 a b\n2 b c\n", {"columns": "2, 3"}, [("a", "b"), ("b", "c")]),
        ("a:b\nb:c\n", {"separator": ":"}, [("a", "b"), ("b", "c")]),
        ("a,b\n#a,c\n", {"comments": True}, [("a", "b")]),
        ("# 1,b\nb,c\n", {"comments": False}, [("# 1", "b"), ("b", "c")]),
        ("é,b\n".encode("utf-16"), {"encoding": "utf-16"}, [("é", "b")]),
        (
            "#python\t#rust\n#rust\t#\n#\tc\n",
            {},
            [("#python", "#rust"), ("#rust", "#"), ("#", "c")],
        ),
        ("left right\n1 2\n2 3\n", {}, [("1", "2"), ("2", "3")]),
        ("1\t2 5\n2\t3 4\n", {}, [("1", "2", 5), ("2", "3", 4)]),
        ("# source target time\n1 2 5\n", {}, [("1", "2")]),
        (",0,1\n0,a,b\n1,b,c\n", {}, [("a", "b"), ("b", "c")]),
        ("1,2.0\n2,3.0\n", {"columns": "1,2"}, [("1", "2.0"), ("2", "3.0")]),
        ("a;b;1.250\nb;c;0.5\n", {}, [("a", "b", 1.25), ("b", "c", 0.5)]),
        ("a b\nc d\n", {}, [("a", "b"), ("c", "d")]),
        ("user,item,timestamp\n7,7,1700000000\n", {}, [("7", "7")]),
    ],
)
def test_options_and_evidence_settle_a_doubt(saved, content, options, expected):
    assert edges(saved(content), **options) == expected


def test_blank_rows_and_padding_far_down_a_file_are_handled_alike(saved):
    found = edges(saved(MANY + ",,\n" + MANY.replace(",", " , ")))
    assert found[:2000] == found[2000:]


def test_what_was_passed_over_is_noted(saved):
    table = read_table(saved("# a\nTitle\nfrom,to,kind\nAna,ana,x\n"), EDGE_ROLES)
    assert table.notes == {
        "header": '"from", "to", "kind"',
        "title lines skipped": 1,
        "comment lines skipped": 1,
        "columns used": '"from" as source, "to" as target',
        "columns not used": '"kind"',
        "look-alike keys kept apart": "'Ana' and 'ana', for one",
    }


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("odd", ["", "\n", "x,y,1,\n", 'x,"y",1\n', 'x,"y\nz",1\n', "# x\n"])
@pytest.mark.parametrize("size", [1, 21, 257])
def test_where_the_chunks_end_changes_no_row_and_no_line(saved, monkeypatch, size, odd, separator):
    rows = MANY.splitlines(keepends=True)[:150]
    path = saved("".join([*rows[:100], odd, *rows[100:]]).replace(",", separator))
    whole = edges(path)
    monkeypatch.setattr(lines, "CHUNK_CHARACTERS", size)
    assert edges(path) == whole
    assert whole[-1] == ("n149", "n150", 1)
    assert read_table(path, EDGE_ROLES).lines[-1] == 150 + odd.count("\n")


def test_a_wrong_encoding_or_a_cut_archive_names_the_file(saved):
    with pytest.raises(InputError, match=r"input\.txt, line 1 is not utf-8 text.*encoding="):
        edges(saved("é,b\n".encode("latin-1")))
    with pytest.raises(InputError, match=r"cut\.gz is cut short"):
        edges(saved(gzip.compress(MANY.encode())[:-20], "cut.gz"))


_KEYS = st.text("ab0 ,;|\t\"'é\u00a0\u2028", min_size=1).filter(lambda key: key == key.strip())


@given(st.lists(st.tuples(_KEYS, _KEYS), min_size=1), st.sampled_from(",;\t|"), st.booleans())
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator, quotes_all):
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("source", "target"), *rows])
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(text.getvalue().encode())
    assert edges(path) == rows


@pytest.mark.parametrize(
    "content",
    [
        'id,Text\n1,"one, two\n# three"\n2,\n3,# four; five\n',
        'Export\n\nid;text\n1;"one, two\n# three"\n2;\n3;"# four; five"\n',
    ],
)
def test_a_field_of_prose_is_streamed_whole(saved, content):
    assert list(read_field(saved(content), "text")) == ["one, two\n# three", "", "# four; five"]


def test_a_field_may_be_long_and_the_only_column(saved):
    assert list(read_field(saved("text\n" + "a b; " * 50_000 + "c"), "text")) == [
        "a b; " * 50_000 + "c"
    ]


def test_an_unknown_field_lists_the_headings(saved):
    with pytest.raises(
        InputError, match=re.escape('no column "body"; its columns are "id", "text"')
    ):
        list(read_field(saved("id,text\n1,a\n"), "body"))


def test_advice_names_an_argument_in_python_and_a_flag_on_the_command_line(saved, command_line):
    path = saved("a,b,1,5\nb,c,2,5\n", "edges.csv")
    with pytest.raises(InputError, match="say with `columns` which"):
        ev.graph_pairs(path)
    assert "say with --columns which" in command_line("train graph edges.csv -o a.npz")[2]


def test_a_long_cell_is_read_and_the_processs_limit_is_left_as_it_was(saved):
    before, key = csv.field_size_limit(), "k" * 200_000
    assert before < len(key)
    assert key in ev.graph_pairs(saved(f'"{key}",b\nb,c\n', "edges.csv"), header=False).keys
    assert csv.field_size_limit() == before


@pytest.mark.parametrize("rows_above", [0, 2000])
def test_a_tab_separated_file_may_quote_nothing(saved, rows_above):
    top = "".join(MANY.splitlines(keepends=True)[:rows_above]).replace(",", "\t")
    path = saved(f'from\tto\tw\n{top}"Weird Al" live\t"7 songs\t1\n\n"Heat"\tb\t2\n')
    assert edges(path)[rows_above:] == [('"Weird Al" live', '"7 songs', 1), ('"Heat"', "b", 2)]


def test_a_quoted_line_break_in_a_tab_separated_file_stays_in_its_cell(saved):
    assert edges(saved('a\t"b\nc"\t1\na\td\t2\n')) == [("a", "b\nc", 1), ("a", "d", 2)]
