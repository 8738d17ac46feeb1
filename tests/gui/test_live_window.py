"""The window at the machine, on the real engine."""

import pytest
from PySide6.QtCore import Qt

from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.events import EventKind
from engine.runs.numbers import UNKNOWN
from engine.runs.run import open_run
from gui import dialogs
from tests.gui.desktop import Machine, answer, finished, messages, press, seek, type_in, wait


@pytest.fixture
def machine(qtbot, window):
    machine = Machine(qtbot, window)
    machine.play(0, 1.5)
    return machine


def test_the_operator_reads_state_speed_pass_and_modes(window, machine):
    tiles, truth = window.operator.tiles, machine.cut.truth
    at = abs(truth.time_s - 1.5).argmin()
    assert (tiles.state.caption, tiles.state.value, tiles.state.state) == ("LIVE", "STABLE", State.STABLE)
    assert float(tiles.speed.value.split()[0]) == pytest.approx(truth.spindle_rpm[at], rel=0.002)
    assert tiles.progress.value == "1 of 9"
    assert float(window.operator.modes[0].value.split()[0]) == pytest.approx(truth.frequency_hz[at, 0], rel=0.05)
    assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 700


def test_a_stalled_engine_never_leaves_green_or_old_numbers(window, machine):
    machine.now += 1.5
    window.frame()
    tiles = window.operator.tiles
    assert (tiles.state.value, tiles.state.state) == ("FAULT", State.FAULT)
    assert {tiles.speed.value, tiles.advice.value, window.operator.modes[0].value} == {UNKNOWN}
    machine.play(1.5, 1.7)
    assert tiles.state.value == "STABLE"
    assert "stalled" in window.alarm_bar.text.text() and window.alarm_bar.isVisible()


def test_an_engine_that_dies_shows_why(qtbot, window, machine):
    machine.fail(WallwatchError("The driver has gone."))
    wait(qtbot, lambda: window.operator.tiles.state.value == "FAULT")
    assert window.operator.tiles.state.detail == "The driver has gone."
    assert window.alarm_bar.isVisible()


def test_an_alarm_stays_on_every_page_and_sounds_until_acknowledged(qtbot, window, machine, monkeypatch):
    sounds = []
    monkeypatch.setattr(window.controls.speaker, "play", lambda *_: sounds.append("on"))
    monkeypatch.setattr(window.controls.speaker, "stop", lambda: sounds.append("off"))
    window.commands.sound.trigger()
    machine.play(1.5, 1.9, gain=0)
    assert window.operator.tiles.state.value == "FAULT"
    machine.play(1.9, 2.9)
    assert window.operator.tiles.state.value != "FAULT"
    window.show_page(window.start_page)
    assert window.alarm_bar.isVisible() and window.alarm_bar.text.text().startswith("FAULT at 0:01.")
    assert window.chip.label.isVisible()
    qtbot.keyClick(window, Qt.Key_A)
    wait(qtbot, window.alarm_bar.isHidden)
    assert sounds == ["on", "off"]


def test_the_operators_actions_are_shown_and_recorded(qtbot, window, machine):
    commands, tiles = window.commands, window.operator.tiles
    type_in("<b>new insert</b>")
    commands.note.trigger()
    answer(lambda dialog: (dialog.setIntValue(4), dialog.accept()))
    commands.set_pass.trigger()
    machine.play(1.5, 1.7)
    assert tiles.progress.value == "4 of 9"
    window.activateWindow()  # Offscreen, a closed dialog does not give the focus back.
    wait(qtbot, window.isActiveWindow)
    qtbot.keyClick(window, Qt.Key_F7)
    machine.play(1.7, 1.9)
    assert "suspended" in tiles.progress.detail and "suspended" in window.notice_bar.text()
    qtbot.keyClick(window, Qt.Key_F7)
    qtbot.keyClick(window, Qt.Key_F5)
    machine.play(1.9, 2.1)
    assert tiles.progress.detail == "part 2"
    press("Stop")
    commands.stop.trigger()
    wait(qtbot, lambda: tiles.state.value == "STOPPED")
    kinds = [event.kind for event in open_run(machine.session.folder).events]
    assert kinds == [EventKind.NOTE, EventKind.SET_PASS, EventKind.SUSPEND, EventKind.RESUME, EventKind.NEXT_PART]

    window.show_page(window.desk)
    assert window.desk.transport.replay.isVisible()
    window.desk.transport.replay.click()
    replay = finished(qtbot, window, after=machine.session)
    assert [mark.text for mark in replay.timeline.marks if mark.note] == ["<b>new insert</b>"]
    assert replay.recording.samples == 21 * 2560


def test_looking_back_leaves_the_state_live(qtbot, window, machine):
    window.show_page(window.desk)
    seek(qtbot, window, 0.3)
    assert window.desk.moment.state != State.STABLE
    assert window.desk.tiles.state.value == "STABLE"
    assert window.desk.instant.text() == "Modes at 0:00.3, not live"
    window.desk.transport.follow.click()
    wait(qtbot, lambda: window.desk.instant.text() == "Modes now")


def test_a_table_is_exported_while_the_run_goes_on(qtbot, window, machine, tmp_path, monkeypatch):
    monkeypatch.setattr(dialogs, "file_to_save", lambda *_: tmp_path / "states.csv")
    window.exports.actions["-states.csv"].trigger()
    machine.play(1.5, 1.7)
    wait(qtbot, lambda: (tmp_path / "states.csv").exists() or messages(window))
    assert "\n1.4,stable," in (tmp_path / "states.csv").read_text(encoding="utf-8")


def test_closing_during_a_run_asks_first(qtbot, window, machine):
    wait(qtbot, lambda: "h left" in window.status_bar.disk.text())
    assert "on the" in window.status_bar.model.text()
    assert not window.page_actions[window.pages.setup].isEnabled()
    press("Cancel")
    assert not window.close()
    machine.play(1.5, 1.7)
    press("Stop and close")
    assert window.close()
    wait(qtbot, lambda: machine.session.worker.status.done)
    assert open_run(machine.session.folder).finished


def test_the_demo_is_labelled_and_draws_the_truth(qtbot, window):
    window.start_page.buttons[window.commands.demo].click()
    wait(qtbot, lambda: window.session is not None and window.session.timeline.end_s > 0.5)
    assert window.stack.currentWidget() is window.desk
    assert window.desk.tiles.state.caption == "SIMULATED"
    assert "Dashed: true" in window.desk.transport.key.text()
