"""Things that happen to a run besides its samples. A run records them, and a replay applies them again."""

from dataclasses import dataclass
from enum import StrEnum


class EventKind(StrEnum):
    GAP = "gap"  # The input delivers nothing from here on; `text` is the cause. The missing samples are NaN.
    SKIP = "skip"  # Estimation fell behind and leaves out the updates in the next `number` samples.
    NEXT_PART = "next_part"
    SET_PASS = "set_pass"  # The pass being cut, or in air the next one, is `number`, counted from 1.
    SUSPEND = "suspend"  # Another tool works: leave the estimates alone.
    RESUME = "resume"
    MODEL = "model"  # Another model takes over; `text` names it.
    COMPUTE = "compute"  # Another compute device takes over; `text` names it.
    NOTE = "note"
    ACKNOWLEDGE = "acknowledge"  # The operator has seen the latched alarm.


@dataclass(frozen=True)
class Event:
    """`sample` is the number of samples that came before the event."""

    kind: EventKind
    sample: int
    text: str = ""
    number: int = 0


@dataclass(frozen=True)
class Gap:
    """The samples from `start` up to `stop` are missing, or cannot be trusted."""

    start: int
    stop: int
    cause: str
