"""A missing extra names a command that installs it. `.ci/check install` runs that command."""

import re
from pathlib import Path

import pytest

from exactvec.support.errors import PACKAGES, import_extra


@pytest.mark.parametrize("extra", PACKAGES)
def test_the_command_names_the_extras_package(extra):
    with pytest.raises(ModuleNotFoundError, match="this needs absent;") as refusal:
        import_extra("absent.part", extra)
    project = (Path(__file__).parents[1] / "pyproject.toml").read_text()
    for package in str(refusal.value).split("run: pip install ")[1].split():
        assert re.search(rf'^{extra} = \[".*\b{package}\b', project, re.MULTILINE)
