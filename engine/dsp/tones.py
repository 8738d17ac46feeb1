"""The machine's own steady lines (mains hum, pumps, drives, bearings), which are neither cutting nor chatter."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.dsp.lines import Lines, line_spectrum
from engine.errors import WallwatchError

MEMORY = 12  # Spectra of air that are remembered.
LOUDER = 6.0  # A line with this many times a tone's power is something else at the same frequency.
MAINS_HZ = (50.0, 60.0)
MAINS_TOP_HZ = 1300.0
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

    def forget(self) -> None:
        self._heard.clear()
        self._tones = None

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


def is_mains(lines: Lines, *, tooth_hz: float) -> BoolArray:
    """Hum: the mains line and those of its harmonics that are not much stronger.

    Teeth programmed to pass at the mains frequency give the same lines, but many more of them.
    """
    hum = np.zeros(len(lines), bool)
    for mains_hz in MAINS_HZ:
        first = np.flatnonzero(np.abs(lines.hz - mains_hz) < 0.1 + 3 * lines.error_hz)
        if len(first):
            on = np.abs(lines.hz - np.rint(lines.hz / mains_hz) * mains_hz) < 1e-3 * lines.hz + 3 * lines.error_hz
            if abs(tooth_hz / mains_hz - 1) > 0.02 or on.sum() < 6:
                hum |= on & (lines.hz < MAINS_TOP_HZ) & (lines.power < LOUDER * lines.power[first[0]])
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
