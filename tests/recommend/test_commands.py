"""`exactvec recommend`, and what the other commands do with a model of a log."""

import csv
import json
import re

import pytest

import exactvec as ev
from planted_groups import ITEMS, tastes

FORMULAS = ["=1+1", "+x", "-2+3", "@sum(a)", '="b"\nc']
HARMLESS = ["-5", "+.5", "-", "a=b", "'quoted", 'q"r', "a,b", "two\nlines", "é", "007"]


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture
def run(command_line, of_users, tmp_path):
    """Run a command that must succeed, beside model.npz and names.csv. Returns its output."""
    of_users.save(tmp_path / "model.npz")
    titles = [(f"i{k}", f"Film-{k}") for k in range(ITEMS)]
    write_csv(tmp_path / "names.csv", [("id", "title"), *titles, ("gone", "Film-5")])

    def succeed(command):
        status, output, errors = command_line(command)
        assert not status, errors
        return output

    return succeed


def test_csv_escapes_formulas_and_nothing_else_and_json_lines_nothing(run, tmp_path):
    keys = FORMULAS + HARMLESS
    model = ev.fit(
        ev.interaction_pairs([(key, keys[at - k]) for at, key in enumerate(keys) for k in (0, 1)]),
        2,
    )
    model.save(tmp_path / "odd.npz")
    write_csv(tmp_path / "titles.csv", [("id", "title"), *zip(keys, keys, strict=True)])
    run("recommend odd.npz --all --top 99 --names titles.csv -o all.csv")
    run("recommend odd.npz --all --top 99 -o all.jsonl")

    shown = {key: "'" * (key in FORMULAS) + key for key in keys}
    with (tmp_path / "all.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["user", "rank", "item", "score", "name"]
    expected = [
        [shown[user], str(rank), shown[item], f"{score:.6g}", shown[item]]
        for user in keys
        for rank, (item, score) in enumerate(model.recommend(user, 99), 1)
    ]
    assert sorted(rows) == sorted(expected)
    records = map(json.loads, (tmp_path / "all.jsonl").read_text().splitlines())
    found = {each["user"]: [tuple(item.values()) for item in each["items"]] for each in records}
    assert found == {user: model.recommend(user, 99) for user in keys}


def test_everyones_list_is_the_same_on_the_screen_and_at_any_thread_count(run, tmp_path):
    run("recommend model.npz --all -o all.csv --threads 1")
    assert run("recommend model.npz --all --threads 3") == (tmp_path / "all.csv").read_text()
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 1 + 300 * 10


def test_lists_of_items_limit_what_is_offered(run, saved):
    saved("i1\ni2\n\ni3\nunknown\n", "allowed.txt")
    saved("i2\n", "banned.txt")
    found = json.loads(
        run("recommend model.npz 0 --allowed allowed.txt --banned banned.txt --json")
    )
    assert {row["item"] for row in found["0"]} == {"i1", "i3"}
    assert "nothing is left" in run(
        "recommend model.npz 0 --allowed banned.txt --banned banned.txt"
    )


@pytest.mark.parametrize(
    ("command", "field"), [("recommend model.npz --items", "item"), ("similar model.npz", "key")]
)
def test_titles_are_shown_and_may_be_typed(run, command, field):
    [titled] = json.loads(run(f"{command} film-5 --names names.csv --json")).values()
    [plain] = json.loads(run(f"{command} i5 --json")).values()
    assert titled == [row | {"name": f"Film-{row[field][1:]}"} for row in plain]


def test_between_spaces_a_title_is_the_rest_of_its_line(run, tmp_path):
    (tmp_path / "names.txt").write_text("i5 The Fifth Film\ni6 Six\ni7 Film Seven\n")
    assert run("similar model.npz i5 --names names.txt").startswith("The Fifth Film\n")


def test_an_empty_file_bans_nothing(run, tmp_path):
    (tmp_path / "none.txt").touch()
    command = "recommend model.npz --items i5"
    assert run(f"{command} --banned none.txt") == run(command)


def test_a_plot_shows_titles(run, tmp_path):
    pytest.importorskip("matplotlib")
    run("plot model.npz -o plot.svg --names names.csv")
    assert "Film-" in (tmp_path / "plot.svg").read_text()


def test_the_summary_says_what_was_read_tried_and_kept(run, tmp_path):
    rows = [(5, item, user) for user, item in tastes()]
    write_csv(tmp_path / "log.csv", [("rating", "movieId", "userId"), *rows])
    summary = run("train interactions log.csv --dim 8 -o a.npz")
    for words in '"userId" as user', '"movieId" as item', "by popularity", "--no-histories":
        assert words in summary
    run("train interactions log.csv --dim 8 --no-histories -o b.npz")
    run("convert a.npz c.npz --no-histories")
    assert (tmp_path / "b.npz").read_bytes() == (tmp_path / "c.npz").read_bytes()
    run("convert a.npz users.vec --side users")
    assert ev.load(tmp_path / "users.vec").keys == list(map(str, range(300)))


@pytest.mark.parametrize("kind", ["interactions", "sessions"])
def test_only_the_users_file_names_a_user(run, tmp_path, kind):
    rows = [(f"{'Zed' if user % 2 else 'zed'}{user // 2}", item) for user, item in tastes()]
    write_csv(tmp_path / "log.csv", [("user", "item"), *rows])
    assert "look-alike" in run(f"train {kind} log.csv --dim 8 -o a.npz")
    run(f"train {kind} log.csv --dim 8 --no-histories -o b.npz")
    run("convert a.npz c.npz --no-histories")
    naming = [path for path in tmp_path.iterdir() if re.search(rb"[Zz]ed\d", path.read_bytes())]
    assert {path.name for path in naming} == {"log.csv", "a.npz.users"}
    assert "look-alike" in run("info a.npz")


def test_a_held_out_log_is_scored_beside_popularity(run, tmp_path):
    write_csv(tmp_path / "later.csv", [("user", "item"), *tastes(seed=1)])
    for score in json.loads(
        run("evaluate model.npz --interactions later.csv --sessions later.csv --json")
    )["results"]:
        assert score["ndcg"] > 4 * score["popularity_ndcg"] > 0


def test_held_out_sessions_may_come_through_a_pipe(run, cli):
    rows = "".join(f"{session},{item}\n" for session, item in tastes(3000))
    arguments = "evaluate", "model.npz", "--sessions", "-", "--json"
    [score] = json.loads(cli(*arguments, input=f"Clicks\n\nsession,item\n{rows}").stdout)["results"]
    assert score["used"] == 3000 * 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name some users"),
        ("0 --all", "does not go with --all"),
        ("0 nobody -o out.csv", "no user 'nobody'"),
        ("--all -o out.txt", ".csv or .jsonl"),
        ("--all --names names.csv -o names.csv", "also an input"),
    ],
)
def test_a_refused_command_writes_nothing(run, command_line, tmp_path, arguments, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, errors = command_line(f"recommend model.npz {arguments}")
    assert status and message in errors
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
