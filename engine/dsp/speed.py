"""Follows the spindle speed from one spectrum to the next."""

import math
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.comb import Comb, accent, fit_comb
from engine.dsp.hearing import Heard

SLOWEST_HZ, FASTEST_HZ = 250 / 60, 60_000 / 60
FLUTE_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8)
SAME = 0.008  # A spindle holds its speed within this.
LIKELY = 1.45  # Overrides and wrong notes put the speed this factor from the programmed one, and seldom further.
LOCKED = 10.0  # Gathered evidence at which a speed is believed.
CERTAIN = 30.0  # Evidence from one spectrum that chance and machine tones do not give.
STEADY = 0.004  # A change from one update to the next that is not wander.
ACCENTED = 3.0  # Standard errors.
RIVAL_WINS = 5
YOUNG_UPDATES = 12  # A speed borne out more often than this is not given up for a multiple of it.


@dataclass(frozen=True)
class Lock:
    """A speed that is believed."""

    comb: Comb
    orders: FloatArray  # Its clearest tooth harmonics.
    age: int  # How many spectra have borne it out.


class SpeedTracker:
    """`fit` is what the last spectrum said. `comb` is the speed believed, which outlasts the cut that showed it."""

    def __init__(self, programmed_hz: float | None, flutes: int | None) -> None:
        self.programmed_hz = programmed_hz
        self.flutes = flutes
        self._lock: Lock | None = None
        self._last_cut: Lock | None = None
        self.restart()

    def restart(self) -> None:
        """The cut is over, and the next may have another speed or tool."""
        self.fit: Comb | None = None
        self.evidence = 0.0  # For the speed of `fit`, gathered over the last few spectra.
        self.seen = False  # The last spectrum bore `comb` out.
        self.steady = True
        self._cut_updates = self._rival_wins = 0

    @property
    def comb(self) -> Comb | None:
        return self._lock.comb if self._lock else None

    @property
    def spindle_hz(self) -> float | None:
        """The best guess, measured or not."""
        return self.comb.spindle_hz if self.comb else self.programmed_hz

    def confirm(self, *, in_cut: bool) -> None:
        """A comb heard in air may be chance among the machine's tones, so only a cut's is kept."""
        if in_cut:
            self._last_cut = self._lock
            self._cut_updates += self.seen
        else:
            self._lock = self._last_cut

    def search(self, heard: Heard, tachometer_hz: float | None) -> Comb | None:
        """The speed that best explains the lines. This changes nothing."""
        known = self.flutes or (self.comb.flutes if self.comb and self._cut_updates > YOUNG_UPDATES else None)
        prior = self._prior(tachometer_hz)
        fits = [_fit(heard, flutes, prior) for flutes in ((known,) if known else FLUTE_COUNTS)]
        fit = max(filter(None, fits), key=self._appeal, default=None)
        if fit is None or fit.evidence < LOCKED or tachometer_hz:
            return fit
        if self.programmed_hz and fit.spindle_hz > LIKELY * self.programmed_hz:
            # Uneven pitch can leave only every other spindle harmonic, which suits twice the speed better.
            near = _fit(heard, fit.flutes, np.array([_around(self.programmed_hz, LIKELY, 7)]))
            ratio = fit.spindle_hz / near.spindle_hz if near else 0.5
            if near and abs(ratio - round(ratio)) < SAME and near.evidence > fit.evidence / 2:
                return near
        settled = self._lock is not None and self._lock.age > YOUNG_UPDATES and _same(fit, self._lock.comb)
        return fit if settled and known else self._tell_teeth_from_spindle(fit, heard)

    def update(self, fit: Comb | None, heard: Heard) -> None:
        if fit and self._lock and not _same(fit, self._lock.comb):
            fit = self._defend(fit, self._lock, heard)
        else:
            self._rival_wins = 0
        if fit and self.fit and _same(fit, self.fit, 3 * SAME):
            self.evidence = 0.75 * max(min(self.evidence, CERTAIN), 0) + fit.evidence
        elif (fit is None or fit.evidence < min(self.evidence, CERTAIN) / 2) and self.evidence > 3:
            self.evidence, self.seen, self.steady = 0.5 * min(self.evidence, CERTAIN), False, False
            return  # One poor spectrum does not undo several good ones.
        else:
            self.evidence = fit.evidence if fit else 0.0
        self.fit = fit
        self.seen = self.steady = fit is not None and self.evidence >= LOCKED and fit.evidence > 0
        if fit and self.seen:
            self._believe(fit, heard)

    def _believe(self, fit: Comb, heard: Heard) -> None:
        orders = np.rint(heard.lines[fit.holds(heard.lines, fit.tooth_hz)].clearest(12).hz / fit.tooth_hz)
        last = self._lock
        if last is None:
            self._lock = Lock(fit, orders, 0)
            return
        change = abs(fit.tooth_hz / last.comb.tooth_hz - 1)
        self.steady = not self._cut_updates or change < STEADY + 3 * (fit.error + last.comb.error)
        self._lock = Lock(
            _blend(last.comb, fit) if self.steady and change < SAME else fit,
            last.orders if fit.sidebands and change < SAME and len(last.orders) >= 3 else orders,
            last.age + 1 if change < 3 * SAME else 0,
        )

    def _prior(self, tachometer_hz: float | None) -> FloatArray:
        if tachometer_hz:
            return np.array([_around(tachometer_hz, 1 + SAME, 0)])
        rows = [(SLOWEST_HZ, FASTEST_HZ, 8.0)]
        if self.programmed_hz:
            rows = [_around(self.programmed_hz, *row) for row in ((1 + SAME, 1), (LIKELY, 7), (2.2, 14), (4.5, 25))]
        if self.comb:
            rows += [_around(self.comb.spindle_hz, *row) for row in ((1 + SAME, 0.5), (1.15, 4))]
        return np.array(rows)

    def _appeal(self, fit: Comb) -> float:
        """Most numbers of flutes explain the tooth lines equally well. Take few, and a speed near the programmed."""
        distance = abs(math.log(fit.spindle_hz / self.programmed_hz)) if self.programmed_hz else 0.0
        return fit.evidence - 0.3 * fit.flutes - 0.3 * distance * abs(fit.evidence)

    def _tell_teeth_from_spindle(self, fit: Comb, heard: Heard) -> Comb:
        """With much runout every spindle harmonic shows, and only their heights say which are the teeth's."""
        spectrum, lines = heard.spectrum, heard.lines
        if not self.flutes:
            marks = np.nan_to_num([accent(spectrum, lines, fit, n) for n in FLUTE_COUNTS[1:] if fit.flutes == 1])
            return replace(fit, flutes=FLUTE_COUNTS[1 + marks.argmax()]) if marks.max(initial=0) > ACCENTED else fit
        if self.flutes == 1 or self.programmed_hz:
            return fit
        for step in (self.flutes, 2 * self.flutes):
            if not fit.sidebands and accent(spectrum, lines, fit, step) > ACCENTED:
                return replace(fit, spindle_hz=fit.spindle_hz * step)
        slower_hz = fit.spindle_hz / self.flutes
        if slower_hz > SLOWEST_HZ and accent(spectrum, lines, replace(fit, flutes=1), self.flutes) < ACCENTED / 2:
            return replace(fit, spindle_hz=slower_hz, sidebands=0)
        return fit

    def _defend(self, rival: Comb, lock: Lock, heard: Heard) -> Comb:
        """Chatter can fill the spectrum with lines that suit another speed, but it leaves the tooth lines in place."""
        own = _fit(heard, lock.comb.flutes, np.array([_around(lock.comb.spindle_hz, 1 + SAME, 0.5)]))
        if own is None or own.evidence < CERTAIN / 2 or len(lock.orders) < 3:
            return rival
        present = np.rint(heard.lines.hz[own.holds(heard.lines, own.tooth_hz)] / own.tooth_hz)
        if np.isin(lock.orders, present).mean() < 0.7:
            return rival
        if self.programmed_hz:
            off_own, off_rival = (abs(math.log(comb.spindle_hz / self.programmed_hz)) for comb in (own, rival))
            if off_rival < off_own or off_own < 3 * SAME:
                return rival if off_rival < off_own else own
        # New lines between the old ones are a subharmonic of the cut, not a slower spindle.
        young = lock.age <= YOUNG_UPDATES
        subharmonic = rival.tooth_hz < (0.9 / own.flutes if young else 0.55) * own.tooth_hz
        self._rival_wins = 0 if rival.sidebands or subharmonic else self._rival_wins + 1
        return rival if self._rival_wins >= (2 if young else RIVAL_WINS) else own


def _fit(heard: Heard, flutes: int, prior: FloatArray) -> Comb | None:
    return fit_comb(heard.lines, flutes=flutes, prior=prior, resolution_hz=heard.spectrum.resolution_hz)


def _around(hz: float, factor: float, cost: float) -> tuple[float, float, float]:
    return hz / factor, hz * factor, cost


def _same(one: Comb, other: Comb, within: float = SAME) -> bool:
    return abs(one.tooth_hz / other.tooth_hz - 1) < within


def _blend(last: Comb, fit: Comb) -> Comb:
    """One step of a Kalman filter, which matters only where the lines are few and noisy."""
    change = fit.tooth_hz / last.tooth_hz - 1
    variance = last.error**2 + 2e-4**2 + (change / 4) ** 2
    gain = variance / (variance + fit.error**2)
    speed = last.tooth_hz * (1 + gain * change) / fit.flutes
    return replace(fit, spindle_hz=speed, error=math.sqrt(gain) * fit.error)
