"""A plot item that draws lines, bands and dots with one QPainter call each, which keeps a frame cheap."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QPolygonF

from engine.arrays import BoolArray, FloatArray


class Sketch(pg.GraphicsObject):
    """Call `clear`, then add shapes in the plot's coordinates. NaN leaves a gap."""

    def __init__(self, plot: pg.PlotWidget) -> None:
        super().__init__()
        self.shapes: list[tuple[str, Any, Any]] = []
        plot.addItem(self, ignoreBounds=True)

    def clear(self) -> None:
        self.shapes = []
        self.update()

    def line(
        self,
        x: FloatArray,
        y: FloatArray,
        colour: QColor | str,
        *,
        style: Qt.PenStyle = Qt.PenStyle.SolidLine,
        bold: bool = False,
    ) -> None:
        pen = QPen(QColor(colour), 1, style)
        pen.setCosmetic(True)
        known = np.isfinite(y)
        if known.any():
            joined = np.append(known[1:], False)[known]
            self.shapes.append(("bold" if bold else "line", pg.arrayToQPath(x[known], y[known], joined, False), pen))

    def band(self, x: FloatArray, low: FloatArray, high: FloatArray, colour: QColor) -> None:
        for run in _runs(np.isfinite(low + high)):
            outline = polygon(np.concatenate([x[run], x[run][::-1]]), np.concatenate([low[run], high[run][::-1]]))
            self.shapes.append(("band", outline, colour))

    def dots(self, x: FloatArray, y: FloatArray, colour: QColor | str, size: float) -> None:
        pen = QPen(QColor(colour), size)
        pen.setCosmetic(True)
        known = np.isfinite(x + y)
        self.shapes.append(("dots", polygon(x[known], y[known]), pen))

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        to_pixels = painter.transform()
        painter.resetTransform()
        for kind, points, ink in self.shapes:
            points = to_pixels.map(points)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, kind in ("line", "bold"))
            if kind == "band":
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(ink)
                painter.drawPolygon(points)
                continue
            painter.setPen(ink)
            if kind == "dots":
                painter.drawPoints(points)
                continue
            painter.strokePath(points, ink)
            if kind == "bold":  # Qt strokes wide pens a hundred times slower than it does two thin ones.
                painter.strokePath(points.translated(0.6, 0.9), ink)


def _runs(chosen: BoolArray) -> Iterator[slice]:
    """Each stretch of consecutive true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[False], chosen, [False]])))
    return map(slice, edges[::2], edges[1::2])


def steady_range(shown: list[float], low: float, high: float) -> tuple[float, float]:
    """An axis range that holds `low` to `high`. It keeps the one shown while that serves, so that axes rest."""
    span = high - low
    if shown[0] <= low and high <= shown[1] and shown[1] - shown[0] <= 2.5 * span:
        return shown[0], shown[1]
    return low - 0.2 * span, high + 0.2 * span


def polygon(x: FloatArray, y: FloatArray) -> QPolygonF:
    made = pg.functions.create_qpolygonf(len(x))
    points = pg.functions.ndarray_from_qpolygonf(made)
    points[:, 0], points[:, 1] = x, y
    return made
