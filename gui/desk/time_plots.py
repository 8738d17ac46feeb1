"""The spectrogram, frequency and damping over one shared stretch of time, with one cursor through them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.arrays import FloatArray
from engine.estimation.update import Update
from gui import theme
from gui.axes import ClockAxis, LogAxis
from gui.desk.sketch import Sketch, steady_range
from gui.signal_history import SignalHistory
from gui.timeline import Timeline, Track

MOST_POINTS = 400
MOST_HARMONICS = 40
AXIS_WIDTH_PX = 62
OVERLAY_STYLES = (Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine, Qt.PenStyle.DashDotDotLine)
# Gains and losses smaller than this are not worth the whole height of a plot.
LEAST_CHANGE_PERCENT = 0.2


@dataclass(frozen=True)
class Picture:
    """What the plots draw."""

    timeline: Timeline
    signal: SignalHistory | None
    truth: dict[int, Track]
    overlays: list[tuple[Timeline, float]]  # Each with the time to add to its own.
    only: int | None  # One mode, or None for all.
    numbers: list[int]  # The modes to draw beneath the spectrogram.


class _TimeBox(pg.ViewBox):
    """The wheel and a drag move time. On the left axis they move that axis."""

    def wheelEvent(self, event: Any, axis: int | None = None) -> None:
        super().wheelEvent(event, axis or 0)

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        super().mouseDragEvent(event, axis or 0)


class TimePlots(QWidget):
    sought = Signal(float)
    moved = Signal(float, float)  # The user has chosen another stretch of time.

    def __init__(self) -> None:
        super().__init__()
        self.spectrogram = theme.Plot("", "Frequency (Hz)", bottom=ClockAxis, viewBox=_TimeBox())
        self.frequency = theme.Plot("", "Freq. shift (%)", bottom=ClockAxis, viewBox=_TimeBox())
        self.damping = theme.Plot("Time (min:s)", "Damping (%)", bottom=ClockAxis, left=LogAxis, viewBox=_TimeBox())
        self.plots = (self.spectrogram, self.frequency, self.damping)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.spectrogram.addItem(self.image, ignoreBounds=True)
        self.sketches = {plot: Sketch(plot) for plot in self.plots}
        self.harmonics = Sketch(self.spectrogram)
        self.cursors = [pg.InfiniteLine(movable=True) for _ in self.plots]
        self._held: set[theme.Plot] = set()  # Plots whose left axis the user has set.
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        for plot, cursor, stretch in zip(self.plots, self.cursors, (11, 9, 12), strict=True):
            plot.hideButtons()
            plot.setMinimumHeight(70)
            plot.getAxis("left").setWidth(AXIS_WIDTH_PX)
            if plot is not self.damping:
                plot.getAxis("bottom").setStyle(showValues=False)
                plot.getAxis("bottom").setHeight(8)
            plot.addItem(cursor, ignoreBounds=True)
            plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0)
            plot.getViewBox().sigRangeChangedManually.connect(self._move)
            plot.scene().sigMouseClicked.connect(self._click)
            cursor.sigDragged.connect(self._drag)
            layout.addWidget(plot, stretch)
        self._restyle()
        theme.changed.connect(self._restyle)

    def fit(self) -> None:
        """Give the left axes back to the data."""
        self._held.clear()

    def show_cursor(self, time_s: float) -> None:
        for cursor in self.cursors:
            cursor.setPos(time_s)

    def show_harmonics(self, update: Update | None, flutes: int | None) -> None:
        """Marks on the cursor at multiples of the tooth rate, thinned where they would run together."""
        self.harmonics.clear()
        if update is not None and update.spindle_rpm:
            base_hz = update.spindle_rpm / 60 * (flutes or 1)
            low, high = self.spectrogram.viewRange()[1]
            base_hz *= np.ceil((high - low) / base_hz / MOST_HARMONICS)
            lines_hz = base_hz * np.arange(max(low // base_hz, 1), high / base_hz)
            self.harmonics.dots(np.full(len(lines_hz), update.time_s), lines_hz, theme.colours().text, 3)

    def draw(self, picture: Picture, start_s: float, stop_s: float) -> None:
        for plot in self.plots:
            plot.setXRange(start_s, stop_s, padding=0)
            self.sketches[plot].clear()
        tracks = picture.timeline.tracks(start_s, stop_s, MOST_POINTS)
        self._draw_spectrogram(picture, tracks, start_s, stop_s)
        title = "Frequency (Hz)" if picture.only else "Freq. shift (%)"
        if self.frequency.getAxis("left").labelText != title:
            self.frequency.getAxis("left").setLabel(title)
        others = [(picture.truth, 0.0, Qt.PenStyle.DashLine)] + [
            (picture.timeline.renumbered(other, start_s - shift_s, stop_s - shift_s, MOST_POINTS), shift_s, style)
            for (other, shift_s), style in zip(picture.overlays, OVERLAY_STYLES, strict=False)
        ]
        extents: dict[theme.Plot, list[float]] = {self.frequency: [], self.damping: []}
        for number in (number for number in picture.numbers if number in tracks):
            track = tracks[number]
            reference_hz = None if picture.only else _reference_hz(picture.timeline, number, track)
            for plot, values in zip(extents, _plotted(track, reference_hz), strict=True):
                _draw_track(self.sketches[plot], number, track, values)
                extents[plot] += _extent(values[track.tracked] if track.tracked.any() else values)
            for other, shift_s, style in others:
                if number in other:
                    time_s = other[number].time_s + shift_s
                    is_truth = other is picture.truth
                    seen = (time_s >= start_s) & (time_s <= min(stop_s, picture.timeline.end_s if is_truth else stop_s))
                    colour = theme.colours().text if is_truth else theme.mode_colour(number)
                    for plot, values in zip(extents, _plotted(other[number], reference_hz), strict=True):
                        self.sketches[plot].line(time_s[seen], values[seen, 0], colour, style=style, bold=not is_truth)
                        extents[plot] += _extent(values[seen & other[number].tracked, :1])
        self._hold(self.frequency, extents[self.frequency], 1e-3 if picture.only else LEAST_CHANGE_PERCENT)
        self._hold(self.damping, extents[self.damping], 0.1)

    def _draw_spectrogram(self, picture: Picture, tracks: dict[int, Track], start_s: float, stop_s: float) -> None:
        signal = picture.signal
        for number, track in tracks.items():
            _draw_track(self.sketches[self.spectrogram], number, track, track.frequency_hz, band=False)
        if self.spectrogram not in self._held:
            tops = [np.nanmax(tracks[number].frequency_hz[:, 0]) for number in picture.numbers if number in tracks]
            shown_hz, wanted_hz = self.spectrogram.viewRange()[1][1], 1.1 * max(tops, default=np.inf)
            if not wanted_hz <= shown_hz <= 1.4 * wanted_hz:
                top_hz = min(1.15 * wanted_hz, signal.top_hz if signal else np.inf)
                self.spectrogram.setYRange(0, top_hz if np.isfinite(top_hz) else 1, padding=0)
        view = signal.image((start_s, stop_s), self.spectrogram.viewRange()[1]) if signal else None
        self.image.setVisible(view is not None)
        if view is not None:
            self.image.setImage(view.levels, levels=view.contrast, autoLevels=False)
            self.image.setRect(QRectF(*view.box))

    def _hold(self, plot: theme.Plot, extent: list[float], least_span: float) -> None:
        if extent and plot not in self._held:
            widen = max(least_span - (max(extent) - min(extent)), 0) / 2
            plot.setYRange(*steady_range(plot.viewRange()[1], min(extent) - widen, max(extent) + widen), padding=0)

    def _restyle(self) -> None:
        colours = theme.colours()
        shades = pg.ColorMap([0, 1], [QColor(colours.panel), QColor(colours.text)])
        self.image.setLookupTable(shades.map(0.72 * np.linspace(0, 1, 256) ** 1.4)[:, :3])
        for cursor in self.cursors:
            cursor.setPen(colours.muted)
            cursor.setHoverPen(colours.accent, width=3)

    def _move(self, axes: list[bool]) -> None:
        plot = next(plot for plot in self.plots if plot.getViewBox() is self.sender())
        if axes[1]:
            self._held.add(plot)
        self.moved.emit(*plot.viewRange()[0])

    def _click(self, event: Any) -> None:
        plot = next(plot for plot in self.plots if plot.scene() is self.sender())
        if plot.getViewBox().sceneBoundingRect().contains(event.scenePos()):
            self.sought.emit(plot.getViewBox().mapSceneToView(event.scenePos()).x())

    def _drag(self, cursor: pg.InfiniteLine) -> None:
        self.sought.emit(cursor.value())


def _reference_hz(timeline: Timeline, number: int, track: Track) -> float:
    """A change counts from the mode's first measurement, or from its prediction until there is one."""
    return timeline.first_tracked_hz.get(number) or float(np.nanmedian(track.frequency_hz[:, 0]))


