"""Power in octave bands, a few milliseconds at a time. Whatever the sensor, some band sets a cut well above air."""

import numpy as np
from numba import njit

from engine.arrays import FloatArray
from engine.dsp.ring import Ring

FRAME_S = 0.002
BANDS = 8
TOP_BAND_HZ = 8000.0
LOWEST_BAND_HZ = 50.0


class Envelope:
    """`frames` has one channel per sensor and band. Frame i starts at sample i * hop."""

    def __init__(self, sensors: int, *, rate_hz: float, history_s: float) -> None:
        self.hop = max(round(FRAME_S * rate_hz), 1)
        self.frame_s = self.hop / rate_hz
        centres_hz = np.geomspace(LOWEST_BAND_HZ, min(TOP_BAND_HZ, 0.35 * rate_hz), BANDS)
        self.centres_hz = np.tile(centres_hz, sensors)
        self.frames = Ring(round(history_s / self.frame_s), sensors * BANDS)
        self._gains = np.tan(np.pi * centres_hz / rate_hz)
        self._states = np.full((sensors, 2, BANDS), np.nan)

    @property
    def samples(self) -> int:
        return self.frames.count * self.hop

    def extend(self, signals: list[FloatArray]) -> None:
        """Take each sensor's samples from `self.samples` on. What does not fill a frame is given again next time."""
        powers = [_band_power(x, self._gains, state, self.hop) for x, state in zip(signals, self._states, strict=True)]
        self.frames.write(np.concatenate(powers, axis=1))

    def count(self, seconds: float) -> int:
        return max(round(seconds / self.frame_s), 1)

    def level(self, seconds: float) -> FloatArray:
        return np.asarray(self.frames.last(self.count(seconds)).mean(axis=1))


def running_mean(frames: FloatArray, span: int) -> FloatArray:
    """Along the last axis; item i is the mean of frames i to i + span - 1."""
    total = np.cumsum(frames, axis=-1)
    return (total[..., span - 1 :] - total[..., : total.shape[-1] - span + 1] + frames[..., : 1 - span or None]) / span


@njit(cache=True, nogil=True, fastmath={"contract", "reassoc"})
def _band_power(signal: FloatArray, gains: FloatArray, state: FloatArray, hop: int) -> FloatArray:
    """Trapezoidal state-variable band-passes with Q = 1. After a bad sample they start again at rest."""
    power = np.zeros((len(signal) // hop, BANDS))
    scale = 1 / (1 + gains * (gains + 1))
    band, low, total = state[0].copy(), state[1].copy(), np.zeros(BANDS)
    for frame in range(len(power)):
        total[:] = 0
        for i in range(frame * hop, (frame + 1) * hop):
            x = signal[i] + 1e-90 * (i & 1)  # Silence would otherwise decay into slow subnormal numbers.
            if not abs(x) < 1e30:
                low[0] = np.nan
                continue
            if np.isnan(low[0]):
                band[:], low[:] = 0.0, x
            for b in range(BANDS):
                out = scale[b] * (band[b] + gains[b] * (x - low[b]))
                band[b] = 2 * out - band[b]
                low[b] += 2 * gains[b] * out
                total[b] += out * out
        for b in range(BANDS):
            power[frame, b] = total[b] / hop + 1e-100
    state[0], state[1] = band, low
    return power
