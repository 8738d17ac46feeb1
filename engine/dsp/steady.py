"""With no spindle there is no air in which to learn the tones, so they are told from modes by their past.

A mode begins with a blow and fades, or wanders in phase under a shaker. A tone keeps its phase and does not fade.
"""

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.dsp.tones import MAINS_HZ

PAST_S = 3.0
# Blows drown a tone, so only the quietest of the past's blocks are heard.
BLOCKS, QUIET_BLOCKS = 24, 14
# The length of their mean unit phasor. Noise stays under this, and so does a line that began lately.
COHERENT = 0.85
# A ring-down's log level falls in a straight line: its correlation with time is under this.
FADING = -0.95
HUM_HZ, HUM_SPREAD = np.outer(MAINS_HZ, (1, 2, 3, 5)).ravel(), 0.005


def are_tones(past: FloatArray, hz: FloatArray, *, rate_hz: float) -> BoolArray:
    """For each frequency, whether it is that of hum or of a steady line in one sensor's past."""
    size = len(past) // BLOCKS
    blocks = past[-BLOCKS * size :].reshape(BLOCKS, size)
    waves = np.exp(-2j * np.pi * np.outer(np.arange(size), hz / rate_hz)) * np.blackman(size)[:, None]
    phasors = ((blocks - blocks.mean(axis=1, keepdims=True)) @ waves).T
    levels = np.abs(phasors) + 1e-300
    quiet = np.argsort(levels, axis=1)[:, :QUIET_BLOCKS]
    units = phasors / levels * (levels <= np.take_along_axis(levels, quiet[:, -1:], axis=1))
    units *= np.exp(-2j * np.pi * np.outer(hz / rate_hz, size * np.arange(BLOCKS)))
    # A line's frequency is known to an eighth of a cycle per block.
    turns = np.exp(2j * np.pi * np.outer(np.arange(BLOCKS), np.linspace(-1 / 8, 1 / 8, 49)))
    coherence = np.abs(units @ turns).max(axis=1) / QUIET_BLOCKS
    time, level = (v - v.mean(axis=1, keepdims=True) for v in (quiet, np.log(np.take_along_axis(levels, quiet, 1))))
    fading = np.sum(time * level, axis=1) < FADING * np.linalg.norm(time, axis=1) * np.linalg.norm(level, axis=1)
    return (coherence > COHERENT) & ~fading | (np.abs(hz[:, None] / HUM_HZ - 1) < HUM_SPREAD).any(axis=1)
