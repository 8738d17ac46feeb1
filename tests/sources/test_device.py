import os
import sys

import numpy as np
import pytest

from engine.errors import WallwatchError
from engine.job import Sensor
from engine.sources.device import Chunk, DeviceSource, RateCheck
from engine.sources.devices import device_source
from engine.sources.soundcard import sound_cards


def check_rate(true_hz, *, stall_at_s=None):
    """The faults reported in ten seconds of a device that claims 48 kHz, whose chunks come up to 30 ms late."""
    check, rng, faults, arrival_s = RateCheck(48000), np.random.default_rng(0), [], 0
    for end_s in np.arange(1, 500) * 960 / true_hz:
        stalled = stall_at_s is not None and stall_at_s < end_s < stall_at_s + 0.5
        arrival_s = max(arrival_s, stall_at_s + 0.5 if stalled else end_s + rng.uniform(0, 0.03))
        check.see(Chunk(np.zeros((960, 1)), 100.3 + arrival_s))
        faults.append(check.fault)
    return faults


@pytest.mark.parametrize("stall_at_s", [None, 0.1, 4.5])
def test_jitter_a_stall_and_a_crystals_error_are_not_a_wrong_rate(stall_at_s):
    assert not any(check_rate(48010, stall_at_s=stall_at_s))


@pytest.mark.parametrize("true_hz", [44100, 51200])
def test_a_device_that_runs_at_another_rate_than_it_says_is_a_fault(true_hz):
    fault = check_rate(true_hz)[-1]
    assert float(fault.split("about ")[1].split()[0]) == pytest.approx(true_hz, rel=0.005)


def test_a_missing_portaudio_is_named(monkeypatch, tmp_path):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    with pytest.raises(WallwatchError, match="libportaudio2"):
        sound_cards()


@pytest.mark.parametrize("rate_hz", [0, -1, float("nan"), 1e9])
def test_an_impossible_rate_is_refused(rate_hz):
    with pytest.raises(WallwatchError, match="Give a rate"):
        device_source("any", rate_hz=rate_hz)


def crash(_sensors, _send):
    os._exit(1)


def test_a_driver_that_takes_its_process_down_is_an_error_here():
    source = DeviceSource("any", crash)
    with pytest.raises(WallwatchError, match="crashed"):
        source.open([Sensor()])
    source.close()
