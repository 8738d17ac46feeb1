"""The input is a recording played through the real capture thread. The sound card itself has its own tests."""

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt

from benchmarks.tap import simulate_taps
from engine.dsp.frf import Response
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.force_route import ForceResponse
from engine.estimation.intervals import interval_around
from engine.estimation.update import Update
from engine.job import Job, Sensor
from engine.sources.device import Device
from engine.sources.devices import DeviceList
from engine.sources.replay import ReplaySource
from gui import setup_input
from gui.response_panel import ResponsePanel
from gui.settings import settings
from gui.setup_page import SetupPage
from gui.tap_panel import TapPanel

RATE_HZ = 8000
PATIENCE_MS = 60_000
MODES = [(400, 0.01, 1e6), (1100, 0.004, 6e6)]


@pytest.fixture
def plug_in(monkeypatch, tmp_path):
    def plug_in(signal, kind="sound card"):
        path = tmp_path / "input.wav"
        soundfile.write(path, signal, RATE_HZ, subtype="PCM_24")
        devices = DeviceList((Device("Built-in", kind, 2, RATE_HZ), Device("USB", kind, 2, RATE_HZ)), ())
        monkeypatch.setattr(setup_input, "list_devices", lambda: devices)
        monkeypatch.setattr(setup_input, "device_source", lambda name, rate_hz: ReplaySource(path, speed=5))
        return path

    return plug_in


def shown(qtbot, widget):
    qtbot.addWidget(widget)
    widget.show()
    return widget


def tone(hz=159.2, amplitude=0.1):
    time_s = np.arange(200 * RATE_HZ) / RATE_HZ
    return amplitude * np.sin(2 * np.pi * hz * time_s) + np.random.default_rng(0).normal(0, 1e-4, len(time_s))


def listening(qtbot):
    page = shown(qtbot, SetupPage())
    qtbot.waitUntil(page.start.isEnabled, timeout=PATIENCE_MS)
    return page


def enter(qtbot, line, text):
    line.selectAll()
    qtbot.keyClicks(line, text)
    qtbot.keyClick(line, Qt.Key.Key_Return)


def test_set_up_meters_calibrates_learns_tones_and_starts(qtbot, plug_in):
    plug_in(tone())
    page = listening(qtbot)
    assert page.cards[0].reading.text() == "Peak -20 dB"
    for button in (page.cards[0].calibrate, page.air_run):
        with qtbot.waitSignal(page.job_changed, timeout=PATIENCE_MS):
            button.click()
    page.storage.only_cuts.setChecked(True)
    with qtbot.waitSignal(page.start_requested, timeout=PATIENCE_MS) as signal:
        page.start.click()
    (plan,) = signal.args
    assert plan.job.sensor[0].full_scale == pytest.approx(9.81 * np.sqrt(2) / 0.1, rel=0.005)
    assert plan.job.machine.tones_hz == pytest.approx([159.2], abs=0.2)
    assert not plan.keep_air and plan.folder.parent == page.storage.folder and page.listener.released


def test_a_data_sheet_sensitivity_gives_the_full_scale(qtbot, plug_in):
    plug_in(tone(), "NI-DAQmx")
    page = listening(qtbot)
    with qtbot.waitSignal(page.job_changed) as signal:
        enter(qtbot, page.cards[0].sensitivity, "10")
    assert signal.args[0].sensor[0].full_scale == pytest.approx(500 * 9.80665)
    with qtbot.waitSignal(page.job_changed) as signal:
        enter(qtbot, page.cards[0].range_v, "10")
    assert signal.args[0].sensor[0].full_scale == pytest.approx(1000 * 9.80665)


@pytest.mark.parametrize(("gain", "text"), [(0, "No signal"), (30, "Clipping")])
def test_the_meter_names_a_bad_level_and_calibration_is_refused(qtbot, plug_in, gain, text):
    plug_in(np.clip(gain * tone(), -1, 1))
    card = listening(qtbot).cards[0]
    assert card.reading.text().startswith(text)
    card.calibrate.click()
    qtbot.waitUntil(lambda: "try again" in card.status.text(), timeout=PATIENCE_MS)


def test_the_last_settings_come_back_and_a_missing_device_is_not_replaced(qtbot, plug_in):
    plug_in(tone())
    page = listening(qtbot)
    qtbot.keyClick(page.input.devices, Qt.Key.Key_Down)
    page.storage.only_cuts.setChecked(True)
    page.close()
    again = listening(qtbot)
    assert again.input.device.name == "USB" and again.storage.only_cuts.isChecked()
    settings().setValue("input/device", "Gone")
    third = shown(qtbot, SetupPage())
    qtbot.waitUntil(lambda: "Gone" in third.input.problem.text(), timeout=PATIENCE_MS)
    assert third.input.device is None and not third.start.isEnabled()


