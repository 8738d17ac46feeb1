"""Samples without a monitor, for the level meter, the air run and the tap test."""

import threading
from collections import deque
from collections.abc import Sequence

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.job import Sensor
from engine.sources.source import Source, SourceInfo


class Capture:
    """Reads a source on a thread of its own from the moment it is made. Poll it from a timer: only `join` waits."""

    def __init__(self, source: Source, sensors: Sequence[Sensor]) -> None:
        self.info: SourceInfo | None = None  # None until the source is open.
        self.error = ""  # Why the capture has ended.
        self.fault = ""  # Why the input delivers nothing just now. It reconnects by itself.
        self._source = source
        self._sensors = sensors
        self._blocks: deque[FloatArray] = deque()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._read, name="capture", daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def take(self) -> FloatArray:
        """The samples since the last call, one column per sensor, with NaN for missing ones."""
        blocks = [self._blocks.popleft() for _ in range(len(self._blocks))]
        return np.concatenate([np.empty((0, len(self._sensors))), *blocks])

    def stop(self) -> None:
        self._stop.set()

    def join(self, timeout_s: float | None = None) -> None:
        self._thread.join(timeout_s)

    def _read(self) -> None:
        try:
            info = self.info = self._source.open(self._sensors)
            while not self._stop.is_set() and (block := self._source.read()) is not None:
                if len(block.samples):
                    self.fault = block.fault
                    self._blocks.append(block.of_sensors(info))
        except WallwatchError as error:
            self.error = str(error)
        finally:
            self._source.close()
