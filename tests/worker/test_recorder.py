import errno
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from engine.dsp.condition import State
from engine.estimation.update import Update
from engine.formats.rawstore import read_raw
from engine.runs.journal import Journal
from engine.sources.source import SourceInfo
from engine.worker import recorder as module
from engine.worker.recorder import Recorder

INFO = SourceInfo("sound card", "card", 100, (("Input 1", ""),), (0,))


@pytest.fixture
def record(tmp_path, monkeypatch):
    """Records in step with a monitor whose verdict at each time is `state_at(time_s)`, or None while it is behind."""
    monkeypatch.setattr(module, "SYNC_INTERVAL_S", 0)
    monkeypatch.setattr("os.fsync", lambda _: None)

    def run(seconds, state_at, *, keep_air=True):
        reports = module.queue.SimpleQueue()
        recorder = Recorder(tmp_path, INFO, keep_air=keep_air, on_sync=lambda *report: reports.put(report))
        heard = []
        for index in range(1, seconds * 10 + 1):
            state = state_at(index / 10)
            recorder.put((index - 1) * 10, np.full((10, 1), index, np.float32))
            heard.append(reports.get(timeout=30))
            if state:
                recorder.see(Update(index, index / 10, index * 10, state))
        recorder.close()
        return recorder, np.isfinite(read_raw(tmp_path).read()[:, 0]), heard

    return run


def cut_from_20_to_25(time_s):
    return State.STABLE if 20 < time_s <= 25 else State.AIR


def test_everything_is_kept_unless_asked(record):
    _, kept, _ = record(40, cut_from_20_to_25)
    assert len(kept) == 4000 and kept.all()


def test_only_cuts_and_their_margins_are_kept_when_asked(record):
    _, kept, _ = record(40, cut_from_20_to_25, keep_air=False)
    assert len(kept) == 4000
    assert kept[1700:2800].all()
    assert not kept[400:1600].any() and not kept[2900:3600].any()


def test_what_the_monitor_has_not_judged_is_kept(record):
    _, kept, _ = record(20, lambda time_s: State.AIR if time_s < 10 else None, keep_air=False)
    assert kept[990:].all()


def test_the_hours_left_are_the_room_over_the_data_rate(record, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=module.RESERVE_BYTES + 2 * 3600 * 400))
    assert record(1, cut_from_20_to_25)[2][-1] == (2, "")


def test_recording_pauses_on_a_nearly_full_disk_and_resumes_when_there_is_room(record, monkeypatch):
    disk = SimpleNamespace(free=1e12)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)

    def fill_and_free(time_s):
        disk.free = 1000 if 2 <= time_s < 4 else 1e12

    recorder, kept, heard = record(6, fill_and_free)
    assert recorder.unsaved == [(200, 400)]
    assert np.flatnonzero(~kept).tolist() == list(range(200, 400))
    assert "is full" in heard[30][1] and heard[-1][1] == ""


def test_a_write_that_fails_half_way_leaves_no_trace(tmp_path):
    journal = Journal(tmp_path / "rows")
    journal.append(b"first\n")
    file = journal._file

    def write(data):
        if len(data) < 7:
            raise OSError(errno.ENOSPC, "No space left on device")
        return file.write(data[:3])

    journal._file = SimpleNamespace(write=write, truncate=file.truncate)
    with pytest.raises(OSError):
        journal.append(b"second\n")
    journal._file = file
    journal.append(b"third\n")
    journal.close()
    assert (tmp_path / "rows").read_bytes() == b"first\nthird\n"
