"""The same pass compared from part to part, which shows wear, clamping and stock that drift."""

import numpy as np
from PySide6.QtWidgets import QHBoxLayout, QSpinBox, QVBoxLayout, QWidget

from engine.estimation.estimates import ModeEstimate
from gui import theme
from gui.desk.sketch import Sketch, steady_range

Parts = dict[int, dict[int, tuple[ModeEstimate, ...]]]


class PartsPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pass_box = QSpinBox(prefix="After pass ")
        self.pass_box.setSpecialValueText("After the newest pass")
        self.pass_box.valueChanged.connect(self._draw)
        self.hint = theme.label("", "muted")
        self.frequency = theme.Plot("", "Freq. shift (%)")
        self.damping = theme.Plot("Part", "Damping (%)")
        self.sketches = Sketch(self.frequency), Sketch(self.damping)
        top = QHBoxLayout()
        top.setContentsMargins(4, 4, 4, 4)
        top.addWidget(self.pass_box)
        top.addSpacing(8)
        top.addWidget(self.hint, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(top)
        for plot in (self.frequency, self.damping):
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.getAxis("left").setWidth(58)
            layout.addWidget(plot, 1)
        self._parts: Parts = {}
        self._numbers: list[int] = []

    def show_parts(self, parts: Parts, numbers: list[int]) -> None:
        self._parts, self._numbers = parts, numbers
        self.pass_box.setMaximum(max((max(passes) for passes in parts.values()), default=0))
        self._draw()

    def _draw(self) -> None:
        for sketch in self.sketches:
            sketch.clear()
        chosen = self.pass_box.value() or (max(self._parts[max(self._parts)]) if self._parts else 0)
        modes = {part: passes[chosen] for part, passes in self._parts.items() if chosen in passes}
        enough = len(modes) > 1
        self.hint.setText(f"Pass {chosen}, against part {min(modes)}" if enough else "A trend needs a second part.")
        drawn: tuple[list[float], list[float]] = ([], [])
        for number in self._numbers:
            found = {part: mode for part, each in modes.items() for mode in each if mode.number == number}
            if not found:
                continue
            parts = np.array(list(found), float)
            frequency = np.array([mode.frequency_hz for mode in found.values()])
            damping = np.array([mode.damping_ratio for mode in found.values()])
            series = 100 * (frequency / frequency[0, 0] - 1), 100 * damping
            for sketch, values, extent in zip(self.sketches, series, drawn, strict=True):
                sketch.band(parts, values[:, 1], values[:, 2], theme.mode_colour(number, 55))
                sketch.line(parts, values[:, 0], theme.mode_colour(number), bold=True)
                sketch.dots(parts, values[:, 0], theme.mode_colour(number), 6)
                extent += [np.median(values[:, 1]), np.median(values[:, 2]), values[:, 0].min(), values[:, 0].max()]
        for plot, extent in zip((self.frequency, self.damping), drawn, strict=True):
            if extent:
                first, last = min(modes), max(modes)
                ticks = range(first, last + 1, 1 + (last - first) // 10)
                plot.getAxis("bottom").setTicks([[(part, str(part)) for part in ticks]])
                y_range = steady_range(plot.viewRange()[1], min(extent), max(extent) + 1e-6)
                plot.setRange(xRange=(first - 0.4, last + 0.4), yRange=y_range, padding=0)
