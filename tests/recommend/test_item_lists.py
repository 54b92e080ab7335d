"""A file of banned or allowed items takes effect, or is refused."""

import json

import pytest

import exactvec as ev


@pytest.fixture
def offered(command_line, saved):
    """The items that are offered to someone who has item 1, or else the error."""
    log = [(user, 1 + (user + step) % 4) for user in range(8) for step in (0, 1)]
    ev.fit(ev.interaction_pairs(log), 2).save("m.npz")
    saved("id,title\n1,One\n2,Two\n3,Three\n4,Four\n", "names.csv")

    def run(lines, options="--banned list.txt"):
        saved(lines, "list.txt")
        status, output, errors = command_line(f"recommend m.npz --items 1 {options} --json")
        return errors if status else sorted(row["item"] for row in json.loads(output)["1"])

    return run


@pytest.mark.parametrize("lines", ["2\n", "2.0\n", "2\trecalled\n", "gone\n2\n", "two\n"])
def test_an_item_is_listed_by_its_key_or_title(offered, lines):
    assert offered(lines, "--banned list.txt --names names.csv") == ["3", "4"]
    assert offered(lines, "--allowed list.txt --names names.csv") == ["2"]


def test_titles_need_the_names(offered):
    assert "none of these items, such as 'Two'" in offered("Two\n")
    assert "pass --names" in offered("Two\n")


@pytest.mark.parametrize("lines", ["2;recalled\n", "3\n2, recalled\n"])
def test_a_note_beside_an_item_is_refused(offered, lines):
    assert "give the items alone" in offered(lines)
