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
    cause: str = ""  # Why, in the operator's words, for a warning, chatter, a fault or an unclear signal.
    usable: tuple[bool, ...] = ()  # Per sensor: the samples since the last update can be trusted.
    spindle_rpm: float | None = None  # Only when it is measured, so seldom in air without a tachometer.
    spindle_phase: float | None = None  # Revolutions since a tachometer's pulse, 0 to 1, at the newest sample.
    tooth_hz: float | None = None  # The mean rate of tooth passes in the last quarter second of cutting.
    steady: bool = True  # The speed is not ramping.
    in_cut: bool = False
    entry_sample: int | None = None  # Where the tool last began to cut, found after the fact; 0 if it already was.
    exit_sample: int | None = None  # Where it last stopped cutting.
    chatter_hz: float | None = None
    chatter_share: float = 0.0  # The share of displacement power in the strongest line off the spindle harmonics.
    tones_hz: tuple[float, ...] = ()  # Steady lines that are the machine's own.
    notices: tuple[str, ...] = ()  # Standing remarks, such as a speed far from the programmed one.
