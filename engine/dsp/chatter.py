"""Chatter: a line off the spindle harmonics that outweighs them, holds its frequency and does not die away."""

from dataclasses import dataclass

import numpy as np

from engine.dsp.comb import Comb
from engine.dsp.condition import State
from engine.dsp.hearing import Heard
from engine.dsp.speed import CERTAIN

# Power in displacement is power in the signal over frequency to this.
DISPLACEMENT_EXPONENT = {"accelerometer": 4, "microphone": 4, "velocity": 2, "displacement": 0, "force": 0}
REACH = 2.5  # Below a line's frequency over this, only tooth harmonics are weighed against it: rumble would rule.
MIN_SIGNAL_SHARE = 0.02  # A line with less of the signal's own power is not what is shaking the wall.
MIN_PROMINENCE = 40.0
MANY_SIDEBANDS = 10
BESIDE_TOOTH = 0.012  # A tooth harmonic can seem this far off its place when the speed dips or the load swings.

PLAIN_SHARE = 0.6  # Chatter at first sight.
ALARM_SHARE = 0.3  # Chatter when seen twice running.
HOLD_SHARE = 0.15
WARNING_SHARE = 0.12
RELEASE_S = 0.25


@dataclass(frozen=True)
class Suspect:
    """The strongest line off the spindle harmonics."""

    hz: float
    power: float
    share: float  # Of the displacement power in the lines around and above it.


def find_suspect(heard: Heard, comb: Comb) -> Suspect | None:
    lines = heard.lines
    off = ~comb.holds(lines, comb.spindle_hz) & (lines.prominence > MIN_PROMINENCE)
    if not off.any():
        return None
    signal_share = lines.power / heard.spectrum.band_power(min(comb.tooth_hz, lines.hz[off][0]) / 2)
    teeth = comb.holds(lines, comb.tooth_hz)
    orders = np.rint(lines.hz / comb.tooth_hz)
    beside = np.abs(lines.hz - orders * comb.tooth_hz) < np.minimum(BESIDE_TOOTH * lines.hz, 0.1 * comb.tooth_hz)
    off &= (signal_share > MIN_SIGNAL_SHARE) & (~beside | np.isin(orders, orders[teeth]))
    if not off.any():
        return None

    displacement = lines.power / lines.hz ** DISPLACEMENT_EXPONENT[heard.ear.kind]
    first = np.searchsorted(lines.hz, lines.hz / REACH)
    around = np.cumsum(displacement[::-1])[::-1][first]
    below = np.cumsum(np.append(0, displacement * (teeth & (lines.prominence > MIN_PROMINENCE))))[first]
    share = displacement / (around + below)
    if comb.sidebands >= MANY_SIDEBANDS:
        # A high mode moves the wall little. Its chatter shows by ruling the signal and by modulating the cut.
        share = np.maximum(share, np.minimum(signal_share, displacement / around))
    elif comb.evidence < CERTAIN:
        share = np.minimum(share, signal_share)  # Few lines stand above the noise, so they are no measure.
    best = int(np.argmax(share * off))
    return Suspect(float(lines.hz[best]), float(lines.power[best]), float(share[best]))


class ChatterAlarm:
    def __init__(self) -> None:
        self.state = State.STABLE
        self.hz: float | None = None
        self.share = 0.0
        self._last: Suspect | None = None
        self._calm_s = 0.0

    def update(self, suspect: Suspect | None, *, step_s: float, trusted: bool, young: bool) -> None:
        """`trusted`: the speed is sure and the cut is not ending. `young`: the wall still rings from the entry."""
        last, self._last = self._last, suspect if trusted else None
        self.share = suspect.share if suspect else 0.0
        if suspect and self.state is State.CHATTER and suspect.share > HOLD_SHARE:
            self.hz, self._calm_s = suspect.hz, 0.0
            return
        state = State.STABLE
        if suspect and trusted:
            again = last is not None and abs(suspect.hz / last.hz - 1) < 0.03
            lasting = again and last is not None and suspect.power > 0.7 * last.power and last.share > WARNING_SHARE
            if (suspect.share > PLAIN_SHARE and not young) or (suspect.share > ALARM_SHARE and lasting):
                state = State.CHATTER
            elif suspect.share > WARNING_SHARE and (lasting or (suspect.share > ALARM_SHARE and not young)):
                state = State.WARNING
        self._calm_s += step_s
        if suspect and (state is State.CHATTER or (state is State.WARNING and self.state is not State.CHATTER)):
            self.state, self.hz, self._calm_s = state, suspect.hz, 0.0
        elif self._calm_s > RELEASE_S:
            self.state, self.hz = state, suspect.hz if suspect and state is State.WARNING else None
