import tracemalloc
from datetime import date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from exactvec import InputError, session_pairs
from exactvec.recommend.reading import read_log

JANUARY_31 = 1580428800


def times(log):
    """Numbers as they are, and dates as seconds since 1970."""
    if log.times is None or log.times.dtype.kind != "M":
        return log.times
    return (log.times - np.datetime64(0, "s")) / np.timedelta64(1, "s")


def rows(log):
    numbers = [column.tolist() for column in (log.values, times(log)) if column is not None]
    return list(zip(log.owners.tolist(), log.items.tolist(), *numbers, strict=True))


@pytest.mark.parametrize("name", ["double-colon.dat", "movie-id.csv", "four-columns.data"])
def test_movielens_is_read_in_its_three_spellings(samples, name):
    log = read_log(samples / f"ratings-{name}", "interactions")
    assert (log.owners.distinct, log.items.distinct) == (["1", "2", "3"], ["10", "20", "30"])
    assert rows(log)[:2] == [("1", "10", 5, 1000000001), ("1", "20", 3, 1000000002)]
    assert rows(read_log(samples / f"ratings-{name}", "sessions"))[0] == ("1", "10", 1000000001)


def test_a_log_is_the_same_in_every_form_and_skips_rows_with_no_key(held):
    when = [datetime(2020, 1, 31, 0, 0, second) for second in range(4)]
    source = held({"event_time": when, "sku": ["a", "b", None, "a"], "plays": [1, 2, 3, 4]}
        | {"customer_id": [7, None, 8, 0]})  # fmt: skip
    log = read_log(source, "interactions")
    assert rows(log) == [("7", "a", 1, JANUARY_31), ("0", "a", 4, JANUARY_31 + 3)]
    assert log.notes["rows with an empty key skipped"] == 2
    used = '"customer_id" as user, "sku" as item, "plays" as value, "event_time" as time'
    assert log.notes["columns used"] == used


@pytest.mark.parametrize(
    ("content", "kind", "options", "first"),
    [
        ("userID,artistID,plays\n2,51,9\n", "interactions", {}, ("2", "51", 9)),
        ("user,session,item\nu,s,i\n", "interactions", {}, ("u", "i")),
        ("user,session,item\nu,s,i\n", "sessions", {}, ("s", "i")),
        ("visitorid,event,itemid\nv,view,i\n", "sessions", {}, ("v", "i")),
        ("user,artist,track\nu,a,t\n", "interactions", {}, ("u", "t")),
        (
            "user_id:token\titem_id:token\trating:float\n1\t2\t3\n",
            "interactions",
            {},
            ("1", "2", 3),
        ),
        ("user,game,playtime\nu,g,12\n", "interactions", {}, ("u", "g")),
        ("user,item,OrderDate\nu,i,2020-01-31\n", "interactions", {}, ("u", "i", JANUARY_31)),
        ("1,2020-01-31T00:00:00.000Z,214,0\n", "sessions", {}, ("1", "214", JANUARY_31)),
        ("a,b,c\n1,2,2020-01-31\n", "interactions", {"columns": "b,a,c"}, ("2", "1", JANUARY_31)),
        ("1 2 7\n", "sessions", {}, ("1", "2", 7)),
    ],
)
def test_usual_headings_need_no_option(saved, content, kind, options, first):
    assert rows(read_log(saved(content), kind, **options)) == [first]


