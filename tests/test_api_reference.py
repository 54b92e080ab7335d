"""docs/api.md lists the public names as they are.

A heading names a module or a class, and the first column of each table under it names members.
"""

import ast
import doctest
import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest

import exactvec as ev
from exactvec.model import evaluation

PAGE = (Path(__file__).resolve().parents[1] / "docs" / "api.md").read_text("utf-8")
SECTIONS = {
    owner: re.findall(r"`(.+?)`", " ".join(re.findall(r"^\| (.+?) \|", body, re.MULTILINE)))
    for owner, body in re.findall(r"^## `(.+?)`\n(.*?)(?=^## |\Z)", PAGE, re.MULTILINE | re.DOTALL)
}
CLASSES = [owner for owner in SECTIONS if inspect.isclass(resolve_name(owner))]
# Other stages use these, and users have no need to.
INTERNAL = {
    "exactvec.Pairs": {"weights", "recount", "size", "model_keys", "on_by_default"},
    "exactvec.Embedding": {
        "space",
        "conditional",
        "readout",
        "recommender",
        "subwords",
        "documents",
        "facts",
        "key_of",
    },
}


def listed(owner):
    return {entry.partition("(")[0] for entry in SECTIONS[owner]}


def public_members(owner):
    cls = resolve_name(owner)
    names = {*vars(cls), *(field.name for field in fields(cls))}
    return {name for name in names if not name.startswith("_")} - INTERNAL.get(owner, set())


def as_written(owner, entry):
    """A function always stands with its signature; a class does if the page gives it one."""
    name = entry.partition("(")[0]
    if owner in CLASSES:
        member = getattr(resolve_name(owner), name, None)
    else:
        member = resolve_name(f"{owner}.{name}")
    if not inspect.isfunction(member) and entry == name:
        return name
    parameters = inspect.signature(member).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(plain)}".replace("'", '"')


@pytest.mark.parametrize("owner", SECTIONS)
def test_the_signatures_are_the_real_ones(owner):
    assert SECTIONS[owner]
    for entry in SECTIONS[owner]:
        assert entry == (real := as_written(owner, entry)), f"in docs/api.md, write `{real}`"


@pytest.mark.parametrize("owner", CLASSES)
def test_a_class_is_listed_with_all_its_public_members(owner):
    assert listed(owner) == public_members(owner)


def test_every_exported_name_is_listed():
    assert listed("exactvec") == {*ev.__all__, "ExactEmbedding"}
    functions = {f"evaluation.{name}" for name in evaluation.__all__ if name.islower()}
    assert functions <= listed("exactvec.model")


def test_editors_are_shown_the_same_names():
    stub = ast.parse(Path(ev.__file__).with_suffix(".pyi").read_text("utf-8"))
    imports = [node for node in stub.body if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names}
    assert homes == {name: getattr(ev, name).__module__ for name in listed("exactvec")}


def functions_of(owner):
    found = [
        getattr(resolve_name(owner), name, None)
        if owner in CLASSES
        else resolve_name(f"{owner}.{name}")
        for name in sorted(listed(owner))
    ]
    return list(filter(inspect.isfunction, found))


@pytest.mark.parametrize("owner", SECTIONS)
def test_each_function_documents_its_arguments_and_its_result(owner):
    for function in functions_of(owner):
        signature, text = inspect.signature(function), inspect.getdoc(function)
        described = re.findall(r"\w+", " ".join(re.findall(r"^    ([\w, ]+):", text, re.MULTILINE)))
        missing = set(signature.parameters) - {"self", *described}
        assert not missing, f"{function.__qualname__} does not describe {missing}"
        assert signature.return_annotation is None or "Returns:" in text, function.__qualname__


@pytest.mark.parametrize(
    "function", [*functions_of("exactvec"), ev.ExactEmbedding], ids=lambda x: x.__name__
)
def test_each_top_level_function_has_an_example_that_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"ev": ev, "np": np}
    example = doctest.DocTestParser().get_doctest(
        function.__doc__, names, function.__name__, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name in ev.__all__ if name.endswith("_pairs")])
def test_an_unknown_keyword_names_the_public_function(name):
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'size'"):
        getattr(ev, name)([], size=3)


def test_the_theory_needs_no_import_of_its_own():
    call = "import exactvec as ev; print(ev.theory.spectral.leading_eigenvector.__name__)"
    assert subprocess.check_output([sys.executable, "-c", call]).strip() == b"leading_eigenvector"
