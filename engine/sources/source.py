"""The one interface behind which every input stands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.job import Sensor

# No source lets `read` wait longer, so that its thread notices a stop.
READ_WAIT_S = 0.05
# Slower gives an update too few samples. Faster is far beyond any mode, and only fills memory.
MIN_RATE_HZ, MAX_RATE_HZ = 100, 1_000_000


def check_rate(name: str, rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise WallwatchError(
            f"{name} cannot be analysed at {rate_hz:g} samples a second. "
            f"Give a rate from {MIN_RATE_HZ} Hz to {MAX_RATE_HZ / 1e6:g} MHz, or record or resample it at one."
        )


@dataclass(frozen=True)
class SourceInfo:
    kind: Literal["file", "sound card", "NI-DAQmx", "simulated"]
    name: str
    rate_hz: float
    channels: tuple[tuple[str, str], ...]  # The name and unit of each column of a block.
    columns: tuple[int, ...]  # The column of each of the job's sensors.
    clip_level: float | None = None
    samples: int | None = None  # How many it will deliver, when that is known.
    path: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def live(self) -> bool:
        """A device does not wait for its reader, and its samples exist nowhere else."""
        return self.kind in ("sound card", "NI-DAQmx")


@dataclass(frozen=True)
class Block:
    samples: FloatArray  # (samples, channels), possibly none. Missing ones are NaN, so that time is kept.
    fault: str = ""  # Why these samples are missing or cannot be trusted.

    def of_sensors(self, info: SourceInfo) -> FloatArray:
        """What the monitor may use: one column per sensor, all NaN during a fault."""
        if self.fault:
            return np.broadcast_to(np.nan, (len(self.samples), len(info.columns)))
        return self.samples[:, info.columns]


class Source(Protocol):
    """Making a source is instant. Its methods may wait, and belong to one background thread."""

    def open(self, sensors: Sequence[Sensor]) -> SourceInfo:
        """Find the sensors' channels and start, or raise `WallwatchError`."""

    def read(self) -> Block | None:
        """The next samples, an empty block if none are due yet, or None at the end."""

    def close(self) -> None: ...
