"""With no spindle there is no air in which to learn the tones, so they are told from modes by their past.

A mode begins with a blow and fades, or wanders in phase under a shaker. A tone keeps its phase and does not fade.
"""

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.dsp.lines import line_spectrum
from engine.dsp.tones import MAX_TONES

PAST_S = 3.0
BLOCKS = 12
CLEAR_PROMINENCE = 25.0
# The length of the mean unit phasor over the blocks. Noise stays under this, and so does a line that began lately.
COHERENT = 0.88
# A ring-down's last third is weaker than its first by more than this.
FADED = 0.9
# A tone stays known through this many looks that do not find it, as when a blow drowns it.
PATIENCE = 10


class SteadyTones:
    def __init__(self, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self.history_samples = round(PAST_S * rate_hz)
        self._hz, self._absences = np.zeros(0), np.zeros(0, int)

    @property
    def hz(self) -> tuple[float, ...]:
        return tuple(self._hz)

    def look(self, signal: FloatArray) -> None:
        """Take the unbroken recent past of one sensor."""
        spectrum = line_spectrum(signal, rate_hz=self._rate_hz)
        lines = spectrum.lines[spectrum.lines.prominence > CLEAR_PROMINENCE].clearest(MAX_TONES)
        known = np.abs(lines.hz[:, None] - self._hz) < 2 * spectrum.resolution_hz
        kept = ~known.any(axis=0) & (self._absences < PATIENCE)
        found = known.any(axis=1) | _steady(signal, lines.hz / self._rate_hz)
        self._hz = np.r_[lines.hz[found], self._hz[kept]]
        self._absences = np.r_[np.zeros(found.sum(), int), self._absences[kept] + 1]


def _steady(signal: FloatArray, cycles: FloatArray) -> BoolArray:
    size = len(signal) // BLOCKS
    blocks = signal[-BLOCKS * size :].reshape(BLOCKS, size)
    waves = np.exp(-2j * np.pi * np.outer(np.arange(size), cycles)) * np.hanning(size)[:, None]
    phasors = (blocks - blocks.mean(axis=1, keepdims=True)) @ waves
    phasors *= np.exp(-2j * np.pi * np.outer(size * np.arange(BLOCKS), cycles))
    level = np.abs(phasors) + 1e-300
    first, _, last = np.median(level.reshape(3, BLOCKS // 3, -1), axis=1)
    # A block must hold two cycles to have a phase of its own.
    return (np.abs((phasors / level).mean(axis=0)) > COHERENT) & (last > FADED * first) & (cycles * size > 2)
