"""Complex amplitudes at the spindle's harmonics, in short overlapping segments."""

import numpy as np
from scipy import fft

from engine.arrays import ComplexArray, FloatArray

SEGMENT_TURNS = 2  # A Hann window this long has a zero on every other harmonic.


class Segments:
    """Signals of (channels, samples), cut into segments one turn apart, the last of which ends with them."""

    def __init__(self, signals: FloatArray, *, rate_hz: float, turn_hz: float, count: int) -> None:
        turn = rate_hz / turn_hz
        length = round(SEGMENT_TURNS * turn)
        starts = signals.shape[1] - length - np.round(np.arange(count)[::-1] * turn).astype(int)
        self.time_s = (starts - starts[-1]) / rate_hz
        window = np.hanning(length + 2)[1:-1]
        pieces = np.stack([signals[:, start : start + length] for start in starts], axis=1)
        pieces = (pieces - pieces.mean(axis=2, keepdims=True)) * (window / window.sum())
        size = fft.next_fast_len(2 * length, real=True)
        self._spectra = fft.rfft(pieces.astype(np.float32), size)
        self._spacing_hz = rate_hz / size
        self._centre = np.pi * (length - 1) / size

    def at(self, frequency_hz: FloatArray) -> ComplexArray:
        """Fourier coefficients as (channels, segments, lines), with phases at each segment's middle."""
        position = frequency_hz / self._spacing_hz
        nearest = np.round(position).astype(int)
        t, lines = position - nearest, nearest + np.arange(-1, 2)[:, None]
        parabola = np.array([t * (t - 1) / 2, 1 - t**2, t * (t + 1) / 2]) * np.exp(1j * self._centre * lines)
        return np.sum(self._spectra[:, :, lines] * parabola, axis=2)


def alignment(lines: ComplexArray, template: ComplexArray) -> FloatArray:
    """The angle by which each row of harmonics 1, 2, ... leads the template."""
    cross = lines * template.conj()
    size = fft.next_fast_len(16 * (cross.shape[1] + 1))
    orders = np.arange(1, cross.shape[1] + 1)
    angle = np.argmax(fft.fft(np.hstack([0 * cross[:, :1], cross]), size).real, axis=1) * (2 * np.pi / size)
    turned = cross * np.exp(-1j * np.outer(angle, orders))
    return angle + turned.imag @ orders / np.maximum(turned.real @ orders**2, 1e-300)  # One Newton step.
