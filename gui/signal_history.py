"""One sensor's envelope and spectra over time, for the overview and the spectrogram. No Qt here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arrays import FloatArray
from engine.dsp.spectrum import display_spectrum
from gui.timeline import Columns

BANDS = 1024
TOP_HZ = 12_800  # Above the highest mode that is tracked.
WINDOW_S = 0.1
LEAST_WINDOW = 1024  # Slow recordings hold slow modes, which need finer bands.
MOST_IMAGE_COLUMNS = 800
MOST_IMAGE_ROWS = 160
# A byte per band reaches from nanometres to thousands of g. Level 0 is "no signal".
LOWEST_DB = -220
DB_PER_LEVEL = 1.25
CONTRAST_DB = 75


class Slice(NamedTuple):
    time_s: float  # Of its end.
    swing: float  # Peak to peak.
    levels: NDArray[np.uint8]


@dataclass(frozen=True)
class Image:
    levels: NDArray[np.uint8]  # (bands, times)
    contrast: tuple[float, float]
    box: tuple[float, float, float, float]  # Left, bottom, width and height, in seconds and Hz.


class SignalHistory:
    """`measure` belongs to the thread that has the samples. The rest belongs to the GUI thread."""

    def __init__(self, *, rate_hz: float, step_s: float, capacity_s: float) -> None:
        self.step_s = step_s
        self.top_hz = min(rate_hz / 2, TOP_HZ)
        self.rows = Columns(
            round(capacity_s / step_s) + 2, time_s=np.float64, swing=np.float32, levels=(np.uint8, BANDS)
        )
        self._rate_hz = rate_hz
        self._window = max(round(WINDOW_S * rate_hz), LEAST_WINDOW)
        self._tail: FloatArray = np.empty(0)

    def measure(self, samples: FloatArray, *, end_s: float) -> Slice:
        """The slice for the next step's samples."""
        self._tail = np.concatenate([self._tail, samples])[-self._window :]
        level_db = display_spectrum(self._tail, rate_hz=self._rate_hz, top_hz=self.top_hz, rows=BANDS)
        levels = np.nan_to_num(np.clip((level_db - LOWEST_DB) / DB_PER_LEVEL, 1, 255)).astype(np.uint8)
        finite = samples[np.isfinite(samples)]
        return Slice(end_s, float(np.ptp(finite)) if len(finite) else np.nan, levels)

    def add(self, measured: Slice) -> None:
        self.rows.append(**measured._asdict())

    def image(self, span_s: tuple[float, float], span_hz: tuple[float, float]) -> Image | None:
        """The part in view. Bands are merged by their maximum, so that narrow lines survive."""
        chosen = self.rows.between(*span_s, MOST_IMAGE_COLUMNS)
        time_s, band_hz = self.rows["time_s"][chosen], self.top_hz / BANDS
        low, high = np.clip(np.array(span_hz) // band_hz + (0, 1), 0, BANDS).astype(int)
        if not len(time_s) or high <= low:
            return None
        merged = -((low - high) // MOST_IMAGE_ROWS)
        count = (high - low) // merged
        source = self.rows["levels"][chosen, low : low + count * merged]
        levels = np.maximum.reduce([source[:, offset::merged] for offset in range(merged)]).T
        top = max(float(levels.max()), CONTRAST_DB / DB_PER_LEVEL + 1)
        width_s = self.step_s * chosen.step
        box = (time_s[0] - width_s, low * band_hz, len(time_s) * width_s, count * merged * band_hz)
        return Image(np.ascontiguousarray(levels), (top - CONTRAST_DB / DB_PER_LEVEL, top), box)
