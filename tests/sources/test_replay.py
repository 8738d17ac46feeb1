import time

import numpy as np
import pytest
import soundfile

from engine.events import Gap
from engine.job import Sensor
from engine.sources.capture import Capture
from engine.sources.replay import NO_SAMPLES, ReplaySource

RATE_HZ = 8000


@pytest.fixture
def signal():
    return np.random.default_rng(0).uniform(-1, 1, (RATE_HZ + 123, 3)).astype(np.float32)


def saved(folder, signal):
    soundfile.write(folder / "cut.wav", signal, RATE_HZ, "FLOAT")
    return folder / "cut.wav"


def test_a_capture_gives_every_sample_in_the_order_of_the_sensors(tmp_path, signal):
    capture = Capture(ReplaySource(saved(tmp_path, signal)), [Sensor(channel=3), Sensor(channel=1)])
    capture.join()
    assert np.array_equal(capture.take(), signal[:, [2, 0]])
    assert capture.take().shape == (0, 2)


def test_a_capture_says_why_it_could_not_start(tmp_path, signal):
    capture = Capture(ReplaySource(saved(tmp_path, signal)), [Sensor(channel=4)])
    capture.join()
    assert 'no channel "4"' in capture.error


def test_missing_samples_and_a_runs_gaps_come_as_faults(tmp_path, signal):
    signal[100:110] = np.nan
    source = ReplaySource(saved(tmp_path, signal), gaps=[Gap(3990, 4500, "Unplugged")])
    source.open([Sensor()])
    faults = [block.fault for block in iter(source.read, None) for _ in block.samples]
    assert faults == [""] * 100 + [NO_SAMPLES] * 10 + [""] * 3880 + ["Unplugged"] * 510 + [""] * (len(signal) - 4500)


def test_a_paced_replay_waits_while_paused_and_never_runs_ahead(tmp_path, signal):
    source = ReplaySource(saved(tmp_path, signal), speed=0)
    source.open([Sensor()])
    assert len(source.read().samples) == 0
    source.pace.speed = 4
    start = time.monotonic()
    assert np.array_equal(np.concatenate([block.samples for block in iter(source.read, None)]), signal)
    assert time.monotonic() - start >= 1 / 4