def test_without_any_input_set_up_says_what_is_missing(qtbot, monkeypatch):
    monkeypatch.setattr(setup_input, "list_devices", lambda: DeviceList((), ("PortAudio is missing.",)))
    page = shown(qtbot, SetupPage())
    qtbot.waitUntil(lambda: "PortAudio is missing." in page.input.problem.text(), timeout=PATIENCE_MS)
    assert not page.start.isEnabled()


def taps():
    blows = [(1.0 + i, 100) for i in range(6)] + [(2.03, 50)]
    force, response = simulate_taps(MODES, blows, rate_hz=RATE_HZ, seconds=9, contact_s=6e-4)
    return np.column_stack([response / 4000, force / 500])


def test_live_taps_become_the_tools_modes(qtbot, plug_in):
    plug_in(taps())
    panel = shown(qtbot, TapPanel())
    panel.set_job(Job(name="Rib", sensor=(Sensor(full_scale=4000, range_v=1),)))
    panel.input.hammer.update(channel=2, sensitivity=2)
    panel.purpose.setCurrentText("The tool")
    qtbot.waitUntil(lambda: panel.input.picker.device is not None, timeout=PATIENCE_MS)
    panel.input.start.click()
    qtbot.waitUntil(lambda: panel.prompt.text() == "2 modes from 5 good taps", timeout=PATIENCE_MS)
    assert "double hit" in panel.taps.item(1).text() and panel.listener.capture is None
    with qtbot.waitSignal(panel.job_changed) as signal:
        panel.use.click()
    (job,) = signal.args
    assert job.name == "Rib" and not job.mode
    found = [(mode.frequency_hz, mode.damping_ratio, 1e6 * mode.stiffness_n_per_um) for mode in job.tool.mode]
    assert np.array(found) == pytest.approx(np.array(MODES), rel=0.03)


def test_a_tap_after_the_cut_is_shown_against_the_tracked_modes(qtbot, plug_in):
    path = plug_in(taps())
    panel = shown(qtbot, TapPanel())
    tracked = ModeEstimate(1, Status.TRACKED, interval_around(408, 1e-3), interval_around(0.0102, 0.05))
    panel.show_update(Update(1, 0.1, 800, "air", modes=(tracked,)))
    panel.purpose.setCurrentIndex(2)
    panel.open_files([path])
    table = panel.results.table
    qtbot.waitUntil(lambda: table.rowCount() == 2, timeout=PATIENCE_MS)
    assert "+2 %  ✗ differs" in table.item(0, 5).text() and "✓ agrees" in table.item(0, 6).text()
    assert table.item(1, 5).text() == "not tracked" and not panel.use.isVisible()


def test_a_hammers_sensitivity_is_refused_without_the_inputs_range(qtbot, plug_in):
    plug_in(taps())
    panel = shown(qtbot, TapPanel())
    panel.input.hammer.update(channel=2, sensitivity=2)
    qtbot.waitUntil(lambda: panel.input.picker.device is not None, timeout=PATIENCE_MS)
    panel.input.start.click()
    assert "input's range" in panel.problem.text() and panel.listener.released


def test_a_file_without_taps_says_so(qtbot, plug_in):
    path = plug_in(tone()[:RATE_HZ])
    panel = shown(qtbot, TapPanel())
    panel.open_files([path])
    qtbot.waitUntil(lambda: "input.wav: No tap was found" in panel.problem.text(), timeout=PATIENCE_MS)
    assert not panel.use.isEnabled()


def test_the_response_panel_shows_filled_lines_apart_and_a_dropped_update(qtbot):
    panel = shown(qtbot, ResponsePanel())
    assert "Add a force sensor" in panel.hint.text() and not panel.plot.isVisible()
    f = np.array([500.0, 1000, 1500])
    response = Response(f, np.full(3, 1e-6 + 0j), np.full(3, 0.9))
    good = ForceResponse(response, f > 1000, response.values, 0.9, True, True, {1: interval_around(3.1e6, 0.05)})
    panel.show_update(Update(1, 0.1, 800, "stable", response=good))
    assert [list(axis) for axis in panel.plot.filled.getData()] == [[1500], [-120]]
    assert "mode 1: 3.1" in panel.stiffness.text()
    panel.show_update(
        Update(2, 0.2, 1600, "stable", response=ForceResponse(response, f > 0, None, 0.3, False, True, {}))
    )
    assert "dropped" in panel.status.text() and "3.1" not in panel.stiffness.text()
