"""What the plots are drawn from."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dsp.condition import State
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import Update
from gui.axes import Axis
from gui.desk.cursor import Cursor
from gui.desk.parts_plot import PartsPlot
from gui.overview import Overview
from gui.signal_history import SignalHistory
from gui.theme import state_colours
from gui.timeline import Timeline
from tests.sample_run import write_sample_run


def mode(number, hz, status=Status.TRACKED):
    return ModeEstimate(number, status, Interval(hz, hz - 1, hz + 1), Interval(0.02, 0.019, 0.021))


def update(index, *modes, state=State.STABLE, **more):
    return Update(index, index / 10, 0, state, modes=modes, **more)


def test_a_long_run_keeps_its_newest_history_and_no_more():
    timeline = Timeline(capacity_s=10)
    for index in range(1, 1001):
        timeline.add(update(index, mode(1, 1000 + index)))
    track = timeline.tracks(0, 100, most=1000)[1]
    assert 75 <= len(track.time_s) <= 102
    np.testing.assert_allclose(track.frequency_hz[:, 0], 1000 + 10 * track.time_s)
    assert track.time_s[-1] == 100


def test_a_mode_keeps_its_track_when_others_come_and_go():
    timeline = Timeline(capacity_s=10)
    timeline.add(update(1, mode(1, 900), mode(2, 2000)))
    timeline.add(update(2, mode(1, 5, Status.LOST), mode(2, 2001, Status.PREDICTED)))
    timeline.add(update(3, mode(2, 2002), mode(11, 3000)))
    tracks = timeline.tracks(0, 1, most=100)
    np.testing.assert_equal(tracks[1].frequency_hz[:, 0], [900, np.nan, np.nan])
    np.testing.assert_equal(tracks[2].frequency_hz[:, 0], [2000, 2001, 2002])
    assert tracks[2].tracked.tolist() == [True, False, True]
    assert timeline.numbers == [1, 2, 11]


def test_another_runs_modes_are_matched_by_frequency_and_not_by_number():
    own, other = Timeline(capacity_s=10), Timeline(capacity_s=10)
    own.add(update(1, mode(1, 1000), mode(2, 1060), mode(3, 4000)))
    other.add(update(1, mode(1, 2500), mode(2, 1050), mode(3, 990)))
    matched = own.renumbered(other, 0, 1, most=10)
    assert {number: track.frequency_hz[0, 0] for number, track in matched.items()} == {1: 990, 2: 1050}
    assert other.numbers == [3, 2, 1]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.floats(-1e4, 1e4), st.floats(1e-4, 1e4), st.floats(35, 900))
def test_an_axis_has_ticks_within_it_that_leave_room_for_their_numbers(low, span, size_px):
    ((_, values),) = Axis("left").tickValues(low, low + span, size_px)
    assert all(low - 1e-9 <= value <= low + span + 1e-9 for value in values)
    assert (np.diff(values) / span * size_px > 16.9).all()
    assert len(values) >= (2 if size_px > 90 else 0)


def test_one_chatter_update_in_an_hour_shows_in_the_overview(qtbot):
    timeline = Timeline(capacity_s=3600)
    timeline.rows.allocate(36_000)
    timeline.rows["time_s"][:] = np.arange(1, 36_001) / 10
    timeline.rows["state"][18_017] = 5
    overview = Overview()
    qtbot.addWidget(overview)
    overview.resize(600, 54)
    overview.show_run(timeline, None, (0, 3600))
    image = overview.grab().toImage()
    assert [x for x in range(600) if image.pixelColor(x, 50) == state_colours(State.CHATTER)[0]] == [300]
    timeline.add(update(36_001, state=State.FAULT))  # An alarm shows at once, though it moves nothing by a pixel.
    overview.show_run(timeline, None, (0, 3600.1))
    assert overview.grab().toImage().pixelColor(599, 50) == state_colours(State.FAULT)[0]


def test_the_trend_compares_the_same_pass_of_each_part(qtbot):
    timeline = Timeline(capacity_s=10)
    for index, (part, number, hz) in enumerate([(1, 1, 1000), (1, 2, 1100), (2, 1, 1010), (2, 2, 1089), (3, 1, 1020)]):
        timeline.add(update(2 * index + 1, mode(1, 7), part=part, pass_number=number, in_cut=True))
        timeline.add(update(2 * index + 2, mode(1, hz), part=part, pass_number=number))
    plot = PartsPlot()
    qtbot.addWidget(plot)
    plot.show_parts(timeline.parts, [1])
    assert [(dot.x(), round(dot.y(), 6)) for dot in plot.sketches[0].shapes[-1][1]] == [(1, 0), (2, 1), (3, 2)]
    plot.pass_box.setValue(2)
    assert [(dot.x(), round(dot.y(), 6)) for dot in plot.sketches[0].shapes[-1][1]] == [(1, 0), (2, -1)]


def test_a_saved_run_has_the_same_pass_ends_as_it_had_live(tmp_path):
    run, live = write_sample_run(tmp_path), Timeline(capacity_s=10)
    for index in range(1, 61):
        live.add(run.update_at(index / 10))
    assert Timeline.of(run).parts == live.parts
    assert live.parts[1][1][0].frequency_hz == (2040, 2039, 2041)


@pytest.mark.parametrize(("rate_hz", "tone_hz", "amplitude"), [(25_600, 3210, 2000.0), (2000, 31, 1e-6)])
def test_a_tone_appears_at_its_time_and_frequency(rate_hz, tone_hz, amplitude):
    history, size = SignalHistory(rate_hz=rate_hz, step_s=0.1, capacity_s=10), rate_hz // 10
    time_s = np.arange(4 * rate_hz) / rate_hz
    signal = amplitude * np.sin(2 * np.pi * tone_hz * time_s) * np.exp(-((time_s - 2) ** 2) * 8)
    signal[:size] = np.nan
    for step in range(40):
        history.add(history.measure(signal[step * size : (step + 1) * size], end_s=(step + 1) / 10))
    image = history.image((0, 4), (0, 2 * tone_hz))
    band, column = np.argwhere(image.levels == image.levels.max()).mean(axis=0) + 0.5
    left, bottom, width, height = image.box
    assert bottom + height * band / len(image.levels) == pytest.approx(tone_hz, rel=0.03)
    assert left + width * column / 40 == pytest.approx(2, abs=0.3)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.floats(0.1, 1e4), st.booleans(), st.lists(st.tuples(st.floats(-1e5, 1e5), st.floats(0.01, 100)), max_size=8))
def test_the_cursor_stays_in_the_run_and_in_view(length_s, live, moves):
    cursor = Cursor((0, length_s), live=live)
    for time_s, factor in moves:
        cursor.zoom(factor)
        cursor.seek(time_s)
        assert 0 <= cursor.time_s <= length_s
        assert -1e-9 <= cursor.view_s[0] <= cursor.time_s + 1e-9 <= cursor.view_s[1] + 2e-9
