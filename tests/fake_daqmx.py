"""A stand-in for the NI-DAQmx C driver, under the real nidaqmx package.

It is an autospec of nidaqmx's own boundary to the driver, so a call with a wrong signature fails. It behaves like an
NI 9234: four inputs of 5 V, 2 mA of excitation, and rates of 51200 / n.
"""

import math
import time
from unittest import mock

import numpy as np
from nidaqmx._library_interpreter import LibraryInterpreter
from nidaqmx.constants import AccelUnits, AcquisitionType
from nidaqmx.errors import DaqError, DaqReadError

from engine.sources.nidaq import stream_ni

TONE_HZ = 400
TONE_V = 0.5  # On ai0. Input n has (n + 1) times as much.


class FakeDriver:
    """`errors` maps the number of a read, from 0, to the code it fails with."""

    def __init__(self, errors=(), real_time=False):
        self.errors, self.real_time = dict(errors), real_time
        self.channels = []  # The number of the input, and volts per unit.
        self.reads = self.position = 0
        self.running = False
        self.api = api = mock.create_autospec(LibraryInterpreter, instance=True)
        api.create_task.return_value = (1, True)
        api.internal_get_last_created_chan.return_value = None
        api.get_system_info_attribute_string.return_value = "cDAQ1, Dev1"
        api.get_device_attribute_string.side_effect = lambda name, _: "Dev1/ai0:3" if name == "Dev1" else ""
        api.get_device_attribute_double.return_value = 51200.0
        api.get_device_attribute_double_array.return_value = [0.0, 0.002]
        api.get_chan_attribute_double.return_value = 5.0
        api.get_timing_attribute_double.side_effect = lambda *_: self.rate_hz
        api.get_read_attribute_uint32.side_effect = lambda *_: len(self.channels)
        api.create_ai_voltage_chan.side_effect = self._voltage
        api.create_ai_accel_chan.side_effect = self._accelerometer
        api.create_ai_force_iepe_chan.side_effect = self._force
        api.create_ai_velocity_iepe_chan.side_effect = self._velocity
        api.create_ai_microphone_chan.side_effect = self._microphone
        api.cfg_samp_clk_timing.side_effect = self._timing
        api.start_task.side_effect = lambda _: setattr(self, "running", True)
        api.read_analog_f64.side_effect = self._read

    def installed(self):
        return mock.patch("nidaqmx.utils._select_interpreter", return_value=self.api)

    def _add(self, name, volts_per_unit, maximum, current_a=0.0):
        if name not in [f"Dev1/ai{n}" for n in range(4)]:
            raise DaqError("Physical channel specified does not exist on this device.", -200170)
        if maximum * volts_per_unit > 5.0001 or current_a not in (0.0, 0.002):
            raise DaqError("Requested value is not a supported value for this property.", -200077)
        self.channels.append((int(name[-1]), volts_per_unit))

    def _voltage(self, _task, name, _alias, _terminal, _low, high, *_):
        self._add(name, 1, high)

    def _accelerometer(self, _task, name, _alias, _terminal, _low, high, units, mv_per_g, _unit, _source, current, _):
        self._add(name, mv_per_g / 1000 / (1 if units == AccelUnits.G.value else 9.80665), high, current)

    def _force(self, _task, name, _alias, _terminal, _low, high, _units, mv_per_n, _unit, _source, current, _):
        self._add(name, mv_per_n / 1000, high, current)

    def _velocity(self, _task, name, _alias, _terminal, _low, high, _units, mv_per_mm_s, _unit, _source, current, _):
        self._add(name, mv_per_mm_s, high, current)

    def _microphone(self, _task, name, _alias, _terminal, _units, mv_per_pa, level_db, _source, current, _):
        self._add(name, mv_per_pa / 1000, math.sqrt(2) * 20e-6 * 10 ** (level_db / 20), current)

    def _timing(self, _task, rate, _source, _edge, mode, _buffer):
        assert mode == AcquisitionType.CONTINUOUS.value
        self.rate_hz = 51200 / math.floor(51200 / rate)

    def _read(self, _task, count, _timeout, _fill, array):
        assert self.running
        self.reads += 1
        if code := self.errors.get(self.reads - 1):
            self.running = False
            raise DaqReadError("The read failed.", code, 0)
        if self.real_time:
            time.sleep(count / self.rate_hz)
        volts = TONE_V * np.sin(2 * np.pi * TONE_HZ * np.arange(self.position, self.position + count) / self.rate_hz)
        array[:] = [(number + 1) * volts / volts_per_unit for number, volts_per_unit in self.channels]
        self.position += count
        return array, count


def stream_fake(errors, sensors, send):
    """The product's NI driver on the stand-in, for a `DeviceSource`, which runs it in another process."""
    with FakeDriver(errors, real_time=True).installed():
        stream_ni("Dev1", None, sensors, send)
