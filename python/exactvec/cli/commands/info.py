"""exactvec info"""

import platform
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import click

from exactvec import __version__, _core
from exactvec.cli.options import json_option, limit_option, refuse_unused
from exactvec.cli.summary import print_json
from exactvec.jobs import load, load_pairs
from exactvec.model.formats import MODEL, suffix_of
from exactvec.pairs import PAIRS_FORMAT
from exactvec.storage.archive import read_header
from exactvec.storage.users import users_path
from exactvec.support.display import flat_rows, text_table
from exactvec.support.errors import EXTRAS
from exactvec.support.resources import resolve_threads


@click.command()
@click.argument("path", required=False, metavar="[FILE]")
@limit_option
@json_option
def command(path: str | None, limit: int | None, as_json: bool) -> None:
    """Describe this installation, or a model, a pairs file or a vector file."""
    if path is None:
        refuse_unused(["limit"], "applies to a FILE")
    facts = _installation() if path is None else _file(path, limit)
    if as_json:
        print_json(facts)
    else:
        click.echo(text_table(flat_rows(facts)))


def _installation() -> dict[str, Any]:
    return {
        "version": __version__,
        "python": platform.python_version(),
        "numpy": version("numpy"),
        "instruction_set": _core.instruction_set(),
        "openmp": _core.has_openmp(),
        "threads": resolve_threads(None) if _core.has_openmp() else 1,
        "extras": {extra: find_spec(module) is not None for extra, module in EXTRAS.items()},
    }


def _file(path: str, limit: int | None) -> dict[str, Any]:
    header = read_header(path) if limit is None and suffix_of(path) == MODEL else {}
    if header.get("format") == PAIRS_FORMAT.name:
        return {"file": path, "holds": "pairs", **load_pairs(path).describe()}
    model = load(path, limit)
    holds = "vectors" if model.context_vectors is None else "model"
    facts = {"file": path, "holds": holds, **model.facts()}
    if getattr(model, "histories", None):  # Up to version 5, a model held its own.
        facts["users are in"] = str(users_path(path)) if "users" in header else path
    return facts
