"""Raises and releases the chatter alarm and the warning before it."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from engine.dsp.condition import State
from engine.dsp.symptoms import Imbalance, Suspect

# Bounds on a suspect's severity. A stable cut stays under about 0.1.
PLAIN = 0.6  # Chatter at first sight.
MODULATED = 0.45  # And so is this much in sidebands alone, where many harmonics can be heard.
ALARM = 0.3  # Chatter when it lasts.
HOLD = 0.15
WARN = 0.1
SAME_LINE = 0.03
RELEASE_S = 0.25

# Chatter can lock onto the spindle and repeat every turn, as period doubling does under an even number of teeth.
# It then looks like runout, but runout does not grow during a pass.
UNEVEN = 0.5  # The imbalance at which some teeth hardly cut.
GROWN = 25.0  # Over the pass's lowest.
STILL_GROWN = 6.0


@dataclass(frozen=True)
class Scene:
    """What else is going on in the cut."""

    speed_is_sure: bool
    entering: bool  # The wall still rings from the entry.
    fading: bool  # The level falls, as at the exit.
    clean: bool  # Many lines are heard, and all are harmonics.
    surging_hz: float | None  # The loudest line, if the level keeps swelling and collapsing.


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
        self._tooth_hz = self._calm_s = 0.0

    def update(self, suspect: Suspect | None, imbalance: Imbalance | None, scene: Scene, *, step_s: float) -> None:
        self.share = suspect.share if suspect else 0.0
        state, hz = self._judge(suspect, scene), suspect.hz if suspect else None
        cause = "is not a spindle harmonic" if state is State.CHATTER else "is building up between the harmonics"
        locked = self._locked_on(imbalance if scene.speed_is_sure and not scene.fading else None)
        if locked and imbalance and state is not State.CHATTER:
            state, hz, cause = State.CHATTER, imbalance.hz, "makes teeth skip the cut"
        if scene.surging_hz and state is not State.CHATTER:
            state, hz, cause = State.CHATTER, scene.surging_hz, "swells and collapses again and again"
        # While the speed is in doubt, finding no suspect says little. In a clean spectrum it says much.
        self._calm_s += step_s * (1.5 if scene.clean else 1 if scene.speed_is_sure or scene.fading else 1 / 3)
        easing = state is State.STABLE or (state is State.WARNING and self.state is State.CHATTER)
        if not easing or self._calm_s > RELEASE_S:
            self.state, self.hz, self._calm_s = state, None if state is State.STABLE else hz, 0.0
            self.cause = f"Vibration at {self.hz:.0f} Hz {cause}." if self.hz else ""

    def _judge(self, suspect: Suspect | None, scene: Scene) -> State:
        held_hz = self.hz if self.state is State.CHATTER and suspect and suspect.severity > HOLD else None
        if suspect and held_hz and (scene.speed_is_sure or abs(suspect.hz / held_hz - 1) < SAME_LINE):
            self._last = suspect
            return State.CHATTER
        if suspect and scene.fading:
            suspect = replace(suspect, share=0.0)  # The wall rings freely as the tool leaves.
        last, self._last = self._last, suspect if scene.speed_is_sure else None
        if suspect is None or not scene.speed_is_sure:
            return State.STABLE
        lasting = last is not None and (
            min(last.modulation, suspect.modulation) > (ALARM if scene.fading else WARN)
            or (last.share > WARN and abs(suspect.hz / last.hz - 1) < SAME_LINE and suspect.power > 0.7 * last.power)
        )
        plain = suspect.share > ALARM and (suspect.severity > PLAIN or suspect.modulation > ALARM)
        plain |= suspect.rich and suspect.modulation > MODULATED and not scene.fading
        if (suspect.severity > ALARM and lasting) or (plain and not scene.entering):
            return State.CHATTER
        if suspect.severity > WARN and (lasting or (suspect.share > ALARM and not scene.entering)):
            return State.WARNING
        return State.STABLE

    def _locked_on(self, imbalance: Imbalance | None) -> bool:
        if imbalance is None:
            self._imbalances.clear()
            return False
        if abs(self._tooth_hz / imbalance.tooth_hz - 1) > SAME_LINE:
            # At another speed the modes lift other harmonics.
            self._tooth_hz, self._least_imbalance = imbalance.tooth_hz, np.inf
            self._imbalances.clear()
        self._imbalances.append(imbalance.ratio)
        if len(self._imbalances) == self._imbalances.maxlen:
            self._least_imbalance = min(self._least_imbalance, max(self._imbalances))
        if self.state is State.CHATTER:
            return imbalance.ratio > max(UNEVEN, STILL_GROWN * self._least_imbalance)
        return imbalance.ratio > max(UNEVEN, GROWN * self._least_imbalance)
