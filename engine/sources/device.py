"""A device as a source that never stalls: what it fails to deliver becomes a gap, and it reconnects by itself."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.job import Sensor
from engine.sources.child import Child, Send
from engine.sources.source import READ_WAIT_S, Block, SourceInfo

# Long beside any healthy driver's hiccup, and short enough for FAULT to show within a second.
WATCHDOG_S = 0.6
CONNECT_S = 20.0
RETRY_S = 1.0
# No crystal is this far off: the device runs at another rate than it says.
RATE_TOLERANCE = 0.02
RATE_WINDOW_S = 1.0
RATE_WINDOWS = 5

FROZEN = "The input has stopped delivering samples. Check the device and its cable"
DROPPED = "The input dropped samples"


@dataclass(frozen=True)
class Device:
    name: str  # What `device_source` takes.
    kind: str
    channels: int
    rate_hz: float  # Used unless another is asked for.


@dataclass(frozen=True)
class Chunk:
    samples: FloatArray  # float32, so that the monitor sees exactly what is recorded.
    end_time_s: float  # `time.monotonic`, which all processes share.
    after_loss: bool = False


# Sends a `SourceInfo`, then chunks until the device fails, and then raises `WallwatchError`.
Driver = Callable[[Sequence[Sensor], Send], None]


class RateCheck:
    """Compares the samples delivered with the computer's clock."""

    def __init__(self, rate_hz: float) -> None:
        self.fault = ""
        self._rate_hz = rate_hz
        self._samples = 0
        # Per window, how late its most punctual chunk came, and when. Delays only ever add to that.
        self._windows: deque[tuple[int, float, float]] = deque(maxlen=RATE_WINDOWS + 1)

    def see(self, chunk: Chunk) -> None:
        self._samples += len(chunk.samples)
        window = (int(chunk.end_time_s / RATE_WINDOW_S), chunk.end_time_s - self._samples / self._rate_hz)
        if self._windows and self._windows[-1][0] == window[0]:
            self._windows[-1] = min(self._windows[-1], (*window, chunk.end_time_s))
            return
        self._windows.append((*window, chunk.end_time_s))
        if len(self._windows) > RATE_WINDOWS:
            whole = list(self._windows)[1:-1]
            slips = np.array([(b[1] - a[1]) / (b[2] - a[2]) for a, b in pairwise(whole)])
            slip = np.median(slips)
            if abs(slip) < RATE_TOLERANCE:
                self.fault = ""
            elif not self.fault and np.ptp(slips) < abs(slip) / 3:
                self.fault = (
                    f"The input delivers about {round(self._rate_hz * (1 - slip), -2):g} samples a second, not "
                    f"{self._rate_hz:g}, so every frequency would be wrong. Start again at the device's own rate"
                )


class DeviceSource:
    def __init__(self, name: str, driver: Driver) -> None:
        self._name = name
        self._driver = driver
        self._child: Child | None = None
        self._waiting: Chunk | None = None  # Its turn comes once the gap before it has been filled.
        self._outage = ""  # The cause, until samples come again.
        self._quiet_s = 0.0
        self._retry_at_s = 0.0

    def open(self, sensors: Sequence[Sensor]) -> SourceInfo:
        self._task = partial(self._driver, tuple(sensors))
        self._child = Child(self._task)
        info = self._child.receive(CONNECT_S)
        first = info and self._child.receive(CONNECT_S)
        if first is None:
            raise WallwatchError(f'The input "{self._name}" does not answer. Check the device and its driver.')
        self._info: SourceInfo = info
        self._rate_check = RateCheck(info.rate_hz)
        self._waiting = first
        self._filled_s = self._start_s(first)  # The clock's time at the end of what `read` has given.
        return info

    def read(self) -> Block:
        self._waiting = chunk = self._waiting or self._listen()
        if chunk is None:
            return self._gap(time.monotonic() if self._outage else self._filled_s)
        if self._outage:
            if self._start_s(chunk) - self._filled_s > 1 / self._info.rate_hz:
                return self._gap(self._start_s(chunk))
            self._outage, self._rate_check = "", RateCheck(self._info.rate_hz)
        self._waiting, self._filled_s = None, chunk.end_time_s
        self._rate_check.see(chunk)
        return Block(chunk.samples, self._rate_check.fault)

    def close(self) -> None:
        child, self._child = self._child, None
        if child is not None:
            child.kill()

    def _listen(self) -> Chunk | None:
        if self._child is None:
            time.sleep(READ_WAIT_S)
            if time.monotonic() >= self._retry_at_s:
                self._child, self._quiet_s = Child(self._task), 0.0
            return None
        try:
            message = self._child.receive(READ_WAIT_S)
        except WallwatchError as error:
            self._disconnect(str(error))
            return None
        # Only time spent listening counts, so that a stall of this process is not blamed on the device.
        self._quiet_s = self._quiet_s + READ_WAIT_S if message is None else 0.0
        if isinstance(message, Chunk):
            if message.after_loss and not self._outage:
                # The driver does not say how many. The clock does, roughly, and the gap must show in any case.
                self._outage = DROPPED
                self._filled_s = min(self._filled_s, self._start_s(message) - 2 / self._info.rate_hz)
            return message
        if isinstance(message, SourceInfo) and message != self._info:
            self._outage = ""
            self._disconnect(f"The input came back as {message.name} at {message.rate_hz:g} Hz. Start a new run")
        elif self._quiet_s >= (CONNECT_S if self._outage else WATCHDOG_S):
            self._disconnect(FROZEN)
        return None

    def _disconnect(self, cause: str) -> None:
        self.close()
        self._retry_at_s = time.monotonic() + (RETRY_S if self._outage else 0)
        self._outage = self._outage or cause

    def _gap(self, until_s: float) -> Block:
        # At most a second at a time: the computer may have slept for hours.
        count = int(np.clip(until_s - self._filled_s, 0, 1) * self._info.rate_hz)
        self._filled_s += count / self._info.rate_hz
        return Block(np.broadcast_to(np.float32("nan"), (count, len(self._info.channels))), self._outage)

    def _start_s(self, chunk: Chunk) -> float:
        return chunk.end_time_s - len(chunk.samples) / self._info.rate_hz
