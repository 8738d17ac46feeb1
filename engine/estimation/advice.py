"""What the operator is advised to do. Importing this is cheap."""

from dataclasses import dataclass
from enum import StrEnum

from engine.estimation.update import Update

MEASURED_DAMPING_SPAN = 2.0  # From the low end of a damping interval to the high end. A guess spans tenfold.


class Action(StrEnum):
    NONE = "none"  # Too little is known.
    KEEP = "keep"
    SPEED = "speed"
    DEPTH = "depth"
    NO_STABLE_SPEED = "no stable speed"


@dataclass(frozen=True)
class Advice:
    """It is only shown. Nothing is ever sent to the machine."""

    action: Action
    headline: str
    reason: str
    rpm: float | None = None  # The speed to set. Where none is stable, the one that should chatter least.
    override_percent: float | None = None  # None between the machine's steps.
    feed_mm_per_min: float | None = None  # Keeps the feed per tooth.
    depth_mm: float | None = None  # Only with `Action.DEPTH`.
    frequencies_only: bool = False


def is_measured(update: Update) -> bool:
    """Whether some mode is known well enough to act on."""
    return any(mode.damping_ratio.high < MEASURED_DAMPING_SPAN * mode.damping_ratio.low for mode in update.modes)
