"""A frequency response over its coherence, for the tap test and the force channel."""

from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.arrays import BoolArray, FloatArray
from engine.dsp.frf import Response
from gui import theme

AXIS_WIDTH = 58
LABEL_HEIGHTS = (0.93, 0.84, 0.75)  # In turn, so that close modes' numbers stay apart.


class ResponsePlot(QWidget):
    """With `lines`, the measurement is drawn as points: it exists only at the spindle's harmonics."""

    def __init__(self, *, lines: bool = False) -> None:
        super().__init__()
        self._lines = lines
        self.magnitude = theme.Plot("", "")
        self.coherence = theme.Plot("Frequency (Hz)", "Coherence")
        self.coherence.setXLink(self.magnitude)
        self.coherence.setYRange(0, 1.02)
        self.coherence.getAxis("left").setTicks([[(0, "0"), (0.5, "0.5"), (1, "1")]])
        self.coherence.setMouseEnabled(y=False)
        self.measured, self.filled, self.fitted = (self.magnitude.plot() for _ in range(3))
        self.coherent = self.coherence.plot()
        self._marks: list[pg.InfiniteLine] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for plot, share, least_lines in ((self.magnitude, 3, 5), (self.coherence, 1, 7)):
            plot.getAxis("left").setWidth(AXIS_WIDTH)
            plot.setMinimumHeight(least_lines * self.fontMetrics().height())
            layout.addWidget(plot, share)
        if not lines:
            for curve in (self.measured, self.fitted, self.coherent):
                curve.setDownsampling(auto=True, method="peak")
        self._restyle()
        theme.changed.connect(self._restyle)

    def show_response(
        self, response: Response, fit: tuple[FloatArray, FloatArray], title: str, filled: BoolArray | None = None
    ) -> None:
        """Magnitudes in decibels. `filled` marks the lines whose force is modelled."""
        f, level = response.frequency_hz, _decibels(np.abs(response.values))
        filled = np.zeros(len(f), dtype=bool) if filled is None else filled
        self.measured.setData(f[~filled], level[~filled])
        self.filled.setData(f[filled], level[filled])
        steps = np.diff(fit[0], append=np.inf)
        # Nothing is known where the cut excites no line, so the fit is not drawn across.
        joined = steps < 2.5 * steps.min(initial=np.inf) if self._lines else "all"
        self.fitted.setData(fit[0], _decibels(fit[1]), connect=joined)
        self.coherent.setData(*(([], []) if response.coherence is None else (f, response.coherence)))
        self.coherence.setVisible(response.coherence is not None)
        self.magnitude.setLabel("left", title)
        self.magnitude.setLabel("bottom", "Frequency (Hz)")
        self.magnitude.getAxis("bottom").showLabel(response.coherence is None)
        self.magnitude.getAxis("bottom").setStyle(showValues=response.coherence is None)

    def mark(self, modes: Sequence[tuple[int, float]]) -> None:
        """A numbered line at each (mode, frequency)."""
        while len(self._marks) < len(modes):
            height = LABEL_HEIGHTS[len(self._marks) % (1 if self._lines else len(LABEL_HEIGHTS))]
            self._marks.append(pg.InfiniteLine(label="", labelOpts={"position": height}))
            self.magnitude.addItem(self._marks[-1], ignoreBounds=True)
        for index, line in enumerate(self._marks):
            line.setVisible(index < len(modes))
        for line, (number, frequency_hz) in zip(self._marks, modes, strict=False):
            line.setPen(pg.mkPen(theme.mode_colour(number), style=Qt.PenStyle.DashLine))
            line.label.setColor(theme.mode_colour(number))
            line.label.setFormat(str(number))
            line.setValue(frequency_hz)

    def _restyle(self) -> None:
        c = theme.colours()
        self.fitted.setPen(pg.mkPen(c.accent))
        for curve, brush in ((self.measured, c.text), (self.coherent, c.text), (self.filled, c.panel)):
            curve.setPen(None if self._lines else c.muted)
            if self._lines:
                curve.setSymbol("o")
                curve.setSymbolSize(4)
                curve.setSymbolPen(c.text)
                curve.setSymbolBrush(brush)


def _decibels(magnitude: FloatArray) -> FloatArray:
    return 20 * np.log10(np.maximum(magnitude, 1e-30))
