"""version_1/ was written by Wallwatch 0.1.0, and is never regenerated: every later version must read it.

It is 1.5 s of a 300 Hz mode with 0.5 % damping, tapped at 0.45 s, with a tenth of a second missing.
"""

from pathlib import Path

import numpy as np
import pytest

from engine.events import EventKind, Gap
from engine.formats import open_recording
from engine.runs.run import open_run
from engine.worker import replay_plan
from tests.short_cut import carry_out

FOLDER = Path(__file__).parent / "version_1"


def test_a_version_1_run_opens():
    run = open_run(FOLDER)
    assert (run.job.name, run.duration_s, run.finished) == ("Tapped rib", 1.5, True)
    assert [(event.kind, event.sample) for event in run.events] == [(EventKind.NOTE, 2000), (EventKind.GAP, 5200)]
    assert run.gaps == (Gap(5200, 5600, "The input dropped samples"),)
    assert run.advice[0]["reason"] == "There is no spindle."
    mode = run.update_at(1.0).modes[0]
    assert mode.frequency_hz.value == pytest.approx(300, rel=0.01)
    assert np.median(mode.draws[:, 0]) == pytest.approx(300, rel=0.01)
    assert np.array_equal(np.flatnonzero(np.isnan(open_recording(FOLDER).read())), np.arange(5200, 5600))


def test_a_version_1_run_can_be_analysed_again(tmp_path):
    carry_out(replay_plan(FOLDER), folder=tmp_path)
    again = open_run(tmp_path)
    assert again.events == open_run(FOLDER).events
    assert again.update_at(1.2).modes[0].frequency_hz.value == pytest.approx(300, rel=0.01)
