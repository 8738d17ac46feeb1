"""Follows the spindle speed from one spectrum to the next."""

from dataclasses import replace

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.comb import Comb, accent, fit_comb
from engine.dsp.hearing import Heard
from engine.dsp.lines import Lines

SLOWEST_HZ, FASTEST_HZ = 250 / 60, 60_000 / 60
FLUTE_COUNTS = (1, 2, 3, 4, 5, 6, 7, 8)
SAME = 0.008  # A spindle holds its speed within this.
LOCKED = 10.0  # Accumulated evidence at which a speed is believed.
CERTAIN = 30.0  # Evidence from one spectrum that chance and machine tones do not give.
STEADY = 0.004  # A change from one update to the next that is not wander.
RIVAL_WINS = 5
ACCENTED = 3.0  # Standard errors.
YOUNG_UPDATES = 12  # A speed borne out more often than this is not given up for a multiple of it.


class SpeedTracker:
    """`comb` is the speed believed, which outlasts the cut that showed it. `fit` is what the last spectrum said."""

    def __init__(self, programmed_hz: float | None, flutes: int | None) -> None:
        self.programmed_hz = programmed_hz
        self.flutes = flutes
        self.comb: Comb | None = None
        self.fit: Comb | None = None
        self.evidence = 0.0  # For the speed of `fit`, gathered over the last few spectra.
        self.seen = False  # The last spectrum bore `comb` out.
        self.steady = True
        self._flutes_found = 0  # Spectra in a row that agreed on an unstated number of flutes.
        self._orders: FloatArray = np.empty(0)  # The clearest tooth harmonics at the believed speed.
        self._rival_wins = self._age = 0
        self._new_cut = True

    @property
    def spindle_hz(self) -> float | None:
        """The best guess, measured or not."""
        return self.comb.spindle_hz if self.comb else self.programmed_hz

    def restart(self) -> None:
        """The cut is over, and the next may have another speed or tool."""
        self.fit, self.evidence, self.seen, self.steady, self._flutes_found = None, 0.0, False, True, 0
        self._new_cut = True

    def search(self, heard: Heard, tachometer_hz: float | None) -> Comb | None:
        """The speed that best explains the lines. This changes nothing."""
        spectrum, lines, prior = heard.spectrum, heard.lines, self._prior(tachometer_hz)
        known = self.flutes or (self.comb.flutes if self.comb and self._flutes_found >= RIVAL_WINS else None)
        counts = (known,) if known else FLUTE_COUNTS
        fits = [fit_comb(lines, flutes=flutes, prior=prior, resolution_hz=spectrum.resolution_hz) for flutes in counts]
        # Of equally good explanations, take the one with the fewest flutes.
        fit = max(filter(None, fits), key=lambda fit: fit.evidence - 0.3 * fit.flutes, default=None)
        if fit is None or fit.evidence < LOCKED or fit.sidebands or self._age > YOUNG_UPDATES:
            return fit
        # With much runout every spindle harmonic shows, and only their heights tell the teeth from the spindle.
        if not self.flutes:
            if fit.flutes == 1:
                marks = np.nan_to_num([accent(spectrum, lines, fit, flutes) for flutes in FLUTE_COUNTS[1:]])
                return replace(fit, flutes=FLUTE_COUNTS[1 + marks.argmax()]) if marks.max() > ACCENTED else fit
        elif self.flutes > 1 and not (self.programmed_hz or tachometer_hz):
            for step in (self.flutes, 2 * self.flutes):
                if accent(spectrum, lines, fit, step) > ACCENTED:
                    return replace(fit, spindle_hz=fit.spindle_hz * step)
            slower_hz = fit.spindle_hz / self.flutes
            if slower_hz > SLOWEST_HZ and accent(spectrum, lines, replace(fit, flutes=1), self.flutes) < ACCENTED / 3:
                return replace(fit, spindle_hz=slower_hz)
        return fit

    def update(self, fit: Comb | None, heard: Heard) -> None:
        lines = heard.lines
        if fit and self.comb and not _same(fit, self.comb):
            fit = self._defend(fit, self.comb, lines, heard.spectrum.resolution_hz)
        else:
            self._rival_wins = 0
        if fit and self.fit and _same(fit, self.fit, 3 * SAME):
            self.evidence = 0.75 * max(min(self.evidence, CERTAIN), 0) + fit.evidence
        elif (fit is None or fit.evidence < self.evidence / 2) and self.evidence > 3:
            self.evidence, self.seen, self.steady = 0.5 * min(self.evidence, CERTAIN), False, False
            return  # One poor spectrum does not undo several good ones.
        else:
            self.evidence = fit.evidence if fit else 0.0
        self.fit = fit
        self.seen = fit is not None and self.evidence >= LOCKED and fit.evidence > 0
        if fit is None or not self.seen:
            self.steady = False
            return
        last = self.comb
        change = abs(fit.tooth_hz / last.tooth_hz - 1) if last else 0.0
        self.steady = self._new_cut or last is None or change < STEADY + 3 * (fit.error + last.error)
        self._new_cut = False
        self._flutes_found = self._flutes_found + 1 if last and last.flutes == fit.flutes else 0
        self._age = self._age + 1 if last and change < 3 * SAME else 0
        self.comb = _blend(last, fit) if last and self.steady and change < SAME else fit
        if not fit.sidebands or not last or change > SAME:
            teeth = lines[fit.holds(lines, fit.tooth_hz)].clearest(12)
            self._orders = np.rint(teeth.hz / fit.tooth_hz)

    def _prior(self, tachometer_hz: float | None) -> FloatArray:
        if tachometer_hz:
            return np.array([_around(tachometer_hz, 1.01, 0)])
        rows = [(SLOWEST_HZ, FASTEST_HZ, 8.0)]
        if self.programmed_hz:
            # Overrides and wrong notes are common; half or twice the speed is more often a trick of the comb.
            rows = [_around(self.programmed_hz, *row) for row in ((1 + SAME, 1), (1.6, 7), (2.2, 14), (4.5, 25))]
        if self.comb:
            rows += [_around(self.comb.spindle_hz, *row) for row in ((1 + SAME, 0.5), (1.15, 4))]
        return np.array(rows)

    def _defend(self, rival: Comb, held: Comb, lines: Lines, resolution_hz: float) -> Comb:
        """Chatter can fill the spectrum with lines that suit another speed, but it leaves the tooth lines in place."""
        prior = np.array([_around(held.spindle_hz, 1 + SAME, 0.5)])
        own = fit_comb(lines, flutes=held.flutes, prior=prior, resolution_hz=resolution_hz)
        if own is None or own.evidence < CERTAIN / 2 or len(self._orders) < 3:
            return rival
        present = np.rint(lines.hz[own.holds(lines, own.tooth_hz)] / own.tooth_hz)
        if np.isin(self._orders, present).mean() < 0.7:
            return rival
        # New lines between the old ones are a subharmonic of the cut, not a slower spindle.
        subharmonic = self._age > YOUNG_UPDATES and rival.tooth_hz < 0.55 * own.tooth_hz
        self._rival_wins = 0 if rival.sidebands or subharmonic else self._rival_wins + 1
        if self.programmed_hz:
            off_own, off_rival = (abs(np.log(comb.spindle_hz / self.programmed_hz)) for comb in (own, rival))
            if off_rival < off_own:
                return rival
            if off_own < 3 * SAME:
                return own
        return rival if self._rival_wins >= (RIVAL_WINS if self._age > YOUNG_UPDATES else 1) else own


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
    return replace(fit, spindle_hz=speed, error=float(np.sqrt(gain) * fit.error))
