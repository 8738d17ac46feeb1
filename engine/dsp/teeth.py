"""Whether a comb of harmonics comes from teeth that cut, and not from an idle spindle or a wall that rings on."""

import numpy as np

from engine.dsp.comb import Comb
from engine.dsp.engagement import Engagement
from engine.dsp.hearing import Heard
from engine.dsp.lines import Lines
from engine.dsp.lock import CERTAIN, LOCKED
from engine.dsp.speed import SpeedTracker

IDLE_ORDERS = 5  # Imbalance and misalignment show in no more spindle harmonics than this.
MANY_LINES = 10  # An idle spindle's harmonics and the machine's tones seldom put so many on one comb.
MANY_TEETH = 4  # Or so many clear ones on its tooth harmonics.
CLEAR, TOWERING = 30.0, 1000.0  # Prominences.
FEW_HARMONICS = 5  # Where no more tooth harmonics fit under half the sample rate, fewer lines must do.


class TeethWatch:
    def __init__(self, speed: SpeedTracker, engagement: Engagement, *, rate_hz: float) -> None:
        self._speed, self._engagement, self._rate_hz = speed, engagement, rate_hz
        self._power = self._evidence = 0.0  # As they have lately been in this cut.

    def at_work(self, heard: Heard) -> bool:
        """Call once per update, after the speed's."""
        comb, lines = self._speed.comb, heard.lines
        if comb is None or not self._speed.seen:
            return False
        teeth, harmonics = (lines[comb.holds(lines, hz)] for hz in (comb.tooth_hz, comb.spindle_hz))
        power = float(teeth.power.sum())
        # An idle spindle has harmonics too, but few, and strongest at the first rather than at the teeth.
        high = np.count_nonzero(harmonics.hz > (IDLE_ORDERS + 0.5) * comb.spindle_hz)
        chatter = comb.sidebands >= 4 or (comb.troubled and heard.tonal)
        if not (power > 0.25 * harmonics.power.sum() or high >= 5 or chatter):
            return False
        if not self._engagement.in_cut:
            self._power, self._evidence = power, comb.evidence
            return self._begins(comb, teeth, harmonics)
        if self._has_ceased(comb, power):
            return False
        self._power += 0.2 * (power - self._power)
        self._evidence += 0.2 * (comb.evidence - self._evidence)
        return True

    def _begins(self, comb: Comb, teeth: Lines, harmonics: Lines) -> bool:
        speed, engagement = self._speed, self._engagement
        if engagement.air_is_known or engagement.loud:
            # One spectrum of a spindle that runs up against the wall can suit some odd speed.
            sure = speed.expected or speed.evidence > min(comb.evidence, CERTAIN)
            lone = np.count_nonzero(harmonics.prominence > CLEAR) < 2 and comb.matched < MANY_LINES / 2
            return engagement.loud and sure and (not lone or comb.troubled or comb.tooth_hz > self._rate_hz / 6)
        # With no step in level to go by, the lines alone must show that the recording began in a cut.
        if comb.tooth_hz * FEW_HARMONICS > self._rate_hz / 2 and teeth.prominence.max(initial=0) > TOWERING:
            return comb.matched >= 3
        many = comb.matched >= MANY_LINES or np.count_nonzero(teeth.prominence > CLEAR) >= MANY_TEETH
        return speed.evidence > 2 * LOCKED and comb.evidence > LOCKED and bool(many)

    def _has_ceased(self, comb: Comb, power: float) -> bool:
        engagement = self._engagement
        if comb.evidence >= CERTAIN:
            return False
        if not (engagement.loud or comb.sidebands) and power < 0.1 * self._power:
            return True
        # A mode that rings on can lie on a harmonic by chance.
        return comb.evidence < 0.25 * self._evidence and (engagement.ringing or engagement.fading)
