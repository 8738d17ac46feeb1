"""The diffusion posterior at one instant, mode by mode, with the tracker's interval over it."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.estimation.estimates import ModeEstimate, Status
from gui import theme
from gui.desk.sketch import Sketch, steady_range

MOST_MODES = 3
MOST_DOTS = 512


class PosteriorPlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.key = theme.label("", "muted")
        self.key.setContentsMargins(8, 3, 4, 0)
        self.plots = [theme.Plot("Frequency (Hz)", "") for _ in range(MOST_MODES)]
        self.sketches = [Sketch(plot) for plot in self.plots]
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.key)
        for plot in self.plots:
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.getAxis("left").setWidth(58)
            plot.setMinimumHeight(50)
            layout.addWidget(plot, 1)
        self._count = 0
        self.show_modes((), None, {})

    def show_modes(
        self, modes: tuple[ModeEstimate, ...], only: int | None, truth: dict[int, tuple[float, float]]
    ) -> None:
        shown = [mode for mode in modes if mode.status != Status.LOST and only in (None, mode.number)][:MOST_MODES]
        self._arrange(max(len(shown), 1))
        for sketch in self.sketches:
            sketch.clear()
        for mode, plot, sketch in zip(shown, self.plots, self.sketches, strict=False):
            _draw(mode, truth.get(mode.number), plot, sketch)
        if not shown:
            self.key.setText("Each mode's draws appear here once the wall rings.")
        else:
            dots = (
                "Dots: the last window's draws."
                if any(m.draws is not None for m in shown)
                else "No draws at this instant."
            )
            self.key.setText(f"{dots} Cross: tracked 90 %." + " Square: true." * bool(truth))

    def _arrange(self, count: int) -> None:
        if count != self._count:
            self._count = count
            for place, plot in enumerate(self.plots, 1):
                plot.setVisible(place <= count)
                plot.getAxis("left").setLabel("Damping (%)" if count < MOST_MODES else "ζ (%)")
                plot.getAxis("bottom").showLabel(place == count)
                self.layout().setStretchFactor(plot, 6 if place == count else 5)  # type: ignore[union-attr]


def _draw(mode: ModeEstimate, truth: tuple[float, float] | None, plot: theme.Plot, sketch: Sketch) -> None:
    frequency, damping = np.array(mode.frequency_hz), 100 * np.array(mode.damping_ratio)
    corners = np.column_stack([frequency[1:], damping[1:]])
    if mode.draws is not None:
        draws = mode.draws[:MOST_DOTS] * (1, 100)
        sketch.dots(draws[:, 0], draws[:, 1], theme.mode_colour(mode.number, 130), 3)
        ordered = np.sort(draws, axis=0)
        corners = np.vstack([corners, ordered[len(draws) // 20], ordered[-1 - len(draws) // 20]])
    cross = theme.colours().text if mode.draws is not None else theme.mode_colour(mode.number)
    sketch.line(frequency[1:], damping[[0, 0]], cross, bold=True)
    sketch.line(frequency[[0, 0]], damping[1:], cross, bold=True)
    if truth is not None:
        true = np.array([truth]) * (1, 100)
        corners = np.vstack([corners, true])
        sketch.dots(true[:, 0], true[:, 1], theme.colours().text, 8)
        sketch.dots(true[:, 0], true[:, 1], theme.colours().panel, 4)
    if np.isfinite(corners).all():
        x_range, y_range = (
            steady_range(shown, low, max(high, low * (1 + 1e-6)))
            for shown, low, high in zip(plot.viewRange(), corners.min(axis=0), corners.max(axis=0), strict=True)
        )
        plot.setRange(xRange=x_range, yRange=y_range, padding=0)
