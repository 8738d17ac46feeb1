"""What the monitor reports, ten times a second. Importing this does not load torch."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.estimates import ModeEstimate

if TYPE_CHECKING:
    from engine.estimation.belief import Belief
    from engine.estimation.force_route import ForceResponse

UPDATE_INTERVAL_S = 0.1


@dataclass(frozen=True)
class Update:
    index: int  # From 1.
    time_s: float
    sample: int  # How many samples it has seen.
    state: State
    cause: str = ""
    spindle_rpm: float | None = None
    chatter_hz: float | None = None
    chatter_share: float = 0.0
    in_cut: bool = False
    part: int = 1
    pass_number: int = 0  # The pass being cut or last cut, from 1; 0 before the part's first.
    tool_position: tuple[float, float] | None = None  # (u, v) on the wall.
    modes: tuple[ModeEstimate, ...] = ()
    belief: Belief | None = None
    response: ForceResponse | None = None  # With a force channel.
    suspended: bool = False
    unfamiliar: bool = False  # The signal is unlike the model's training, and the intervals are widened.
    notices: tuple[str, ...] = ()
    samples: FloatArray | None = None  # Those since the last update, as (sensors, samples), unscaled.
