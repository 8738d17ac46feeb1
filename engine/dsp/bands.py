"""Chooses the rate and the window at which modes are looked for, and prepares the samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from engine.arrays import FloatArray

LOWEST_MODE_HZ = 20.0
# Enough for modes up to 10 kHz and for the stronger ones above them.
HIGHEST_RATE_HZ = 52_000.0
# The delay vectors of the pole search must span about a cycle of the slowest mode.
SAMPLES_PER_SLOWEST_CYCLE = 90
BAND_STEP = 10
# The decimation filter spans this many output samples. A sharper one would smear contacts into flights.
FILTER_SPAN = 6
SHORTEST_WINDOW_S = 0.25
# Under an echo the modes must come from the spectrum, which needs a finer resolution than flights do.
ECHO_WINDOW_S = 0.45
WINDOW_CYCLES = 12
WINDOW_TEETH = 5
LONGEST_WINDOW_S = 1.0
# A median distorts fast modes, so it must bring the noise amplitude down to this share to be worth it.
SPIKE_GAIN = 0.7


@dataclass(frozen=True)
class Band:
    decimation: int
    rate_hz: float  # After decimation.
    low_hz: float
    high_hz: float

    def window_s(self, tooth_hz: float | None, *, echoing: bool = False) -> float:
        shortest_s = ECHO_WINDOW_S if echoing else SHORTEST_WINDOW_S
        needs = shortest_s, WINDOW_CYCLES / max(self.low_hz, LOWEST_MODE_HZ), WINDOW_TEETH / (tooth_hz or np.inf)
        return min(max(needs), LONGEST_WINDOW_S)

    def decimate(self, signals: FloatArray) -> FloatArray:
        step = self.decimation
        if step == 1:
            return signals
        time = (np.arange(FILTER_SPAN * step) - (FILTER_SPAN * step - 1) / 2) / step
        taps = np.sinc(time) * np.kaiser(len(time), 5.0)
        frames = signals[:, signals.shape[1] % step :].reshape(len(signals), -1, step)
        parts = frames @ (taps / taps.sum()).reshape(FILTER_SPAN, step).T
        count = max(parts.shape[1] - FILTER_SPAN + 1, 0)
        return np.sum([parts[:, i : i + count, i] for i in range(FILTER_SPAN)], axis=0)


def without_spikes(signals: FloatArray, band: Band) -> FloatArray:
    """A running median of three where that lowers a slow band's noise, as it does under a drive's electrical spikes."""
    both = np.stack([signals, median_filter(signals, (1, 3))])
    slow = np.stack([band.decimate(each) for each in both])
    spectra = np.abs(np.fft.rfft(np.diff(slow) * np.hanning(slow.shape[2] - 1)))
    before, after = np.median(spectra[:, :, : spectra.shape[2] // 3], axis=2)
    return np.where((after < SPIKE_GAIN * before)[:, None], both[1], both[0])


def plan_bands(rate_hz: float, expected_hz: Sequence[float]) -> list[Band]:
    """The main band, then slower ones: down to the lowest expected mode or, if none is, to the lowest we serve."""
    step = math.ceil(rate_hz / HIGHEST_RATE_HZ)
    lowest_hz = LOWEST_MODE_HZ
    if len(expected_hz):
        ordered = sorted(expected_hz)
        # Thinning can halve a frequency, and the first few modes are the ones that chatter.
        lowest_hz = 0.55 * ordered[0]
        step = max(step, int(rate_hz / max(lowest_hz * SAMPLES_PER_SLOWEST_CYCLE / 2, 4 * ordered[:4][-1])))
    bands: list[Band] = []
    while not bands or bands[-1].low_hz > max(lowest_hz, LOWEST_MODE_HZ):
        rate = rate_hz / step
        high_hz = (0.47 if step == 1 else 0.33) * rate
        low_hz = max(rate / SAMPLES_PER_SLOWEST_CYCLE, 0.7 * LOWEST_MODE_HZ)
        bands.append(Band(step, rate, low_hz, min(high_hz, 1.5 * bands[-1].low_hz) if bands else high_hz))
        step *= BAND_STEP
    return bands


def without_tones(signals: FloatArray, tones: FloatArray) -> FloatArray:
    """The signals less their steady sinusoids at `tones`, in cycles per sample."""
    if not len(tones):
        return signals
    # A wave factors into a fast and a slow part, which spares an exponential per sample.
    samples, width = signals.shape[1], 128
    rows = -(-samples // width)
    fast = np.exp(2j * np.pi * np.outer(np.arange(width), tones))
    slow = np.exp(2j * np.pi * np.outer(np.arange(rows) * width, tones))
    window = np.hanning(samples)
    framed = np.zeros((len(signals), rows * width))
    framed[:, :samples] = signals * (2 * window / window.sum())
    amplitudes = ((framed.reshape(-1, rows, width) @ fast.view(float)).view(complex) * slow).sum(axis=1)
    waves = (amplitudes[:, None, :] * slow.conj()).view(float) @ fast.view(float).T
    return signals - waves.reshape(len(signals), -1)[:, :samples]
