"""A model's users lie in a private file beside it, and a model to share rests on no one user."""

import errno
import json
import os
import pickle
import shutil
import signal
import stat
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest

import exactvec as ev
from exactvec.recommend.histories import Histories, window_profile
from exactvec.support.csr import Csr
from planted_groups import clicks, genres, tastes

OLD = Path(__file__).parents[1] / "stored" / "4" / "log.npz"
PAIR = ["m.npz", "m.npz.users"]
# Only "loner" has the secret, and only "loner" links two groups.
LONER = [("loner", item) for item in ("i0", "secret", "i1")]
KILLED_SAVE = """
import os, signal, sys
import exactvec as ev
model, renames, replace = ev.load(sys.argv[1]), iter(range(int(sys.argv[2]), -1, -1)), os.replace
def counted(*paths):
    if not next(renames):
        os.kill(os.getpid(), signal.SIGKILL)
    replace(*paths)
os.replace = counted
model.save("m.npz")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def with_loner():
    return ev.fit(ev.interaction_pairs(tastes() + LONER), 8, tune=False, subwords=True)


def files():
    return {path.name: path.read_bytes() for path in sorted(Path().iterdir()) if path.is_file()}


def write_log(rows, name="log.csv"):
    Path(name).write_text("user,item\n" + "".join(f"{user},{item}\n" for user, item in rows))


def partners(model, item):
    at = model.keys.index(item)
    rows = (counts.take(slice(at, at + 1)) for counts in model.scoring.counts.values())
    return {model.keys[partner] for row in rows for partner in row.indices}


def test_only_its_owner_may_read_the_users_file(of_users):
    for _ in range(2):
        of_users.save("m.npz")
        assert list(files()) == PAIR
        assert stat.S_IMODE(Path(PAIR[1]).stat().st_mode) == 0o600
        Path(PAIR[1]).chmod(0o644)


def test_a_model_alone_recommends_for_items_and_names_what_is_missing(of_users):
    of_users.save("m.npz")
    alone = ev.load(shutil.copy("m.npz", "copy.npz"))
    for model in alone, pickle.loads(pickle.dumps(alone)):
        assert model.recommend(items="i0") == of_users.recommend(items="i0")
        for ask in (model.recommend, "0"), (model.side, "users"):
            with pytest.raises(ev.InputError, match=r"copy\.npz\.users is missing.*items"):
                ask[0](ask[1])
    with pytest.raises(ev.InputError, match=r"copy\.npz\.users is missing"):
        alone.without_histories()


def test_a_model_whose_users_may_not_be_read_opens_alone_and_keeps_them(of_users, monkeypatch):
    def guarded(path, *arguments, open=Path.open):
        if path.name == PAIR[1]:
            raise PermissionError(errno.EACCES, "Permission denied")
        return open(path, *arguments)

    of_users.save("m.npz")
    before = files()
    with monkeypatch.context() as patch:  # A mode would not stop root.
        patch.setattr(Path, "open", guarded)
        alone = ev.load("m.npz")
    with pytest.raises(ev.InputError, match="not readable by you"):
        alone.recommend("0")
    alone.save("m.npz")
    assert files() == before


def test_two_files_that_do_not_belong_together_are_refused(of_users, with_loner):
    of_users.save("m.npz")
    with_loner.save("other.npz")
    for source, message in ("other.npz.users", "does not belong to m.npz"), ("m.npz", "a model"):
        shutil.copy(source, PAIR[1])
        with pytest.raises(ev.InputError, match=message):
            ev.load("m.npz")
    with pytest.raises(ev.InputError, match=r"holds only users; open other\.npz$"):
        ev.load("other.npz.users")


def test_a_model_with_no_users_removes_and_ignores_a_stale_users_file(of_users):
    of_users.save("old.npz")
    for model in of_users.without_histories(), of_users.side("words"):
        of_users.save("m.npz")
        model.save("m.npz")
        assert not Path(PAIR[1]).exists()
        shutil.copy("old.npz.users", PAIR[1])
        assert getattr(ev.load("m.npz"), "histories", None) is None
    Path(PAIR[1]).write_text("notes")
    model.save("m.npz")
    assert Path(PAIR[1]).read_text() == "notes"


def test_a_link_to_a_model_finds_its_users(of_users, of_sessions):
    of_users.save("m.npz")
    Path("link.npz").symlink_to("m.npz")
    assert ev.load("link.npz").recommend("0") == of_users.recommend("0")
    of_sessions.save("link.npz")
    assert ev.load("m.npz").recommend("0") == of_sessions.recommend("0")


@pytest.mark.parametrize("failing", [0, 1])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "No space"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_old_pair(of_users, of_sessions, monkeypatch, failing, error):
    def fsync(descriptor):
        if next(calls) == failing:
            raise error

    of_users.save("m.npz")
    before, calls = files(), iter(range(2))
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(type(error)) as raised:
        of_sessions.save("m.npz")
    assert files() == before
    assert not isinstance(error, OSError) or raised.value.filename == PAIR[1 - failing]


@pytest.mark.parametrize("renames", range(3))
def test_a_killed_save_leaves_the_old_pair_or_the_new(of_users, of_sessions, renames):
    Path("new").mkdir()
    of_sessions.save("new/m.npz")
    of_users.save("m.npz")
    before = files()
    killed = subprocess.run([sys.executable, "-c", KILLED_SAVE, "new/m.npz", str(renames)])
    assert killed.returncode == -signal.SIGKILL
    expected = of_sessions if renames == 2 else of_users
    assert ev.load("m.npz").recommend("0") == expected.recommend("0")
    holders = [name for name, content in files().items() if b"histories.users" in content]
    assert [Path(name).stat().st_mode & 0o077 for name in holders] == [0, 0]
    of_users.save("m.npz")
    assert files() == before


def test_a_model_of_the_last_release_opens_whole_and_converts_to_a_pair(command_line):
    shutil.copy(OLD, "old.npz")
    assert json.loads(command_line("info old.npz --json")[1])["users are in"] == "old.npz"
    assert "to m.npz and m.npz.users" in command_line("convert old.npz m.npz")[1]
    assert json.loads(command_line("info m.npz --json")[1])["users are in"] == PAIR[1]
    old, new = ev.load("old.npz"), ev.load("m.npz")
    assert new.recommend("u0") == old.recommend("u0") and new.provenance == old.provenance
    assert b'"u0"' in files()["old.npz"] and b'"u0"' not in files()["m.npz"]
    assert old.without_histories().recommend(items="b1")


def test_train_lists_what_it_wrote_and_dropped(command_line):
    write_log(tastes() + LONER)
    train = "train interactions log.csv --dim 4 --no-tune --json -o m.npz -o m.txt"
    assert json.loads(command_line(train)[1])["files"] == ["m.npz", "m.txt", PAIR[1]]
    summary = json.loads(command_line(f"{train} --no-histories")[1])
    assert (summary["files"], summary["items_of_one_user_dropped"]) == (["m.npz", "m.txt"], 1)
    assert [name for name, content in files().items() if b"secret" in content] == ["log.csv"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train interactions log.npz.users -o log.npz", "also an input"),
        (f"convert m.npz {'a' * 251}.npz", "too long"),
        ("convert m.npz users.txt --side users --no-histories", "holds no users"),
    ],
)
def test_a_refused_command_changes_no_file(command_line, of_users, command, message):
    write_log(tastes(), "log.npz.users")
    of_users.save("m.npz")
    before = files()
    status, _, errors = command_line(command)
    assert status and message in errors and files() == before


def test_the_items_and_counts_of_one_user_are_dropped(with_loner):
    assert {"secret", "i1"} <= partners(with_loner, "i0")
    shared = with_loner.without_histories()
    shared.save("m.npz")
    assert b"secret" not in files()["m.npz"] + pickle.dumps(shared) and shared.subwords is None
    assert partners(shared, "i0") == partners(with_loner, "i0") - {"secret", "i1"}
    assert np.array_equal(shared.vectors, with_loner[shared.keys])
    assert dict(shared.recommend(items="i7")) == pytest.approx(
        dict(with_loner.recommend(items="i7")), rel=0.01
    )
    assert (loaded := ev.load("m.npz")).without_histories() is loaded


def test_items_that_their_features_placed_are_kept():
    pairs = ev.interaction_pairs([*tastes(), (0, "i80")], min_count=2, features=genres())
    model = ev.fit(pairs, 8, tune=False)
    shared = model.without_histories()
    assert shared.keys == model.keys and not partners(shared, "i80")


def test_a_log_in_which_nothing_is_shared_is_refused():
    model = ev.fit(ev.interaction_pairs([("a", "x"), ("a", "y"), ("b", "y"), ("b", "z")]), 2)
    with pytest.raises(ev.InputError, match="no model to share"):
        model.without_histories()


def test_the_sessions_of_one_user_count_as_one():
    rows = [(*row, at) for at, row in enumerate(clicks())]
    rows += [(*row, 10_000 * (at // len(LONER)) + at) for at, row in enumerate(LONER * 4)]
    model = ev.fit(ev.session_pairs(rows, gap="1h"), 8, tune=False)
    assert model.scoring.popularity[model.keys.index("secret")] == 4
    assert "i1" in partners(model, "i0")
    shared = model.without_histories()
    assert "secret" not in shared and "i1" not in partners(shared, "i0")
    assert "i5" in partners(shared, "i0")


@pytest.mark.parametrize("profile", [window_profile(2), window_profile(3, before=0)])
def test_a_count_is_shared_if_two_users_added_to_it(random, profile):
    sizes, reach = random.integers(9, size=60), len(profile) // 2
    rows = Csr.of_lengths(sizes, random.integers(25, size=sizes.sum()))
    lists = Histories(rows, 25, owners=random.integers(5, size=60, dtype=np.int32))
    users = defaultdict(set)
    for owner, items in zip(lists.owners, np.split(rows.indices, rows.indptr[1:-1]), strict=True):
        for a, b in np.ndindex(len(items), len(items)):
            if abs(b - a) <= reach and profile[reach + b - a]:
                users[items[a], items[b]].add(owner)
    counts = lists.by_item(profile, 1).rows
    expected = [len(users[pair]) > 1 for pair in zip(counts.row_ids, counts.indices, strict=True)]
    assert lists.is_shared(counts, profile).tolist() == expected and len(set(expected)) == 2


@pytest.mark.parametrize("build", [ev.interaction_pairs, ev.session_pairs])
def test_a_model_without_its_users_is_a_start(tune, build):
    tune(FULL_LIMIT=20, EXACT_CONTEXTS=4, CLUSTERS=3, FEWEST_CONTEXTS=24)
    pairs = build(tastes() + LONER)
    (model := ev.fit(pairs, 8, tune=False)).save("m.npz")
    assert model.definition.clusters is not None
    for start in ev.load(shutil.copy("m.npz", "alone.npz")), model.without_histories():
        continued = ev.fit(pairs, start=start)
        assert continued.recommend("loner") and "secret" not in continued.without_histories()
    assert start.kind == "interactions" or start.embed(pairs, ["secret"]).vectors.any()


def test_what_two_users_had_in_earlier_sessions_is_kept():
    rows = [(*row, at) for at, row in enumerate(clicks())]
    for user in "ana", "bo":
        rows += [(user, "early", 0), (user, "i0", 1), (user, "i5", 10_000)]
    ev.fit(ev.session_pairs(rows, gap="1h"), 8, tune=False).save("m.npz")
    assert partners(ev.load("m.npz").without_histories(), "early") == {"i0"}
