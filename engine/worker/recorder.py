"""Saves a live run's samples on a thread of its own, so that a slow disk holds up nothing else."""

import queue
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.update import Update
from engine.runs.samples import SampleWriter
from engine.sources.source import SourceInfo

# With the source's own delay, a power cut then takes less than the last second.
SYNC_INTERVAL_S = 0.4
# Samples stop before the disk is quite full, which leaves room for an hour or so of results.
RESERVE_BYTES = 100 << 20
# What is kept before and after a cut when air is left out: enough for the noise floor and the ring-down.
MARGIN_S = 3.0
# A verdict of "air" that is older says nothing about the newest samples, so they are kept.
FRESH_S = 0.5


class Recorder:
    """`on_sync(hours_left, problem)` is called from the recorder's thread each time the disk is brought up to date."""

    def __init__(
        self, folder: Path, info: SourceInfo, *, keep_air: bool, on_sync: Callable[[float | None, str], None]
    ) -> None:
        self.unsaved: list[tuple[int, int]] = []  # Stretches that the disk had no room for.
        self._folder = folder
        self._rate_hz = info.rate_hz
        self._keep_air = keep_air
        self._on_sync = on_sync
        self._writer = SampleWriter(folder, rate_hz=info.rate_hz, channels=info.channels, clip_level=info.clip_level)
        self._queue: queue.SimpleQueue[tuple[int, FloatArray] | None] = queue.SimpleQueue()
        self._held: deque[tuple[int, FloatArray]] = deque()
        self._air = (0, 0)  # The stretch of air that the monitor has seen last.
        self._problem = ""
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def put(self, first_sample: int, samples: FloatArray) -> None:
        self._queue.put((first_sample, samples))

    def see(self, update: Update) -> None:
        self._air = (self._air[0] if update.state == State.AIR else update.sample, update.sample)

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        due, end = 0.0, 0
        while (item := self._queue.get()) is not None:
            end = item[0] + len(item[1])
            if not np.isnan(item[1]).all():  # A hole between segments reads as NaN, and takes no room.
                self._held.append(item)
            if self._in_air(item[0]):
                while self._held and item[0] - self._held[0][0] > (MARGIN_S + FRESH_S) * self._rate_hz:
                    self._held.popleft()
            else:
                self._write_held()
            if time.monotonic() >= due:
                self._sync()
                due = time.monotonic() + SYNC_INTERVAL_S
        self._write_held()
        self._sync()
        try:
            self._writer.write(end, np.empty((0, 0)))
            self._writer.close()
        except OSError as error:
            self._on_sync(None, self._describe(error))

    def _in_air(self, sample: int) -> bool:
        start, stop = self._air
        long_enough = stop - start >= MARGIN_S * self._rate_hz
        return not self._keep_air and long_enough and sample - stop <= FRESH_S * self._rate_hz

    def _write_held(self) -> None:
        while self._held:
            first, samples = self._held.popleft()
            if not self._problem:
                try:
                    self._writer.write(first, samples)
                    continue
                except OSError as error:
                    self._problem = self._describe(error)
            start = self.unsaved.pop()[0] if self.unsaved and self.unsaved[-1][1] == first else first
            self.unsaved.append((start, first + len(samples)))

    def _sync(self) -> None:
        """Report what went wrong since the last time, and try again if there is room."""
        problem, self._problem, hours = self._problem, "", None
        try:
            self._writer.sync()
            room = shutil.disk_usage(self._folder).free - RESERVE_BYTES
            hours = max(room, 0) / self._writer.bytes_per_s / 3600
            if room <= 0:
                self._problem = f"The disk of {self._folder} is full. Samples are not being saved until space is freed."
        except OSError as error:
            self._problem = self._describe(error)
        self._on_sync(hours, self._problem or problem)

    def _describe(self, error: OSError) -> str:
        return f"Samples are not being saved in {self._folder}: {error.strerror}. Free space or check the disk."
