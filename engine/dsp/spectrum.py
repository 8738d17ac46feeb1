"""Spectra for display."""

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.level import FLOOR_DB


def display_spectrum(signal: FloatArray, *, rate_hz: float, top_hz: float, rows: int) -> FloatArray:
    """Amplitude in dB (0 is a sine of amplitude 1) in `rows` equal bands from 0 to `top_hz`, along the last axis.

    A band shows its highest bin, so a narrow line keeps its height however few rows there are. A signal with missing
    samples gives NaN, and so do bands above half the sample rate.
    """
    window = np.hanning(signal.shape[-1] + 2)[1:-1]
    size = 1 << int(max(2 * len(window), rate_hz * rows / top_hz) - 1).bit_length()
    with np.errstate(invalid="ignore"):
        amplitude = np.abs(np.fft.rfft((signal - signal.mean(axis=-1, keepdims=True)) * window, size))
    edges = np.ceil(np.arange(rows + 1) * top_hz / rows * size / rate_hz).astype(int)
    starts = edges[:-1][edges[:-1] < amplitude.shape[-1]]
    bands = np.full((*signal.shape[:-1], rows), np.nan)
    bands[..., : len(starts)] = np.maximum.reduceat(amplitude[..., : edges[-1]], starts, axis=-1)
    return 20 * np.log10(np.maximum(bands * 2 / window.sum(), 10 ** (FLOOR_DB / 20)))
