"""The replay desk, on the real engine."""

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage

from engine.events import EventKind
from engine.job import load_job
from engine.physics.simulator import save_cut
from engine.runs.run import open_run
from engine.worker import replay_plan
from gui import dialogs
from tests.gui.desktop import answer, calm_cut, drop, finished, messages, seek, type_in, wait
from tests.short_cut import carry_out


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cut")
    save_cut(calm_cut(), folder)
    return folder / "cut.flac"


@pytest.fixture(scope="module")
def run(recording):
    carry_out(replay_plan(recording, job=load_job(recording.with_name("job.toml"))), folder=recording.parent / "run")
    return recording.parent / "run"


@pytest.fixture
def session(qtbot, window, run):
    window.open(run)
    return finished(qtbot, window)


def test_a_dropped_recording_and_job_give_what_the_command_gives(qtbot, window, recording, run):
    drop(window, recording, recording.with_name("job.toml"))
    session = finished(qtbot, window)
    assert (session.folder / "estimates.csv").read_bytes() == (run / "estimates.csv").read_bytes()
    seek(qtbot, window, 2.0)
    truth = calm_cut().truth
    true_hz = truth.frequency_hz[abs(truth.time_s - 2).argmin(), 0]
    assert float(window.desk.table.item(0, 1).text()) == pytest.approx(true_hz, rel=0.01)
    assert (window.desk.tiles.state.caption, window.desk.tiles.state.value) == ("REPLAY at 0:02.0", "STABLE")

    window.show_page(window.start_page)
    wait(qtbot, window.start_page.recent.topLevelItemCount)
    window.start_page.recent.itemActivated.emit(window.start_page.recent.topLevelItem(0), 0)
    reopened = finished(qtbot, window, after=session)
    for name in ("time_s", "state", "cutting", "number", "tracked", "intervals"):
        np.testing.assert_allclose(reopened.timeline.rows[name], session.timeline.rows[name], rtol=1e-4)


