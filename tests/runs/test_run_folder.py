import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import Update
from engine.events import Event, EventKind, Gap
from engine.job import Job
from engine.runs import layout
from engine.runs.folder import check_folder, make_folder, new_run_folder
from engine.runs.run import open_run
from engine.runs.writer import RunWriter, add_note

DRAWS = np.random.default_rng(0).normal([2000, 0.01], [0.02, 0.001], (256, 2))
MODES = (
    ModeEstimate(1, Status.TRACKED, Interval(2000, 1999, 2001), Interval(0.01, 0.008, 0.012), 3.5, draws=DRAWS),
    ModeEstimate(2, Status.PREDICTED, Interval(3000, 2900, 3100), Interval(0.02, 0.01, 0.04)),
)
# Air, a first pass that chatters with a lull in it, air, and a second pass.
STORY = "aa" + "ssccscs" + "aa" + "sss"
NAMES = {"a": State.AIR, "s": State.STABLE, "c": State.CHATTER}


def update(index, letter):
    return Update(
        index,
        index / 10,
        index * 100,
        NAMES[letter],
        cause='Chatter, at "900" Hz' if letter == "c" else "",
        spindle_rpm=9000.5,
        chatter_hz=900.0 if letter == "c" else None,
        in_cut=letter != "a",
        pass_number=(index > 2) + (index > 11),
        tool_position=None if letter == "a" else (0.25, 1.0),
        modes=MODES,
    )


def write(folder, updates=None):
    writer = RunWriter(folder, Job(name="Rib"), source={"kind": "file", "name": "cut", "rate_hz": 1000}, seed=7)
    for item in updates or [update(index, letter) for index, letter in enumerate(STORY, 1)]:
        writer.add(item)
    writer.add(Event(EventKind.NOTE, 450, "new\ninsert ☃"))
    writer.save_header(gaps=[Gap(10, 20, "Unplugged")], notices=["A remark"], finished=True)
    writer.close()
    return folder


def test_a_run_gives_back_what_was_written(tmp_path):
    run = open_run(write(tmp_path))
    assert (run.job.name, run.seed, run.finished, run.notices) == ("Rib", 7, True, ("A remark",))
    assert run.events == (Event(EventKind.NOTE, 450, "new\ninsert ☃"),)
    assert run.gaps == (Gap(10, 20, "Unplugged"),)
    assert run.update_at(0.09) is None
    stored = run.update_at(0.57)
    assert replace(stored, modes=()) == replace(update(5, "c"), modes=())
    assert [replace(mode, draws=None) for mode in stored.modes] == [replace(mode, draws=None) for mode in MODES]
    assert stored.modes[1].draws is None


def test_stored_draws_keep_the_spread_of_a_narrow_posterior(tmp_path):
    draws = open_run(write(tmp_path)).update_at(1.0).modes[0].draws
    assert np.all(np.abs(draws - DRAWS[: len(draws)]) < 0.01 * DRAWS.std(axis=0))


def test_the_tables_begin_with_the_published_columns_and_leave_the_unknown_empty(tmp_path):
    write(tmp_path)
    states, estimates = ((tmp_path / name).read_text().splitlines() for name in ("states.csv", "estimates.csv"))
    assert states[0].startswith("time_s,state,spindle_rpm,chatter_hz,")
    assert states[3].startswith("0.3,stable,9000.5,,")
    assert estimates[0].startswith(
        "time_s,mode,status,frequency_hz,frequency_hz_low,frequency_hz_high,"
        "damping_ratio,damping_ratio_low,damping_ratio_high,shape_at_tool,"
    )


def test_passes_and_alarms_are_read_off_the_states(tmp_path):
    run = open_run(write(tmp_path))
    assert [(p.number, p.start_s, p.end_s) for p in run.passes] == [(1, 0.2, 0.9), (2, 1.1, 1.4)]
    assert run.passes[0].chatter_s == pytest.approx(0.3)
    assert [(a.state, a.start_s, a.end_s, a.chatter_hz) for a in run.alarms] == [(State.CHATTER, 0.4, 0.8, 900)]


def test_a_cause_is_never_a_formula(tmp_path):
    write(tmp_path, [replace(update(1, "c"), cause="=1+1\nis clipping")])
    assert open_run(tmp_path).states["cause"][0] == "'=1+1 is clipping"


@settings(max_examples=25, derandomize=True, deadline=None)
@given(shares=st.lists(st.floats(0, 1), min_size=4, max_size=4), zeros=st.integers(0, 50))
def test_a_run_cut_off_anywhere_opens_and_takes_a_note(tmp_path_factory, shares, zeros):
    folder = write(tmp_path_factory.mktemp("run"))
    for name, share in zip((layout.STATES, layout.ESTIMATES, layout.EVENTS, layout.DRAWS), shares, strict=True):
        data = (folder / name).read_bytes()
        heading = data.index(b"\n") + 1 if name.endswith(".csv") else 0
        (folder / name).write_bytes(data[: heading + int(share * (len(data) - heading))] + bytes(zeros))
    add_note(folder, 0.7, "later")
    run = open_run(folder)
    assert run.events[-1] == Event(EventKind.NOTE, 700, "later")
    assert list(run.states["state"]) == [NAMES[letter] for letter in STORY[: len(run.states)]]
    assert len(run.alarms) <= 1 and len(run.passes) <= 2
    assert (run.update_at(run.duration_s) is None) == run.states.empty
    assert run.update_at(run.duration_s + 0.1) is None


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"format": 1}', '{"format": "x"}'])
def test_a_damaged_header_is_named(tmp_path, text):
    (write(tmp_path) / "run.json").write_text(text)
    with pytest.raises(WallwatchError, match=r"run\.json is damaged"):
        open_run(tmp_path)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": layout.RUN_FORMAT + 1}))
    with pytest.raises(WallwatchError, match="Update Wallwatch"):
        open_run(tmp_path)


def test_overwriting_must_be_asked_for_and_spares_other_files(tmp_path):
    (write(tmp_path) / "photo.jpg").write_text("mine")
    with pytest.raises(WallwatchError, match="not empty"):
        make_folder(tmp_path)
    make_folder(tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["photo.jpg"]


@pytest.mark.parametrize("recording", [".", "states.csv", "samples/cut.wav"])
def test_a_run_never_replaces_its_own_recording(tmp_path, recording):
    with pytest.raises(WallwatchError, match="would destroy"):
        check_folder(tmp_path, overwrite=True, recording=tmp_path / recording)


def test_new_folders_are_distinct_and_stay_in_their_parent(tmp_path):
    for _ in range(3):
        folder = new_run_folder("../rib: 2/3?", tmp_path)
        folder.mkdir()
        assert folder.parent == tmp_path and "rib-2-3" in folder.name
