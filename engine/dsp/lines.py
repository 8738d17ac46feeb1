"""The narrow lines in the spectrum of a stretch of signal: tooth harmonics, chatter and machine tones."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numba import njit

from engine.arrays import BoolArray, FloatArray, IntArray

TOP_HZ = 12_000.0  # Above the highest mode that is followed.
FLOOR_BINS = 48  # The noise floor is taken over this many resolution bins: wide against a line, narrow against a mode.
MIN_PROMINENCE = 8.0  # Noise alone passes this in about one bin in a thousand.
HANN_CURVATURE = 1.29  # Near its peak a steady line's log power falls by this times (offset in bins) squared.


@dataclass(frozen=True)
class Lines:
    """Lines in order of frequency. Power is the squared amplitude."""

    hz: FloatArray
    power: FloatArray
    prominence: FloatArray  # Power over that of the noise around it.
    error_hz: FloatArray  # The mean error to expect of `hz`.

    def __len__(self) -> int:
        return len(self.hz)

    def __getitem__(self, which: BoolArray | IntArray) -> "Lines":
        return Lines(self.hz[which], self.power[which], self.prominence[which], self.error_hz[which])

    def clearest(self, count: int) -> "Lines":
        return self if len(self) <= count else self[np.sort(np.argpartition(self.prominence, -count)[-count:])]


@dataclass(frozen=True)
class LineSpectrum:
    """A Hann-windowed spectrum, scaled so that a steady line peaks at its squared amplitude."""

    power: FloatArray
    step_hz: float
    resolution_hz: float
    lines: Lines

    def band_power(self, low_hz: float, high_hz: float = np.inf) -> float:
        """All the power between two frequencies, on the scale of one line's."""
        band = self.power[int(low_hz / self.step_hz) : int(min(high_hz / self.step_hz, len(self.power)))]
        return float(band.sum()) * self.step_hz / (1.5 * self.resolution_hz)

    def at(self, hz: FloatArray) -> FloatArray:
        return self.power[np.minimum(np.rint(hz / self.step_hz).astype(np.intp), len(self.power) - 1)]


@lru_cache(maxsize=16)
def _hann(size: int) -> FloatArray:
    window = np.hanning(size + 2)[1:-1]
    return (window * (2 / window.sum())).astype(np.float32)


def line_spectrum(signal: FloatArray, *, rate_hz: float) -> LineSpectrum:
    """The spectrum of finite samples of one channel, and its lines."""
    size = scipy.fft.next_fast_len(int(1.6 * len(signal)), real=True)
    padded = np.zeros(size, np.float32)
    scale = _taper(signal, _hann(len(signal)), padded)
    step_hz, resolution_hz = rate_hz / size, rate_hz / len(signal)
    spectrum = scipy.fft.rfft(padded, overwrite_x=True)[: int(min(TOP_HZ, 0.49 * rate_hz) / step_hz)]
    power = (spectrum.real**2 + spectrum.imag**2).astype(np.float64)
    power += 1e-18
    power *= scale**2

    block = min(int(FLOOR_BINS * size / len(signal)), len(power))
    blocks = power[: len(power) // block * block].reshape(-1, block)
    # Noise power is exponentially distributed, so its lower quartile is 0.288 of its mean.
    floor = np.sort(blocks, axis=1)[:, block // 4] / 0.288
    found = _peaks(power, np.log(floor), block, step_hz / resolution_hz)
    lines = Lines(found[0] * step_hz, found[1], found[2], found[3] * resolution_hz)
    return LineSpectrum(power, step_hz, resolution_hz, lines)


@njit(cache=True, nogil=True, fastmath=True)
def _taper(signal: FloatArray, window: FloatArray, out: FloatArray) -> float:
    """Writes the centred, windowed signal at unit size, which single precision holds in any unit. Returns the size."""
    mean = 0.0
    for i in range(len(signal)):
        mean += signal[i] * window[i] / 2
    scale = 1e-100
    for i in range(len(signal)):
        scale += abs(signal[i] - mean)
    scale /= len(signal)
    for i in range(len(signal)):
        out[i] = (signal[i] - mean) * window[i] / scale
    return scale


@njit(cache=True, nogil=True)
def _peaks(power: FloatArray, log_floor: FloatArray, block: int, bins_per_step: float) -> FloatArray:
    """Rows: position in steps, power, prominence, and error in resolution bins."""
    found = np.empty((4, len(power) // 2 + 1))
    count = 0
    lowest = np.exp(log_floor) * MIN_PROMINENCE
    last = len(log_floor) - 1
    for i in range(int(2.5 / bins_per_step), len(power) - 1):
        if power[i] <= power[i - 1] or power[i] < power[i + 1]:
            continue
        place = min(max(i / block - 0.5, 0.0), last)
        below = int(place)
        above = min(below + 1, last)
        if power[i] < min(lowest[below], lowest[above]):
            continue
        noise = np.exp(log_floor[below] + (place - below) * (log_floor[above] - log_floor[below]))
        left, middle, right = np.log(power[i - 1]), np.log(power[i]), np.log(power[i + 1])
        curvature = max(middle - (left + right) / 2, 1e-9)
        shift = (right - left) / (4 * curvature)
        peak = np.exp(middle + curvature * shift**2)
        if peak > MIN_PROMINENCE * noise:
            found[0, count], found[1, count], found[2, count] = i + shift, peak, noise
            found[3, count] = np.sqrt(HANN_CURVATURE * bins_per_step**2 / curvature)
            count += 1

    kept = np.empty((4, count))
    size = 0
    for i in range(count):
        leak = 0.0
        for j in range(max(i - 12, 0), min(i + 13, count)):
            if found[1, j] > found[1, i]:
                bins = max(abs(found[0, j] - found[0, i]) * bins_per_step, 2.0)
                leak = max(leak, found[1, j] / (np.pi * bins * (bins**2 - 1)) ** 2)  # The window's side lobes.
        prominence = found[1, i] / (found[2, i] + leak)
        if prominence > MIN_PROMINENCE:
            kept[0, size], kept[1, size], kept[2, size] = found[0, i], found[1, i], prominence
            # A line wider than the window's own is gliding, beating or dying away, and its centre is less sure.
            kept[3, size] = 0.03 + 0.45 / np.sqrt(prominence) + 0.3 * min(max(found[3, i] - 1.05, 0.0), 3.0)
            size += 1
    return kept[:, :size].copy()