def test_a_third_column_is_a_time_if_it_holds_times():
    assert read_log([(1, 2, JANUARY_31)], "interactions").values is None
    assert times(read_log([(1, 2, date(2020, 1, 31))], "interactions")).tolist() == [JANUARY_31]
    assert read_log(np.array([[1, 2, 5]]), "interactions").times is None


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2020-01-31 01:00:00 UTC", "2020-01-31T00:00:01.5Z"], [3600, 1.5]),
        (["2020-01-31T02:00:00+01:00", "2020/1/31 0:01"], [3600, 60]),
        (["31 Jan 2020 00:01", "February 1, 2020", "01-FEB-2020"], [60, 86400, 86400]),
        (["01/02/2020", "31/01/2020"], [86400, 0]),
        (["2/1/20 12:30 AM", "1/31/20 1:00 PM"], [88200, 46800]),
        (["01.02.2020 00:00", "02.02.2020 00:00"], [86400, 172800]),
    ],
)
def test_dates_become_seconds_since_1970(saved, cells, seconds):
    path = saved("session;item;time\n" + "".join(f"s;i;{cell}\n" for cell in cells))
    assert (times(read_log(path, "sessions")) - JANUARY_31).tolist() == seconds


def test_a_frames_time_zone_is_heeded(held):
    when = datetime(2020, 1, 31, 2, tzinfo=timezone(timedelta(hours=2)))
    log = read_log(held({"session": [1], "item": [2], "time": [when]}), "sessions")
    assert times(log).tolist() == [JANUARY_31]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user,item,date\nu,i,01/02/2020\nu,i,03/02/2020\n", "line 2: .* day or the month first"),
        ("user,item,date\nu,i,13/02/2020\nu,i,02/13/2020\n", "line 3: .* not a date like"),
        ("user,item,date\nu,i,2020-02-01\nu,i,\n", "line 3: the time is missing"),
        ("user,item,date\nu,i,2020-02-30\n", "line 2: .* not a date"),
        ("user,item,date\nu,i,20-01-31\n", "line 2: .* the year, the day or the month first"),
        ("user,item,plays,clicks\nu,i,1,2\n", "say with `columns`"),
        ("user,item,start_date,end_date\nu,i,2020-01-01,2020-01-02\n", "the time could be"),
    ],
)
def test_a_doubtful_log_is_refused_with_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_log(saved(content), "interactions")


def test_large_and_missing_ids_are_not_rounded():
    ids = pd.array([2**53 + 1, None, 2**53, -3], "Int64")
    log = read_log(pd.DataFrame({"user": ids, "item": [10, 0, 100, 0]}), "interactions")
    assert rows(log) == [(str(2**53 + 1), "10"), (str(2**53), "100"), ("-3", "0")]


def test_a_frame_of_integers_takes_no_object_for_each_cell():
    ids = np.random.default_rng(0).integers(1000, 2000, (10**6, 2))
    frame = pd.DataFrame(ids, columns=["user", "item"])
    read_log(frame[:9], "interactions")
    tracemalloc.start()
    log = read_log(frame, "interactions")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * len(ids)
    assert np.array_equal(np.array(log.items.distinct, int)[log.items.codes], ids[:, 1])


@pytest.mark.parametrize(
    ("content", "kind", "columns"),
    [
        ("visitorid,itemid,transactionid\nv,a,\nv,b,7\n", "sessions", "visitorid,itemid"),
        ("session_id;user_id;item_id\nv;NA;a\nv;NA;b\n", "interactions", "session_id,item_id"),
    ],
)
def test_an_owner_that_is_often_missing_beside_a_full_one_is_questioned(
    saved, content, kind, columns
):
    with pytest.raises(InputError, match=r"could be .* a row that lacks it is skipped"):
        read_log(saved(content), kind)
    assert rows(read_log(saved(content), kind, columns=columns)) == [("v", "a"), ("v", "b")]


def test_a_rating_is_not_taken_for_the_session(saved):
    with pytest.raises(InputError, match='"rating" is no session'):
        read_log(saved("movieId,rating\n1,5\n2,5\n"), "sessions")


def test_a_gap_cuts_each_users_log_and_not_each_session(saved):
    path = saved("session,user,item,time\ns,u,a,0\nt,u,b,10\nt,u,c,9000\nt,u,a,9010\n")
    summary = session_pairs(path, gap="30m").summary
    assert (summary["users"], summary["sessions"]) == (1, 2)
    assert summary["columns used"].startswith('"user" as user')
