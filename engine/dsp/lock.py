"""The speed that is believed, and how it stands up to a rival."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.comb import Comb, fit_comb
from engine.dsp.flutes import is_slowed
from engine.dsp.hearing import Heard

SAME = 0.008  # A spindle holds its speed within this.
LIKELY = 1.45  # Overrides and wrong notes put the speed this factor from the programmed one, and seldom further.
LOCKED = 10.0  # Gathered evidence at which a speed is believed.
CERTAIN = 30.0  # Evidence from one spectrum that chance and machine tones do not give.
STEADY = 0.004  # A change from one update to the next that is not wander.
YOUNG_UPDATES = 12  # A speed borne out more often than this is not given up for a multiple of it.
RIVAL_WINS = 5

Range = tuple[float, float, float]  # Lowest and highest speed in Hz, and their cost in log likelihood.


@dataclass(frozen=True)
class Lock:
    """A speed that is believed."""

    comb: Comb
    orders: FloatArray  # Its clearest tooth harmonics.
    age: int  # How many spectra have borne it out.

    def leeway(self, chattering: bool) -> float:
        """In chatter a slightly bent speed can make a harmonic of the chatter line."""
        return min(STEADY + 3 * self.comb.error, SAME) if chattering else SAME

    def stands(self, own: Comb, heard: Heard) -> bool:
        """The tooth lines that the speed was known by are still in place."""
        present = np.rint(heard.lines.hz[own.holds(heard.lines, own.tooth_hz)] / own.tooth_hz)
        kept = len(self.orders) >= 3 and np.isin(self.orders, present).mean() >= 0.7
        return own.evidence > CERTAIN / 2 and bool(kept)


class Contest:
    """Chatter can fill the spectrum with lines that suit another speed, so a rival must win several in a row."""

    def __init__(self, programmed_hz: float | None) -> None:
        self._programmed_hz = programmed_hz
        self._rival: Comb | None = None
        self._wins = self._slowed_wins = 0

    def decide(self, rival: Comb, lock: Lock, heard: Heard, *, chattering: bool, steady_updates: int) -> Comb:
        """The rival, or else the speed believed, with no line matched if nothing bears it out."""
        own = fit_lines(heard, lock.comb.flutes, [around(lock.comb.spindle_hz, 1 + lock.leeway(chattering), 0.5)])
        if not (chattering or (own and lock.stands(own, heard))):
            return rival
        again = self._rival is not None and same(rival, self._rival, 3 * SAME)
        self._rival, self._wins = rival, self._wins + 1 if again else 1
        # Period doubling grows out of a steady cut. An override to a half is there as soon as the speed is steady.
        self._slowed_wins = self._slowed_wins + 1 if is_slowed(rival, lock.comb, heard) else 0
        guessed = not self._programmed_hz and lock.age <= YOUNG_UPDATES and not chattering
        if self._slowed_wins >= (2 if guessed else max(3, steady_updates)):
            return rival
        if own is None or own.evidence < max(0.2 * rival.evidence, 0):
            far = abs(math.log(rival.spindle_hz / lock.comb.spindle_hz)) > math.log(LIKELY)
            plain = rival.evidence > 2 * CERTAIN and not rival.troubled and not same(rival, lock.comb, 3 * SAME)
            odd = far or (rival.troubled and off_programmed(lock.comb, self._programmed_hz) < 3 * SAME)
            needed: float = 2 * RIVAL_WINS if odd and lock.age > 2 else 1 if plain else 3
            own = replace(lock.comb, evidence=min(rival.evidence, LOCKED), matched=0)
        else:
            needed = self._wins_needed(rival, own, young=lock.age <= YOUNG_UPDATES)
        return rival if self._wins >= needed else own

    def _wins_needed(self, rival: Comb, own: Comb, *, young: bool) -> float:
        """Against a speed whose lines are still there."""
        off_own, off_rival = off_programmed(own, self._programmed_hz), off_programmed(rival, self._programmed_hz)
        outclassed = rival.evidence > 2 * max(own.evidence, CERTAIN) and not rival.troubled
        if outclassed and rival.tooth_hz > 0.55 * own.tooth_hz and not same(rival, own, 3 * SAME):
            return 3
        if min(off_own, off_rival) < 3 * SAME:
            return 1 if off_rival < off_own else math.inf
        # New lines between the old ones are a subharmonic of the cut, not a slower spindle.
        if rival.tooth_hz < (0.9 / own.flutes if young and not own.troubled else 0.55) * own.tooth_hz:
            return math.inf
        return 2 if young and (rival.troubled or not own.troubled) else RIVAL_WINS


def off_programmed(comb: Comb, programmed_hz: float | None) -> float:
    return abs(math.log(comb.spindle_hz / programmed_hz)) if programmed_hz else math.inf


def fit_lines(heard: Heard, flutes: int, prior: list[Range]) -> Comb | None:
    return fit_comb(
        heard.lines, flutes=flutes, prior=np.array(prior, float), resolution_hz=heard.spectrum.resolution_hz
    )


def around(hz: float, factor: float, cost: float) -> Range:
    return hz / factor, hz * factor, cost


def same(one: Comb, other: Comb, within: float = SAME) -> bool:
    return abs(one.tooth_hz / other.tooth_hz - 1) < within