def test_the_cursor_is_one_across_the_plots_and_shows_that_instants_posterior(qtbot, window, session, run):
    desk = window.desk
    qtbot.mouseClick(desk.overview, Qt.LeftButton, pos=QPoint(desk.overview.width() // 2, 20))
    time_s = desk.cursor_.time_s
    assert time_s == pytest.approx(session.span_s[1] / 2, abs=0.02)
    seek(qtbot, window, time_s)
    assert [line.value() for line in desk.plots.cursors] == [time_s] * 3
    stored = open_run(run).update_at(time_s).modes[0].draws
    kind, dots, _ = desk.posterior.sketches[0].shapes[0]
    assert kind == "dots"
    np.testing.assert_allclose([(dot.x(), dot.y() / 100) for dot in dots], stored)
    end = round(desk.moment.time_s * 25600)
    np.testing.assert_allclose(desk.moment.samples[0], calm_cut().signal[end - 2560 : end, 0], atol=1e-4)


def test_play_runs_to_the_end_and_listening_starts_at_the_cursor(qtbot, window, session, monkeypatch):
    desk, heard = window.desk, []
    wait(qtbot, lambda: len(session.signal.rows) > 100)
    monkeypatch.setattr(desk.transport.speaker, "play", lambda blocks, rate_hz: heard.append(next(blocks)))
    desk.seek(2.0)
    qtbot.keyClick(window, Qt.Key_L)
    qtbot.keyClick(window, Qt.Key_Space)
    desk.transport.refresh()
    assert np.corrcoef(heard[0], calm_cut().signal[51200 : 51200 + len(heard[0]), 0])[0, 1] > 0.98
    desk.transport.speed.setCurrentText("20×")
    wait(qtbot, lambda: not desk.cursor_.playing)
    assert desk.cursor_.time_s == session.span_s[1]
    assert not desk.transport.listen.isChecked()


def test_a_run_opens_on_a_steady_cut_with_draws_and_plays_from_its_start(qtbot, window, run):
    window.open(run)
    wait(qtbot, lambda: window.desk.cursor_.parked and window.desk.moment)
    assert window.desk.moment.state == "stable" and window.desk.moment.modes[0].draws is not None
    window.desk.transport.toggle()
    assert (window.desk.cursor_.playing, window.desk.cursor_.time_s) == (True, 0)


def test_each_panel_fits_its_tab_and_can_take_the_whole_page(qtbot, window, session):
    desk = window.desk
    for panel in desk.panels.values():
        desk.tabs.setCurrentWidget(panel)
        wait(qtbot, lambda panel=panel: panel.built)
        assert panel.panel.heightForWidth(panel.width()) < 300
    qtbot.keyClick(window, Qt.Key_E)
    wait(qtbot, lambda: desk.tabs.width() > 1300)
    qtbot.keyClick(window, Qt.Key_E)
    wait(qtbot, lambda: desk.tabs.width() < 700 and desk.plots.isVisible())


def test_analysing_again_makes_a_new_run_with_the_old_one_over_it(qtbot, window, session, run):
    answer(lambda dialog: (dialog.rpm.setValue(7000), dialog.accept()))
    window.commands.again.trigger()
    again = finished(qtbot, window, after=session)
    assert again.folder != run
    assert (open_run(again.folder).job.cut.spindle_rpm, open_run(run).job.cut.spindle_rpm) == (7000, 7200)
    window.controls.overlay(run)
    wait(qtbot, lambda: [name for name, _ in again.overlays] == ["before", "run"])
    window.frame()
    styles = {
        pen.style() for kind, _, pen in window.desk.plots.sketches[window.desk.plots.damping].shapes if kind == "bold"
    }
    assert styles == {Qt.SolidLine, Qt.DotLine, Qt.DashDotLine}

    seek(qtbot, window, 1.2)
    type_in("burr here")
    window.commands.note.trigger()
    wait(qtbot, lambda: any(mark.note for mark in again.timeline.marks))
    notes = [(e.sample, e.text) for e in open_run(again.folder).events if e.kind == EventKind.NOTE]
    assert notes == [(round(1.2 * 25600), "burr here")]


def test_every_panel_and_theme_draws(qtbot, window, session):
    for dark in (True, False):
        window.commands.dark.setChecked(dark)
        for tab in range(window.desk.tabs.count()):
            window.desk.tabs.setCurrentIndex(tab)
            window.frame()
        assert (window.grab().toImage().pixelColor(2, 400).lightness() < 128) == dark
    qtbot.mouseClick(window.desk.table.viewport(), Qt.LeftButton, pos=QPoint(10, 10))
    window.frame()
    assert window.desk.plots.frequency.getAxis("left").labelText == "Frequency (Hz)"


def test_exports_write_their_files(qtbot, window, session, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "file_to_save", lambda parent, title, name: tmp_path / name)
    for ending, action in window.exports.actions.items():
        action.trigger()
        wait(qtbot, lambda ending=ending: (tmp_path / f"run{ending}").exists() or messages(window))
    assert not messages(window)
    assert QImage(str(tmp_path / "run-plots.png")).size() == 2 * window.desk.plots.size()


def test_a_file_that_cannot_be_read_is_named_and_the_run_stays(qtbot, window, session, tmp_path):
    bad = tmp_path / "notes.wav"
    bad.write_text("not a sound")
    window.open(bad)
    wait(qtbot, lambda: messages(window))
    assert "notes.wav" in messages(window)[0]
    assert window.session is session


def test_a_run_whose_recording_is_gone_still_shows_its_results(qtbot, window, tmp_path):
    soundfile.write(tmp_path / "cut.wav", calm_cut().signal[:25600], 25600)
    carry_out(replay_plan(tmp_path / "cut.wav", job=calm_cut().job), folder=tmp_path / "run")
    (tmp_path / "cut.wav").unlink()
    window.open(tmp_path / "run")
    assert finished(qtbot, window).timeline.end_s == 1.0
    assert "cut.wav is gone" in window.notice_bar.text()
    assert not window.commands.again.isEnabled()
