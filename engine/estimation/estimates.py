"""The values that estimation hands out."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from engine.arrays import FloatArray


class Status(StrEnum):
    TRACKED = "tracked"
    PREDICTED = "predicted"
    LOST = "lost"


class Interval(NamedTuple):
    """A median and its central 90 % interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class ModeEstimate:
    number: int  # From 1. A mode keeps its number, and so its colour, as it moves.
    status: Status
    frequency_hz: Interval
    damping_ratio: Interval
    shape_at_tool: float | None = None  # Mass-normalised, 1/sqrt(kg), positive at the first sensor.
    stiffness_n_per_m: Interval | None = None  # At the tool, measured with a force channel.
    draws: FloatArray | None = None  # The last window's diffusion posterior, rows of (frequency_hz, damping_ratio).


@dataclass(frozen=True)
class ModalDraws:
    """Possible walls at one point of the cut, each array (draws, modes)."""

    frequency_hz: FloatArray
    damping_ratio: FloatArray
    shape_at_tool: FloatArray | None  # None when neither geometry nor a modal stiffness is known.
