"""National Instruments analogue inputs, through NI-DAQmx. It has not run on hardware.

A sample of 1 is the sensor's `range_v`, as it is full scale on a sound card, so one calibration serves every input.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from engine.errors import WallwatchError
from engine.formats.units import STANDARD_GRAVITY
from engine.job import Sensor
from engine.sources.child import Send
from engine.sources.device import Chunk, Device
from engine.sources.source import SourceInfo

PREFIX = "ni:"
USUAL_RATE_HZ = 25600.0
DEFAULT_RANGE_V = 5.0
# The least that IEPE sensors need. Devices differ in what they can supply, so nidaqmx's default of 4 mA will not do.
IEPE_CURRENT_A = 0.002
READ_S = 0.05
BUFFER_S = 5.0
READ_TIMEOUT_S = 2.0
OVERRUNS = (-200279, -200361)
REFERENCE_PRESSURE_PA = 20e-6
# Volts per SI unit for a sensor without `full_scale`. The driver needs one, and it cancels out of the samples.
NOMINAL_SENSITIVITY = 0.01


def ni_devices() -> list[Device]:
    with _driver("NI-DAQmx cannot list its devices") as nidaqmx:
        return [
            Device(PREFIX + device.name, "NI-DAQmx", count, min(USUAL_RATE_HZ, device.ai_max_multi_chan_rate))
            for device in nidaqmx.system.System.local().devices
            if (count := len(device.ai_physical_chans))
        ]


def stream_ni(device: str, rate_hz: float | None, sensors: Sequence[Sensor], send: Send) -> None:
    names = [_physical_channel(device, sensor) for sensor in sensors]
    with _driver(f'The NI device "{device}" failed') as nidaqmx, nidaqmx.Task() as task:
        added = [_add_channel(task, name, sensor) for name, sensor in zip(names, sensors, strict=True)]
        rate_hz = rate_hz or min(USUAL_RATE_HZ, nidaqmx.system.Device(device).ai_max_multi_chan_rate)
        task.timing.cfg_samp_clk_timing(
            rate_hz, sample_mode=nidaqmx.constants.AcquisitionType.CONTINUOUS, samps_per_chan=round(BUFFER_S * rate_hz)
        )
        # The driver moves the rate and the ranges to the nearest that the device has.
        rate_hz = float(task.timing.samp_clk_rate)
        ranges = [channel.ai_rng_high / _range_v(sensor) for (channel, _), sensor in zip(added, sensors, strict=True)]
        channels, columns = tuple((name, "") for name in names), tuple(range(len(names)))
        send(SourceInfo("NI-DAQmx", PREFIX + device, rate_hz, channels, columns, clip_level=min(ranges)))

        full_scales = np.array([full_scale for _, full_scale in added])
        reader = nidaqmx.stream_readers.AnalogMultiChannelReader(task.in_stream)
        buffer = np.empty((len(names), math.ceil(READ_S * rate_hz)))
        task.start()
        lost = False
        while True:
            try:
                reader.read_many_sample(buffer, buffer.shape[1], timeout=READ_TIMEOUT_S)
            except nidaqmx.errors.DaqError as error:
                if error.error_code not in OVERRUNS:
                    raise
                task.stop()
                task.start()
                lost = True
            else:
                send(Chunk((buffer.T / full_scales).astype(np.float32), time.monotonic(), after_loss=lost))
                lost = False


def _physical_channel(device: str, sensor: Sensor) -> str:
    """Channel 1 is ai0. A name is "ai2", or "cDAQ1Mod2/ai0" for another module of the chassis."""
    channel = str(sensor.channel)
    if channel.isdecimal():
        return f"{device}/ai{int(channel) - 1}"
    return channel if "/" in channel else f"{device}/{channel}"


def _range_v(sensor: Sensor) -> float:
    return sensor.range_v or DEFAULT_RANGE_V


def _add_channel(task: Any, name: str, sensor: Sensor) -> tuple[Any, float]:
    """The channel, and what the driver reads at the end of its range."""
    from nidaqmx import constants, system

    channels, range_v = task.ai_channels, _range_v(sensor)
    if not sensor.powered:
        return channels.add_ai_voltage_chan(name, min_val=-range_v, max_val=range_v), range_v
    full_scale = sensor.full_scale or range_v / NOMINAL_SENSITIVITY
    mv_per_unit = 1000 * range_v / full_scale
    offered = system.Device(name.partition("/")[0]).ai_current_int_excit_discrete_vals
    current_a = min((current for current in offered if current >= IEPE_CURRENT_A), default=IEPE_CURRENT_A)
    power = {"current_excit_source": constants.ExcitationSource.INTERNAL, "current_excit_val": current_a}
    span = {"min_val": -full_scale, "max_val": full_scale}
    match sensor.kind:
        case "accelerometer":
            channel = channels.add_ai_accel_chan(
                name,
                units=constants.AccelUnits.METERS_PER_SECOND_SQUARED,
                sensitivity=mv_per_unit * STANDARD_GRAVITY,
                sensitivity_units=constants.AccelSensitivityUnits.MILLIVOLTS_PER_G,
                **span,
                **power,
            )
        case "microphone":
            # The level of a sine that peaks at full scale, which no reading of "level" puts outside the range.
            level_db = 20 * math.log10(full_scale / math.sqrt(2) / REFERENCE_PRESSURE_PA)
            channel = channels.add_ai_microphone_chan(
                name,
                units=constants.SoundPressureUnits.PA,
                mic_sensitivity=mv_per_unit,
                max_snd_press_level=level_db,
                **power,
            )
        case "force":
            channel = channels.add_ai_force_iepe_chan(
                name,
                units=constants.ForceUnits.NEWTONS,
                sensitivity=mv_per_unit,
                sensitivity_units=constants.ForceIEPESensorSensitivityUnits.MILLIVOLTS_PER_NEWTON,
                **span,
                **power,
            )
        case "velocity":
            channel = channels.add_ai_velocity_iepe_chan(
                name,
                units=constants.VelocityUnits.METERS_PER_SECOND,
                sensitivity=mv_per_unit / 1000,
                sensitivity_units=constants.VelocityIEPESensorSensitivityUnits.MILLIVOLTS_PER_MILLIMETER_PER_SECOND,
                **span,
                **power,
            )
        case _:
            raise WallwatchError(f"The {sensor.kind} sensor on {name} cannot take IEPE power. Remove `iepe` from it.")
    return channel, full_scale


@contextmanager
def _driver(failure: str) -> Iterator[Any]:
    try:
        import nidaqmx
        import nidaqmx.stream_readers
        import nidaqmx.system
    except ImportError as error:
        raise WallwatchError("NI devices need the nidaqmx package. Install Wallwatch with its `ni` extra.") from error
    try:
        yield nidaqmx
    except (nidaqmx.errors.DaqNotFoundError, nidaqmx.errors.DaqNotSupportedError) as error:
        raise WallwatchError("NI devices need the NI-DAQmx driver, which is missing. Install it from NI.") from error
    except nidaqmx.errors.Error as error:
        cause = " ".join(str(error).split())
        raise WallwatchError(f"{failure}: {cause}. Check it in NI MAX, and the job's channels and ranges.") from error
