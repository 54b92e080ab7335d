"""Each command imports only what it needs, so that it starts quickly."""

import os

import pytest

EXTRAS = {"matplotlib", "sklearn", "distributed", "gensim", "pandas"}


@pytest.mark.parametrize(
    ("command", "unused"),
    [
        ("--help", {"numpy", "exactvec._core", "importlib.metadata"}),
        ("train tokens pairs.txt --min-count 1 -o v.txt", {"scipy", "regex", "pyarrow", *EXTRAS}),
        ("train text pairs.txt --min-count 1 -o v.txt", {"pyarrow", *EXTRAS}),
        ("train graph pairs.txt -o v.txt", {"regex", *EXTRAS}),
    ],
)
def test_a_command_leaves_heavy_modules_alone(cli, saved, command, unused):
    saved("a b\nb c\nc a\nc d\n", "pairs.txt")
    log = cli(*command.split(), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & unused