def _plotted(track: Track, reference_hz: float | None) -> tuple[FloatArray, FloatArray]:
    frequency = 100 * (track.frequency_hz / reference_hz - 1) if reference_hz else track.frequency_hz
    return frequency, np.log10(np.maximum(100 * track.damping_ratio, 1e-4))


def _draw_track(sketch: Sketch, number: int, track: Track, values: FloatArray, *, band: bool = True) -> None:
    if band:
        # Before the first measurement the bands fill the plot, and all of them lie over each other.
        first = int(track.tracked.argmax()) if track.tracked.any() else len(values)
        for rows, alpha in ((slice(first + 1), 14), (slice(first, None), 50)):
            sketch.band(track.time_s[rows], values[rows, 1], values[rows, 2], theme.mode_colour(number, alpha))
    sketch.line(track.time_s, values[:, 0], theme.mode_colour(number, 130))
    sketch.line(track.time_s, np.where(track.tracked, values[:, 0], np.nan), theme.mode_colour(number), bold=True)


def _extent(values: FloatArray) -> list[float]:
    """All of the medians, and the usual reach of the band: one wide interval must not flatten the rest."""
    values = values[np.isfinite(values).all(axis=1)]
    return [values[:, 0].min(), values[:, 0].max(), *np.sort(values, axis=0)[len(values) // 2]] if len(values) else []
