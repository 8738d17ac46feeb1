"""A recording played as a source."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.events import Gap
from engine.formats import Recording, open_recording
from engine.job import Sensor
from engine.sources.pace import FLAT_OUT_BLOCK_S, Pace
from engine.sources.source import Block, SourceInfo, check_rate

NO_SAMPLES = "The recording holds no samples here"


class ReplaySource:
    """`gaps` are those of the run being replayed: they come back as faults with their causes.

    `columns` are the sensors' columns in that run, whose store need not number its channels as the device did.
    """

    def __init__(
        self,
        recording: Path | Recording,
        *,
        rate_hz: float | None = None,
        speed: float = math.inf,
        gaps: Sequence[Gap] = (),
        columns: Sequence[int] = (),
    ) -> None:
        self._recording = recording
        self.pace = Pace(speed)
        self._stated_rate_hz = rate_hz
        self._gaps = gaps
        self._columns = tuple(columns)
        self._blocks: Iterator[Block] = iter(())

    def open(self, sensors: Sequence[Sensor]) -> SourceInfo:
        recording = self._recording
        if isinstance(recording, Path):
            recording = open_recording(recording, rate_hz=self._stated_rate_hz, channel=sensors[0].channel)
        check_rate(str(recording.path), recording.rate_hz)
        self._rate_hz = recording.rate_hz
        columns = self._columns or tuple(recording.column(sensor.channel) for sensor in sensors)
        self._rest = Block(np.empty((0, len(recording.channels))))
        self._blocks = self._marked(recording.blocks(math.ceil(FLAT_OUT_BLOCK_S * recording.rate_hz)), columns)
        return SourceInfo(
            kind="file",
            name=recording.path.resolve().name,
            rate_hz=recording.rate_hz,
            channels=tuple((channel.name, channel.unit) for channel in recording.channels),
            columns=columns,
            clip_level=recording.clip_level,
            samples=recording.samples,
            path=str(recording.path.resolve()),
            notes=tuple(recording.notes),
        )

    def read(self) -> Block | None:
        block = self._rest if len(self._rest.samples) else next(self._blocks, None)
        if block is None:
            return None
        count = self.pace.wait(self._rate_hz, len(block.samples))
        self._rest = Block(block.samples[count:], block.fault)
        return Block(block.samples[:count], block.fault)

    def close(self) -> None:
        self._blocks = iter(())

    def _marked(self, blocks: Iterator[FloatArray], columns: tuple[int, ...]) -> Iterator[Block]:
        """Cut the blocks where a gap begins or ends."""
        start = 0
        for samples in blocks:
            causes = ["", NO_SAMPLES]
            cause = np.isnan(samples[:, columns]).all(axis=1).astype(int)
            for gap in self._gaps:
                if gap.start < start + len(samples) and gap.stop > start:
                    cause[max(gap.start - start, 0) : gap.stop - start] = len(causes)
                    causes.append(gap.cause)
            for first, last in pairwise([0, *np.flatnonzero(np.diff(cause)) + 1, len(samples)]):
                yield Block(samples[first:last], causes[cause[first]])
            start += len(samples)
