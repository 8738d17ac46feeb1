"""The spectrum between the spindle harmonics, which carries the modes when there are no clean flights."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import next_fast_len, rfft

from engine.arrays import ComplexArray, FloatArray

# A Hann window spreads a line over two bins each way.
LINE_BINS = 2.3
PEAK_STEP = 0.004
# A resonance stands at least this far, in nepers of power, over the tenth of an octave or so on either side.
PEAK_HEIGHT = 0.9
ALIASES = np.array([-2, -1, 1, 2])
ALIAS_BINS = np.arange(-36, 37)


class Floor:
    """Frequencies are in cycles per sample, and `period` is a tooth's, in samples."""

    def __init__(self, signals: FloatArray, *, period: float | None, flutes: int) -> None:
        self._samples = samples = signals.shape[1]
        self._size = _whole_teeth(samples, period)
        self._teeth = self._size / period if period else 0.0
        angle = np.arange(samples) * (2 * np.pi / samples)
        spectra = rfft(signals * (1 - np.cos(angle)), self._size)
        power = (spectra.real**2 + spectra.imag**2).sum(axis=0)
        power += 1e-14 * power.max() + 1e-300
        strongest = int(np.einsum("ij,ij->i", signals, signals).argmax())
        self._spectrum = spectra[strongest]
        self._slope_windowed = signals[strongest] * np.sin(angle)

        bins = np.arange(len(power))
        width = LINE_BINS * self._size / samples
        spacing = self._teeth / flutes if self._teeth / flutes > 4 * width else self._teeth
        self._log_power = np.log(power)
        self._log_floor = self._log_power
        if spacing > 2.6 * width:
            clear = np.abs(bins / spacing - np.round(bins / spacing)) * spacing > width
            self._log_floor = np.interp(bins, bins[clear], self._log_power[clear])
        self._running = np.concatenate([[0], np.cumsum(self._log_floor)])

    def levels(self, edges: FloatArray) -> FloatArray:
        """The mean log power between successive frequencies along the last axis."""
        position = np.clip(edges * self._size + 0.5, 0, len(self._running) - 1.001)
        position = position + 1e-4 * np.arange(edges.shape[-1]) / edges.shape[-1]
        return np.diff(np.interp(position, np.arange(len(self._running)), self._running)) / np.diff(position)

    def close_up(self, centres: FloatArray, count: int) -> FloatArray:
        """The log power, lines included, at `count` steps of the window's resolution around each centre."""
        position = (centres[:, None] + (np.arange(count) - (count - 1) / 2) / self._samples) * self._size
        return np.interp(position, np.arange(len(self._log_power)), self._log_power)

    def peaks(self, low: float, high: float) -> tuple[FloatArray, FloatArray]:
        """Frequencies and heights of the resonances."""
        grid = np.exp(np.arange(np.log(low) - 0.15, np.log(high) + 0.15, PEAK_STEP))
        half = np.maximum(1.5 * PEAK_STEP * grid, 1.2 / self._samples)
        level = np.convolve(self.levels(np.c_[grid - half, grid + half])[:, 0], [0.25, 0.5, 0.25], "same")
        reach = np.maximum(0.12 * grid, 7 / self._samples)
        sides = self.levels(grid[:, None] + reach[:, None] * [-1, -0.2, 0.2, 1])
        height = level - 0.7 * np.maximum(sides[:, 0], sides[:, 2]) - 0.3 * np.minimum(sides[:, 0], sides[:, 2])
        highest = sliding_window_view(np.pad(level, 9, mode="edge"), 19).max(axis=1)
        found = (level == highest) & (height > PEAK_HEIGHT) & (grid > low) & (grid < high)
        return grid[found], height[found]

    def harmonics(self, centres: FloatArray, count: int) -> ComplexArray:
        """The `count` tooth harmonics around each centre."""
        first = np.floor(centres * self._size / self._teeth) - count // 2 + 1
        return self._at(np.round((first[:, None] + np.arange(count)) * self._teeth).astype(int))

    def open_loop_poles(self, centres: FloatArray, widths: FloatArray) -> tuple[ComplexArray, FloatArray]:
        """Poles, as frequency + i half-width, free of regeneration; and how coherent the evidence for each is.

        Short contacts make the force alike at frequencies a tooth rate apart. So the spectrum one or two tooth rates
        away stands in for the force, and its ratio to the spectrum at the mode is a line through the mode's pole.
        """
        bins = np.round(centres * self._size).astype(int)[:, None] + ALIAS_BINS
        offset = bins - centres[:, None] * self._size
        response = self._at(bins)
        # The window's own slope must be taken out of the response's derivative.
        leak = rfft(self._slope_windowed, self._size)[np.clip(bins, 0, len(self._spectrum) - 1)]
        basis = np.stack([response, offset * response + 1j * leak * self._size / self._samples], axis=-1)
        forces = self._at(bins[:, :, None] + ALIASES * round(self._teeth))
        power = np.abs(forces) ** 2 + 1e-300
        loud = (power / np.exp(np.log(power).mean(axis=1, keepdims=True))).mean(axis=2)
        clear = np.abs(bins / self._teeth - np.round(bins / self._teeth)) * self._teeth > LINE_BINS
        spread = np.clip(widths[..., None] * self._size, 2.5, 18)
        weights = (np.exp(-0.5 * (offset / spread) ** 2) * (clear + 1e-6) / np.maximum(1, loud / 3))[..., None]
        left = (basis.conj() * weights).swapaxes(-1, -2)
        gram, cross = left @ basis, left @ forces
        gram += np.eye(2) * (1e-9 * gram + 1e-300)
        line = np.linalg.solve(gram, cross)
        total = (weights * power).sum(axis=-2)
        unexplained = np.maximum(total - (line.conj() * cross).real.sum(axis=-2), 1e-6 * total)
        at_centre, slope = line[..., 0, :], line[..., 1, :]
        trust = (np.abs(slope) ** 2 / unexplained).sum(axis=-1) + 1e-300
        roots = -(at_centre * slope.conj() / unexplained).sum(axis=-1) / trust
        return centres + roots / self._size, np.log(total / unexplained).mean(axis=-1)

    def _at(self, bins: np.ndarray) -> ComplexArray:
        return self._spectrum[np.clip(bins, 0, len(self._spectrum) - 1)]


def _whole_teeth(samples: int, period: float | None) -> int:
    """A fast transform size that puts the tooth harmonics on bins."""
    sizes = [next_fast_len(samples)]
    if period is None:
        return sizes[0]
    while sizes[-1] < 1.25 * samples:
        sizes.append(next_fast_len(sizes[-1] + 1))
    return min(sizes, key=lambda size: abs(size / period - round(size / period)))
