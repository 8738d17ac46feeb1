from functools import partial

import numpy as np
import pytest

from engine.errors import WallwatchError
from engine.job import Sensor
from engine.sources.device import DROPPED, Device, DeviceSource
from engine.sources.nidaq import ni_devices, stream_ni

nidaqmx = pytest.importorskip("nidaqmx")
from tests.fake_daqmx import TONE_V, FakeDriver, stream_fake  # noqa: E402

TIMEOUT, OVERRUN, DEVICE_OVERRUN = -200284, -200279, -200361


def stream(sensors, *, errors=None, rate_hz=None):
    """What the driver sends until a read times out."""
    driver, sent = FakeDriver(errors or {2: TIMEOUT}), []
    with driver.installed(), pytest.raises(WallwatchError, match=str(TIMEOUT)):
        stream_ni("Dev1", rate_hz, sensors, sent.append)
    driver.api.clear_task.assert_called_once()
    return driver, sent[0], sent[1:]


def test_only_devices_with_analogue_inputs_are_listed():
    with FakeDriver().installed():
        assert ni_devices() == [Device("ni:Dev1", "NI-DAQmx", 4, 25600)]


def test_the_rate_is_the_one_the_driver_chose():
    _, info, _ = stream([Sensor()], rate_hz=20000)
    assert info.rate_hz == 25600


@pytest.mark.parametrize("full_scale", [None, 490.0])
@pytest.mark.parametrize("iepe", [True, False])
@pytest.mark.parametrize("kind", ["accelerometer", "microphone", "force", "velocity"])
def test_a_sample_of_one_is_the_range_whatever_the_sensor(kind, iepe, full_scale):
    driver, info, chunks = stream([Sensor(channel=2, kind=kind, iepe=iepe, full_scale=full_scale, range_v=2)])
    assert chunks[0].samples.max() == pytest.approx(2 * TONE_V / 2, rel=1e-5)
    assert info.clip_level == pytest.approx(5 / 2)
    assert driver.api.create_ai_voltage_chan.called != iepe


def test_the_driver_is_told_the_sensitivity():
    driver, _, _ = stream([Sensor(full_scale=50 * 9.80665)])  # 50 g at 5 V
    assert driver.api.create_ai_accel_chan.call_args.args[7] == pytest.approx(100)


def test_vibration_force_and_tachometer_come_in_the_order_of_the_job():
    sensors = [Sensor(channel="ai3"), Sensor(channel=1, kind="force"), Sensor(channel="Dev1/ai1", kind="tachometer")]
    _, info, chunks = stream(sensors)
    assert [name for name, _ in info.channels] == ["Dev1/ai3", "Dev1/ai0", "Dev1/ai1"]
    assert chunks[0].samples.max(axis=0) * 5 / TONE_V == pytest.approx([4, 1, 2], rel=1e-5)


@pytest.mark.parametrize("code", [OVERRUN, DEVICE_OVERRUN])
def test_an_overrun_restarts_the_task_and_is_reported(code):
    _, _, chunks = stream([Sensor()], errors={1: code, 4: TIMEOUT})
    assert [chunk.after_loss for chunk in chunks] == [False, True, False]


@pytest.mark.parametrize(
    ("sensor", "cause"),
    [
        (Sensor(channel=9), "does not exist"),
        (Sensor(range_v=10), "not a supported value"),
        (Sensor(kind="displacement", iepe=True), "IEPE"),
    ],
)
def test_what_the_device_cannot_do_is_named(sensor, cause):
    with FakeDriver().installed(), pytest.raises(WallwatchError, match=cause):
        stream_ni("Dev1", None, [sensor], print)


def test_a_missing_driver_is_named(monkeypatch):
    def missing(*_):
        raise nidaqmx.errors.DaqNotFoundError("Could not find an installation of NI-DAQmx.")

    monkeypatch.setattr("nidaqmx.utils._select_interpreter", missing)
    with pytest.raises(WallwatchError, match="driver, which is missing"):
        ni_devices()


def test_as_a_source_it_marks_an_overrun_and_reconnects_after_a_time_out():
    source = DeviceSource("ni:Dev1", partial(stream_fake, {2: OVERRUN, 5: TIMEOUT}))
    faults = []
    try:
        source.open([Sensor()])
        while len(faults) < 5:
            block = source.read()
            if len(block.samples) and faults[-1:] != [block.fault]:
                assert np.isnan(block.samples).all() == bool(block.fault)
                faults.append(block.fault)
    finally:
        source.close()
    assert faults[:3] == ["", DROPPED, ""]
    assert str(TIMEOUT) in faults[3]
    assert faults[4] == ""
