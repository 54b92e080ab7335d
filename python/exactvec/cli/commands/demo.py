"""exactvec demo"""

import re
import sysconfig
import tokenize
from collections.abc import Iterator
from pathlib import Path

import click

from exactvec.cli.options import threads_option
from exactvec.cli.summary import Summary
from exactvec.fitting import fit
from exactvec.support.display import text_table
from exactvec.support.errors import InputError
from exactvec.text.builders import text_pairs

WORDS = ("socket", "integer", "directory", "thread", "exception", "unicode", "month", "widget")
NEIGHBOURS = 6
# Not every Python has these, and they are not the library's own prose.
SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "idle_test", "pydoc_data"}
# Parsing every module would take longer than the fit.
_DOCSTRING = re.compile(r'^[ \t]*r?"""(.*?)"""', re.MULTILINE | re.DOTALL)


@click.command()
@threads_option
def command(threads: int | None) -> None:
    """Train on the docstrings of Python's standard library, and show a few neighbours."""
    summary = Summary(as_json=False, quiet=False)
    click.echo("Training on the docstrings of Python's standard library.", err=True)
    pairs = text_pairs(_docstrings(), boundary="paragraph", threads=threads, progress=True)
    model = fit(pairs, threads=threads, progress=True)
    summary.add_pairs(pairs)
    summary.add_fit(model)
    summary.print()
    rows = [
        (word, [key for key, _ in model.most_similar(word, topn=NEIGHBOURS)])
        for word in WORDS
        if word in model
    ]
    click.echo(f"\n{text_table(rows, ('word', 'nearest neighbours'))}")
    click.echo("\nOn your own text: exactvec train text book.txt -o vectors.txt")


def _docstrings() -> Iterator[str]:
    library = Path(sysconfig.get_path("stdlib"))
    folders = [path for path in library.iterdir() if path.name not in SKIPPED_FOLDERS]
    modules = [*library.glob("*.py"), *(p for folder in folders for p in folder.glob("**/*.py"))]
    if not modules:
        raise InputError(f"this Python has no source files in {library}, so no demo can run")
    for module in sorted(modules):
        if SKIPPED_FOLDERS.isdisjoint(module.relative_to(library).parts):
            with tokenize.open(module) as file:
                yield from _DOCSTRING.findall(file.read())
