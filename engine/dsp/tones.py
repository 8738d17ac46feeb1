"""The machine's own steady lines (mains hum, pumps, drives, bearings), which are neither cutting nor chatter."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.dsp.comb import Comb
from engine.dsp.lines import Lines, line_spectrum
from engine.errors import WallwatchError

MEMORY = 12  # Spectra of air that are remembered.
SURE_SPECTRA = 8
LOUDER = 6.0  # A line with this many times a tone's power is something else at the same frequency.
MAINS_HZ = (50.0, 60.0)
MAINS_TOP_HZ = 1300.0
BUZZ_HARMONICS = 8  # With this many below that, the rest go on as far as can be heard.
AIR_RUN_WINDOW_S = 0.5
AIR_RUN_PROMINENCE = 20.0
MAX_TONES = 24


class ToneMemory:
    """Lines that keep coming back while the tool is in air."""

    def __init__(self) -> None:
        self._heard: deque[Lines] = deque(maxlen=MEMORY)
        self._tones: Lines | None = None

    def hear(self, lines: Lines) -> None:
        self._heard.append(lines.clearest(2 * MAX_TONES))
        self._tones = None

    def forget_cut(self, comb: Comb) -> None:
        """What was heard as air was a cut. Only lines that were long there beside a stable cut's are still tones."""
        sure = len(self._heard) >= SURE_SPECTRA and not comb.troubled
        kept = [lines[~comb.holds(lines, comb.spindle_hz)] for lines in self._heard if sure]
        self._heard, self._tones = deque(kept, maxlen=MEMORY), None

    @property
    def lines(self) -> Lines:
        if self._tones is None:
            self._tones = _persistent(self._heard)
        return self._tones

    def explains(self, lines: Lines) -> BoolArray:
        tones = self.lines
        near = np.abs(lines.hz[:, None] - tones.hz) < 3 * (lines.error_hz[:, None] + tones.error_hz)
        return np.asarray((near & (lines.power[:, None] < LOUDER * tones.power)).any(axis=1))


def _persistent(heard: Sequence[Lines]) -> Lines:
    """The lines found in at least 40 % of the spectra, each at its median frequency and its greatest power."""
    rows = [np.array([each.hz, each.power, each.prominence, each.error_hz]) for each in heard]
    hz, power, prominence, error = table = np.concatenate([np.empty((4, 0)), *rows], axis=1)
    if not len(hz):
        return Lines(*table)
    order = np.argsort(hz)
    hz, power, prominence, error = table[:, order]
    starts = np.flatnonzero(np.concatenate(([True], np.diff(hz) > error[1:] + error[:-1])))
    counts = np.diff(starts, append=len(hz))
    middle = starts + counts // 2
    tones = Lines(hz[middle], np.maximum.reduceat(power, starts), prominence[middle], error[middle])
    return tones[counts >= max(0.4 * len(heard), min(len(heard), 2))]


def is_mains(lines: Lines, *, spindle_hz: float, tooth_hz: float) -> BoolArray:
    """Hum: the mains line and those of its harmonics that are not much stronger. Buzz: all its harmonics.

    A spindle or teeth programmed to the mains frequency give the same lines, but many more of them.
    """
    hum = np.zeros(len(lines), bool)
    for mains_hz in MAINS_HZ:
        first = np.flatnonzero(np.abs(lines.hz - mains_hz) < 0.1 + 3 * lines.error_hz)
        if not len(first):
            continue
        orders = np.maximum(np.rint(lines.hz / mains_hz), 1)
        low = (np.abs(lines.hz - orders * mains_hz) < 1e-3 * lines.hz + 3 * lines.error_hz) & (lines.hz < MAINS_TOP_HZ)
        weak = lines.power < LOUDER * lines.power[first[0]]
        # Mains current is alike in both half waves, and no cut lacks its even harmonics so.
        odd = np.count_nonzero(orders[low] % 2) > max(0.8 * low.sum(), BUZZ_HARMONICS)
        if abs(tooth_hz / mains_hz - 1) > 0.02 or low.sum() < 6:
            hum |= low & weak
        turns = orders * mains_hz / spindle_hz if spindle_hz else 0.5
        if odd or np.count_nonzero(low & hum & (np.abs(turns - np.rint(turns)) > 0.1)) > BUZZ_HARMONICS:
            exact_hz = np.average(lines.hz[low] / orders[low], weights=(orders / lines.error_hz)[low] ** 2)
            on = np.abs(lines.hz - np.rint(lines.hz / exact_hz) * exact_hz) < 2e-4 * lines.hz + 3 * lines.error_hz
            hum |= on & (weak | odd)
    return hum


def is_listed(lines: Lines, tones_hz: FloatArray) -> BoolArray:
    """Lines at the tones that a job names. Motors slip a little with load."""
    if not len(tones_hz):
        return np.zeros(len(lines), bool)
    reach = 3 * lines.error_hz + 2e-3 * lines.hz
    return np.asarray((np.abs(lines.hz[:, None] - tones_hz) < reach[:, None]).any(axis=1))


def learn_tones(signal: FloatArray, *, rate_hz: float) -> tuple[float, ...]:
    """The steady tones in one channel of an air run, in Hz, for the job's `machine.tones_hz`."""
    size = round(AIR_RUN_WINDOW_S * rate_hz)
    windows = [signal[start : start + size] for start in range(0, len(signal) - size + 1, size // 2)]
    heard = [line_spectrum(window, rate_hz=rate_hz).lines for window in windows if np.isfinite(window).all()]
    if len(heard) < 3:
        raise WallwatchError("The air run holds less than a second of unbroken signal. Record a few seconds more.")
    tones = _persistent([lines[lines.prominence > AIR_RUN_PROMINENCE] for lines in heard]).clearest(MAX_TONES)
    return tuple(round(float(hz), 1) for hz in tones.hz)
