"""Progress that can be believed."""

import os
import pty
import re
import sys

import exactvec as ev
from corpora import topic_lines, write_lines
from exactvec.support.progress import stage


def test_no_total_changes_or_is_passed(tmp_path):
    seen, path = [], write_lines(tmp_path / "corpus.txt", topic_lines(300))
    ev.fit(ev.token_pairs(path, progress=seen.append), 4, progress=seen.append)
    assert len({(now.stage, now.total) for now in seen}) == len({now.stage for now in seen}) > 3
    assert all(now.done <= now.total for now in seen if now.total)


def test_a_fit_ends_when_it_said_it_would():
    seen = []
    ev.fit(ev.token_pairs(topic_lines(300)), 4, tol=0.002, progress=seen.append)
    notes = (re.search(r"gaining (.*)%, ends under 0.2%", now.note) for now in seen)
    *earlier, last = (float(found[1]) for found in notes if found)
    assert last <= 0.2 <= min(earlier)


def test_a_terminal_that_reports_no_size_shows_each_stage(monkeypatch):
    screen, terminal = pty.openpty()
    with os.fdopen(screen, "rb", 0) as shown, os.fdopen(terminal, "w") as errors:
        assert os.get_terminal_size(terminal) == (0, 0)
        monkeypatch.setattr(sys, "stderr", errors)
        with stage(True, "counting", 20, "tokens"), stage(True, "starting"):
            print("end", file=errors, flush=True)
        text = b""
        while b"end" not in text:
            text += shown.read(1000)
    assert b"0/20 tokens" in text and b"starting..." in text
