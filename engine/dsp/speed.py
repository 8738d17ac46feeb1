"""Follows the spindle speed from one spectrum to the next."""

import math
from dataclasses import replace

import numpy as np

from engine.dsp.comb import Comb
from engine.dsp.flutes import (
    FLUTE_COUNTS,
    STRONGLY_ACCENTED,
    accent,
    shows_flutes,
    with_flutes,
    with_teeth_placed,
)
from engine.dsp.hearing import Heard
from engine.dsp.lock import (
    CERTAIN,
    LIKELY,
    LOCKED,
    SAME,
    STEADY,
    YOUNG_UPDATES,
    Contest,
    Lock,
    Range,
    around,
    fit_lines,
    off_programmed,
    same,
)

# Without a programmed speed: lowest and highest rpm, and the cost of that range in log likelihood.
ANY_SPEED = ((1000, 25_000, 8), (500, 42_000, 12), (250, 60_000, 16))
RECOUNT_UPDATES = 4  # While the number of flutes is in doubt, all are tried this often.


class SpeedTracker:
    """`fit` is what the last spectrum said. `comb` is the speed believed, which outlasts the cut that showed it."""

    def __init__(self, programmed_hz: float | None, flutes: int | None, *, uneven: bool = False) -> None:
        self._uneven = uneven
        self.programmed_hz = programmed_hz
        self.flutes = flutes
        self._lock: Lock | None = None
        self._last_cut: Lock | None = None
        self._flutes_shown = 0.0  # In what share of the recent spectra.
        self.restart()

    def restart(self) -> None:
        """The cut is over, and the next may have another speed or tool."""
        self.fit: Comb | None = None
        self.evidence = 0.0  # For the speed of `fit`, gathered over the last few spectra.
        self.seen = False  # The last spectrum bore `comb` out.
        self.held = False  # It did not, but suited another speed that is not believed yet.
        self.steady = True
        self._contest = Contest(self.programmed_hz)
        self._cut_updates = self._steady_updates = 0

    @property
    def comb(self) -> Comb | None:
        return self._lock.comb if self._lock else None

    @property
    def spindle_hz(self) -> float | None:
        """The best guess, measured or not."""
        return self.comb.spindle_hz if self.comb else self.programmed_hz

    @property
    def speed_is_known(self) -> bool:
        """And not only the tooth rate."""
        return bool(self.flutes or self.programmed_hz or self._flutes_shown > 0.5)

    @property
    def expected(self) -> bool:
        """The speed believed is near the programmed one or the last cut's."""
        known_hz = self.programmed_hz, self._last_cut.comb.spindle_hz if self._last_cut else None
        return any(hz and self.comb and abs(self.comb.spindle_hz / hz - 1) < 3 * SAME for hz in known_hz)

    def confirm(self, *, in_cut: bool) -> None:
        """A comb heard in air may be chance among the machine's tones, so only a cut's is kept."""
        if in_cut:
            self._last_cut = self._lock
            self._cut_updates += self.seen
            self._steady_updates = self._steady_updates + 1 if self.steady else 0
        else:
            self._lock = self._last_cut

    def search(self, heard: Heard, tachometer_hz: float | None) -> Comb | None:
        """The speed that best explains the lines. This changes nothing."""
        prior, counts = self._prior(tachometer_hz), self._flute_counts()
        fits = [fit_lines(heard, flutes, prior) for flutes in counts]
        fit = max(filter(None, fits), key=self._appeal, default=None)
        if fit is None or fit.evidence < LOCKED / 2 or tachometer_hz:
            return fit
        faster = self.programmed_hz and fit.spindle_hz > self.programmed_hz
        far = off_programmed(fit, self.programmed_hz) > math.log(LIKELY)
        if self.programmed_hz and far and (faster or self._uneven):
            # Uneven pitch can leave only every other spindle harmonic, which suits twice the speed better, or make
            # each pair of teeth look like one tooth at half the speed.
            near = fit_lines(heard, fit.flutes, [around(self.programmed_hz, LIKELY, 7)])
            ratio = max(fit.spindle_hz / near.spindle_hz, near.spindle_hz / fit.spindle_hz) if near else 0.5
            if near and abs(ratio - round(ratio)) < SAME and near.evidence > fit.evidence / 2:
                return fit if faster and accent(heard, near.tooth_hz, round(ratio)) > STRONGLY_ACCENTED else near
        settled = self._lock is not None and self._lock.age > YOUNG_UPDATES and same(fit, self._lock.comb)
        if fit.troubled or (settled and len(counts) == 1) or self.flutes == 1:
            return fit
        if not far:
            return fit if self.flutes else with_flutes(fit, heard)
        return with_teeth_placed(fit, heard, self.programmed_hz) if self.flutes else with_flutes(fit, heard)

    def update(self, fit: Comb | None, heard: Heard, *, chattering: bool) -> None:
        lock, self.held = self._lock, False
        chattering = lock is not None and self._cut_updates > 0 and (chattering or lock.comb.troubled)
        if fit and lock and not same(fit, lock.comb, lock.leeway(chattering)):
            fit = self._contest.decide(fit, lock, heard, chattering=chattering, steady_updates=self._steady_updates)
            self.held = fit.matched == 0
        else:
            self._contest = Contest(self.programmed_hz)
        if fit and self.fit and same(fit, self.fit, 3 * SAME):
            self.evidence = 0.75 * max(min(self.evidence, CERTAIN), 0) + fit.evidence
        elif (fit is None or fit.evidence < min(self.evidence, CERTAIN) / 2) and self.evidence > 3:
            self.evidence, self.seen, self.steady = 0.5 * min(self.evidence, CERTAIN), False, False
            return  # One poor spectrum does not undo several good ones.
        else:
            self.evidence = fit.evidence if fit else 0.0
        self.fit = fit
        self.seen = self.steady = fit is not None and self.evidence >= LOCKED and fit.evidence > 0
        if self.held:
            self.steady = False
        elif fit and self.seen:
            self._believe(fit, heard)

    def _believe(self, fit: Comb, heard: Heard) -> None:
        orders = np.rint(heard.lines[fit.holds(heard.lines, fit.tooth_hz)].clearest(12).hz / fit.tooth_hz)
        last = self._lock
        if not (self.flutes or self.programmed_hz or fit.troubled):
            unchanged = last is not None and last.comb.flutes == fit.flutes and same(fit, last.comb, 0.1)
            self._flutes_shown = unchanged * (0.7 * self._flutes_shown + 0.3 * shows_flutes(fit, heard))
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

    def _flute_counts(self) -> tuple[int, ...]:
        if self.flutes:
            return (self.flutes,)
        settled = self._cut_updates > YOUNG_UPDATES and self.speed_is_known
        between_counts = self._cut_updates > RECOUNT_UPDATES and self._cut_updates % RECOUNT_UPDATES and self.seen
        return (self.comb.flutes,) if self.comb and (settled or between_counts) else FLUTE_COUNTS

    def _prior(self, tachometer_hz: float | None) -> list[Range]:
        if tachometer_hz:
            return [around(tachometer_hz, 1 + SAME, 0)]
        rows = [(low / 60, high / 60, float(cost)) for low, high, cost in ANY_SPEED]
        if self.programmed_hz:
            rows = [around(self.programmed_hz, *row) for row in ((1 + SAME, 1), (LIKELY, 7), (2.2, 14), (4.5, 25))]
        if self.comb:
            rows += [around(self.comb.spindle_hz, *row) for row in ((1 + SAME, 0.5), (1.15, 4))]
        return rows

    def _appeal(self, fit: Comb) -> float:
        """Any number of flutes explains the tooth lines. Take the last, or few and a speed near the programmed."""
        if self._last_cut and self._last_cut.age > YOUNG_UPDATES and self._last_cut.comb.flutes == fit.flutes:
            return fit.evidence
        distance = off_programmed(fit, self.programmed_hz) if self.programmed_hz else 0.0
        return fit.evidence - 0.3 * fit.flutes - 0.3 * distance * abs(fit.evidence)


def _blend(last: Comb, fit: Comb) -> Comb:
    """One step of a Kalman filter, which matters only where the lines are few and noisy."""
    change = fit.tooth_hz / last.tooth_hz - 1
    variance = last.error**2 + 2e-4**2 + (change / 4) ** 2
    gain = variance / (variance + fit.error**2)
    speed = last.tooth_hz * (1 + gain * change) / fit.flutes
    return replace(fit, spindle_hz=speed, error=math.sqrt(gain) * fit.error)
