"""The manual's examples run as written, in page order, in an empty folder, and its links hold."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)")
# The examples' commands, as this interpreter.
PRELUDE = 'python() { "$PYTHON" "$@"; }\nexactvec() { python -m exactvec "$@"; }\n'


@pytest.mark.parametrize(
    "page", [page for page, text in PAGES.items() if EXAMPLE.search(text)], ids=lambda p: p.name
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}  # A block may use the names of those before it.
    for language, code in EXAMPLE.findall(PAGES[page]):
        if language == "python":
            exec(code, names)
            continue
        result = subprocess.run(
            ["bash", "-e", "-c", PRELUDE + code],
            env=os.environ | {"PYTHON": sys.executable},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.+)", CODE.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_each_link_leads_to_a_file_and_a_heading():
    links = [(page, *link) for page, text in PAGES.items() for link in LINK.findall(text)]
    assert links
    for page, file, heading in links:
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), f"{page.name} links to {file}"
        assert not heading or heading in anchors(target), f"{page.name} links to {file}#{heading}"


def test_the_readme_links_to_every_page():
    linked = {ROOT / file for file, _ in LINK.findall(PAGES[ROOT / "README.md"])}
    assert set(ROOT.glob("docs/*.md")) <= linked
