from pathlib import Path

import pytest

from engine import atomic
from engine.errors import WallwatchError


def hold_open(monkeypatch, *, refusals):
    """As Windows answers while another program has the file open."""
    replace, left = Path.replace, [None] * refusals

    def refuse(draft, path):
        if left:
            left.pop()
            raise PermissionError(13, "Access is denied")
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(atomic.time, "sleep", lambda _: None)


def test_a_file_that_is_open_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    hold_open(monkeypatch, refusals=2)
    atomic.write_atomically(tmp_path / "run.json", b"new")
    assert (tmp_path / "run.json").read_bytes() == b"new"


def test_a_file_that_stays_open_keeps_its_content_and_no_draft_is_left(tmp_path, monkeypatch):
    (path := tmp_path / "run.json").write_bytes(b"old")
    hold_open(monkeypatch, refusals=100)
    with pytest.raises(WallwatchError, match="Access is denied"):
        atomic.write_atomically(path, b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
