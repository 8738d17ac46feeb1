"""Raises and releases the chatter alarm and the warning before it."""

from collections import deque

import numpy as np

from engine.dsp.condition import State
from engine.dsp.symptoms import Imbalance, Suspect

# Bounds on a suspect's severity. A stable cut stays under about 0.1.
PLAIN = 0.6  # Chatter at first sight.
ALARM = 0.3  # Chatter when it lasts.
HOLD = 0.15
WARN = 0.1
RELEASE_S = 0.25

# Chatter can lock onto the spindle and repeat every turn, as period doubling does under an even number of teeth.
# It then looks like runout, but runout does not grow during a pass.
UNEVEN = 0.5  # The imbalance at which some teeth hardly cut.
GROWN = 25.0  # Over the pass's lowest.
STILL_GROWN = 6.0


class ChatterAlarm:
    """For one pass."""

    def __init__(self) -> None:
        self.state = State.STABLE
        self.hz: float | None = None
        self.share = 0.0
        self.cause = ""
        self._last: Suspect | None = None
        self._imbalances: deque[float] = deque(maxlen=3)
        self._least_imbalance = np.inf
        self._calm_s = 0.0

    def update(
        self, suspect: Suspect | None, imbalance: Imbalance | None, *, step_s: float, trusted: bool, young: bool
    ) -> None:
        """`trusted`: the speed is sure and the cut is not ending. `young`: the wall still rings from the entry."""
        self.share = suspect.share if suspect else 0.0
        state, hz = self._judge_suspect(suspect, trusted, young), suspect.hz if suspect else None
        cause = "is not a spindle harmonic" if state is State.CHATTER else "is building up between the harmonics"
        if self._locked_on(imbalance if trusted else None) and imbalance and state is not State.CHATTER:
            state, hz, cause = State.CHATTER, imbalance.hz, "makes teeth skip the cut"
        self._calm_s += step_s
        easing = state is State.STABLE or (state is State.WARNING and self.state is State.CHATTER)
        if not easing or self._calm_s > RELEASE_S:
            self.state, self.hz, self._calm_s = state, None if state is State.STABLE else hz, 0.0
            self.cause = f"Vibration at {self.hz:.0f} Hz {cause}." if self.hz else ""

    def _judge_suspect(self, suspect: Suspect | None, trusted: bool, young: bool) -> State:
        last, self._last = self._last, suspect if trusted else None
        if suspect is None:
            return State.STABLE
        if self.hz and self.state is State.CHATTER and suspect.severity > HOLD:
            if trusted or abs(suspect.hz / self.hz - 1) < 0.03:
                return State.CHATTER
        if not trusted:
            return State.STABLE
        lasting = last is not None and (
            min(last.modulation, suspect.modulation) > WARN
            or (last.share > WARN and abs(suspect.hz / last.hz - 1) < 0.03 and suspect.power > 0.7 * last.power)
        )
        both = suspect.share > ALARM and suspect.modulation > ALARM
        if (suspect.severity > ALARM and lasting) or ((suspect.share > PLAIN or both) and not young):
            return State.CHATTER
        if suspect.severity > WARN and (lasting or (suspect.share > ALARM and not young)):
            return State.WARNING
        return State.STABLE

    def _locked_on(self, imbalance: Imbalance | None) -> bool:
        if imbalance is None:
            self._imbalances.clear()
            return False
        self._imbalances.append(imbalance.ratio)
        if len(self._imbalances) == self._imbalances.maxlen:
            self._least_imbalance = min(self._least_imbalance, max(self._imbalances))
        if self.state is State.CHATTER:
            return imbalance.ratio > max(UNEVEN, STILL_GROWN * self._least_imbalance)
        return imbalance.ratio > max(UNEVEN, GROWN * self._least_imbalance)
