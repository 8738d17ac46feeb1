"""What the signal says about the machine at one instant."""

from dataclasses import dataclass
from enum import StrEnum


class State(StrEnum):
    AIR = "air"
    STABLE = "stable"
    WARNING = "warning"
    CHATTER = "chatter"
    FAULT = "fault"
    LISTENING = "listening"


@dataclass(frozen=True)
class Condition:
    state: State
    cause: str = ""  # Why, in the operator's words, for a warning, chatter or a fault.
    usable: tuple[bool, ...] = ()  # Per sensor: the samples since the last update can be trusted.
    spindle_rpm: float | None = None
    tooth_hz: float | None = None  # The mean rate of tooth passes in the last quarter second of cutting.
    steady: bool = True  # The speed is not ramping.
    in_cut: bool = False
    entry_sample: int | None = None  # Where the tool last began to cut, found after the fact.
    exit_sample: int | None = None  # Where it last stopped cutting.
    chatter_hz: float | None = None
    chatter_share: float = 0.0  # The share of displacement power in the strongest line off the spindle harmonics.
    tones_hz: tuple[float, ...] = ()  # Steady lines that are the machine's own.
    notices: tuple[str, ...] = ()  # Standing remarks, such as a speed far from the programmed one.
