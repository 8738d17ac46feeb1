"""The samples that lead up to the cursor."""

import html

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.update import UPDATE_INTERVAL_S
from gui import theme
from gui.desk.sketch import Sketch

SPAN_MS = 1000 * UPDATE_INTERVAL_S
MOST_COLUMNS = 400


class Waveform(theme.Plot):
    def __init__(self) -> None:
        super().__init__("", "")
        self.sketch = Sketch(self)
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.getAxis("left").setWidth(58)
        self.setRange(xRange=(-SPAN_MS, 0), yRange=(-1, 1), padding=0)
        self._unit = ""

    def show_samples(self, samples: FloatArray | None, unit: str) -> None:
        if unit != self._unit:
            self._unit = unit
            self.getAxis("bottom").setLabel(html.escape(f"Signal ({unit}) over the time to the cursor (ms)"))
        self.sketch.clear()
        if samples is None or not np.isfinite(samples).any():
            return
        starts = np.arange(0, len(samples), max(len(samples) // MOST_COLUMNS, 1))
        low, high = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
        time_ms = (starts / len(samples) - 1) * SPAN_MS
        self.sketch.line(np.repeat(time_ms, 2), np.column_stack([low, high]).ravel(), theme.colours().accent)
        finite = samples[np.isfinite(samples)].astype(float)
        bottom, top = self.viewRange()[1]
        span = float(np.ptp(finite)) or 1.0
        if finite.min() < bottom or finite.max() > top or top - bottom > 4 * span:
            self.setYRange(finite.min() - 0.3 * span, finite.max() + 0.3 * span, padding=0)
