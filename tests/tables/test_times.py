"""Which column of a log is its time, and how that is read. Advice is followed to its result."""

import re
from ast import literal_eval

import numpy as np
import pandas as pd
import pytest

import exactvec as ev


def sessions(source, **options):
    pairs = ev.session_pairs(source, **options)
    indptr, indices, _ = pairs.histories.rows
    return sorted([pairs.keys[at] for at in row] for row in np.split(indices, indptr[1:-1]))


def refusal(source, cause, **options):
    with pytest.raises(ev.InputError, match=cause) as caught:
        ev.session_pairs(source, **options)
    return str(caught.value)


def advised(name, message):
    return [literal_eval(value) for value in re.findall(rf"{name}=('.*?'|[\d.e-]+)", message)]


def log(heading, *cells):
    """One session, whose items are a, b and c in the order of `cells`, and whose rows are not."""
    rows = [f"1;{item};{cell}\n" for item, cell in zip("abc", cells, strict=False)]
    return f"session;item;{heading}\n" + "".join([rows[-1], *rows[:-1]])


DAYS = [f"2031-04-0{day}" for day in (1, 2, 3)]
NINES = "2031-04-01 09:00:00"


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("last_watch_dt", DAYS),
        ("when", DAYS),
        ("click_ts", [1900000001, 1900000002, 1900000003]),
        ("timestamp", [1900000000000000001, 1900000000000000002, 1900000000000000003]),
        ("timestamp", [f"{NINES}.00000000{digit}" for digit in "123"]),
        (
            "time",
            [
                "Tue Apr 01 18:00:09 +0000 2031",
                "Tue, 01 Apr 2031 17:00:10 -0100",
                "Wed Apr  2 09:10:00 2031",
            ],
        ),
        ("time", ["20310401T143000Z", "20310401T143001Z", "20310402T000000Z"]),
        (
            "time;release_date",
            [f"{day};{other}" for day, other in zip(DAYS, DAYS[::-1], strict=True)],
        ),
    ],
)
def test_the_one_time_orders_a_session(saved, heading, cells):
    assert sessions(saved(log(heading, *cells))) == [["a", "b", "c"]]


@pytest.mark.parametrize(
    ("headings", "right", "wrong"),
    [
        ("timestamp;time", DAYS, [40, 5, 20]),
        ("timeframe;eventdate", [100, 4000, 9000], DAYS[:1] * 3),
        ("viewed_at;created_at", DAYS, DAYS[::-1]),
        ("millis;date", [100, 4000, 9000], DAYS[:1] * 3),
        ("step;shop", [1, 2, 3], "xyz"),
    ],
)
def test_a_second_column_that_could_give_the_order_is_asked_about(saved, headings, right, wrong):
    path = saved(log(headings, *(f"{x};{y}" for x, y in zip(right, wrong, strict=True))))
    refusal(path, f'"{headings.partition(";")[0]}".*`columns`')
    assert sessions(path, columns=[1, 2, 3]) == [["a", "b", "c"]]


@pytest.mark.parametrize("heading", ["release_date", "added"])
def test_a_date_of_the_item_is_not_taken_for_the_time(saved, heading):
    dates = dict(zip("cba", DAYS, strict=True))
    rows = [f"{session},{item},{dates[item]}\n" for session in "12" for item in "abc"]
    path = saved(f"session,item,{heading}\n" + "".join(rows))
    refusal(path, heading)
    assert sessions(path, columns="session,item") == [["a", "b", "c"]] * 2


@pytest.mark.parametrize("mark", "/.-")
def test_a_year_of_two_digits_could_come_first(saved, mark):
    path = saved(log("time", "24/01/31 23:50:00", "24/02/01 00:05:00").replace("/", mark))
    formats = advised("time_format", refusal(path, "the year, the day or the month first"))
    assert [sessions(path, time_format=each) for each in formats] == [[["b", "a"]], [["a", "b"]]]


def test_any_other_date_is_read_by_its_format(saved, command_line):
    path = saved(log("time", "09h00 2031", "10h00 2031", "08h00 2032"))
    refusal(path, "line 2: .*time_format")
    assert sessions(path, time_format="%Hh%M %Y") == [["a", "b", "c"]]
    refusal(path, "line 2: .* not a date like '%Y'", time_format="%Y")
    refusal(path, "time_format does not apply", time_format="%Y", columns=[1, 2])
    saved(log("time", "01/02/03", "02/02/03"))
    assert command_line(f"count sessions {path} -o p.npz --time-format %d/%m/%y")[0] == 0


@pytest.mark.parametrize(
    ("times", "advice"),
    [
        ([20310401, 20310401, 20310408, 20310408], "time_format"),
        ([20310401100000, 20310401230000, 20310408100000, 20310408100001], "time_format"),
        ([47939.1, 47939.9, 47946, 47946.5], "gap"),
        ([0, 1000, 1900000000000, 1900000900000], "gap"),
        ([19 * 10**17 + 10**12 * x for x in (0, 80, 900, 901)], "gap"),
    ],
)
def test_a_gap_asks_for_the_unit_of_numbers_that_may_not_be_seconds(times, advice):
    rows = list(zip("uuuu", "abca", times, strict=True))
    [value] = advised(advice, refusal(rows, "may not be seconds", gap="1d"))
    assert sessions(rows, **{"gap": "1d", advice: value}) == [["a", "b"], ["c", "a"]]


@pytest.mark.parametrize("name", ["timestamp", "clicked", None])
def test_a_frames_index_may_be_its_time(name, tmp_path):
    index = pd.to_datetime([DAYS[2], *DAYS[:2]]).rename(name)
    frame = pd.DataFrame({"session": 1, "item": ["c", "a", "b"]}, index)
    frame.to_parquet(path := tmp_path / "log.parquet")
    assert sessions(frame) == sessions(path) == [["a", "b", "c"]]


def test_a_column_that_is_left_over_is_asked_about(saved):
    path = saved("1 1 41 1900000001\n1 1 42 1900000002\n1 2 43 1900000900\n1 2 41 1900000901\n")
    refusal(path, "4 columns; say with `columns`")
    assert sessions(path, columns=[2, 3, 4]) == [["41", "42"], ["43", "41"]]


def test_whole_and_fractional_times_may_lie_in_different_batches():
    times = [*range(70_000), 0.5]
    rows = [(at % 2, "ab"[at % 4 // 2], str(time)) for at, time in enumerate(times)]
    rows[-1] = 0, "c", "0.5"
    assert sessions(rows)[1][:3] == ["a", "c", "b"]


def test_a_date_of_the_user_is_not_taken_for_the_time_of_a_pause(saved):
    path = saved("user,item,since\n" + "".join(f"u,{item},{DAYS[0]}\n" for item in "abc"))
    refusal(path, "the same for each user", gap="1h")
