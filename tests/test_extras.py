"""A missing extra names a command that installs it. `.ci/check install` runs that command."""

import json

import pytest

from exactvec.support.extras import import_extra


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        (None, ".[plot]"),
        ({"url": "file:///my%20code", "dir_info": {}}, "exactvec[plot] @ file:///my%20code"),
        (
            {"url": "file:///code", "vcs_info": {"vcs": "git", "commit_id": "1f2e"}},
            "exactvec[plot] @ git+file://localhost/code@1f2e",
        ),
    ],
)
def test_the_command_names_where_exactvec_came_from(origin, requirement, tmp_path, monkeypatch):
    (record := tmp_path / "exactvec-0.dist-info").mkdir()
    if origin:
        (record / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ModuleNotFoundError, match="this needs absent;") as refusal:
        import_extra("absent.part", "plot")
    assert str(refusal.value).endswith(f"run: pip install '{requirement}'")
