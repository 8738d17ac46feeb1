"""A drawing of the wall to scale: its edges, the tool's path, the sensors, and a mode's shape over it."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.arrays import FloatArray
from engine.job import Job, Wall
from gui import theme

MARGIN = 14
SUPPORT = 7  # The depth of an edge's hatching, in pixels.
MARKER = 8
LEAST_PATCH = 4  # Pixels. A shallow first pass would not be seen at its true height.
MOST_ASPECT = 6.0  # A longer wall is drawn shortened, or its shape could not be seen.
CENTRED = Qt.AlignmentFlag.AlignCenter

Rectangle = tuple[float, float, float, float]  # u0, u1, v0, v1
Stroke = tuple[tuple[float, float], tuple[float, float]]  # From (u, v) to (u, v).


@dataclass(frozen=True)
class Scene:
    job: Job
    title: str = ""
    mode: int = 1
    shape: FloatArray | None = None  # (v, u), from the root up, with a largest magnitude of 1.
    removed: tuple[Rectangle, ...] = ()
    strokes: tuple[Stroke, ...] = ()
    tool: tuple[float, float] | None = None


class WallDrawing(QWidget):
    """With `movable`, dragging puts the nearest sensor somewhere else and emits its index, u and v."""

    sensor_moved = Signal(int, float, float)

    def __init__(self, *, movable: bool = False) -> None:
        super().__init__()
        self.scene = Scene(Job())
        self._movable = movable
        self._dragged: int | None = None
        self.setMinimumSize(120, 70)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        if movable:
            self.setCursor(Qt.CursorShape.CrossCursor)

    def show_scene(self, scene: Scene) -> None:
        self.scene = scene
        self.update()

    def point(self, u: float, v: float) -> QPointF:
        face = self._face()
        return QPointF(face.left() + u * face.width(), face.bottom() - v * face.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        job = self.scene.job
        if not self._movable or job.wall is None:
            return

        def distance(index: int) -> float:
            position = job.sensor[index].position
            # A sensor without a position is placed by any click that is not on another one.
            return QLineF(self.point(*position), event.position()).length() if position else 2 * MARKER

        on_wall = [i for i in job.vibration_columns if job.sensor[i].kind != "microphone"]
        self._dragged = min(on_wall, key=distance, default=None)
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged is not None:
            face, at = self._face(), event.position()
            u, v = np.clip([(at.x() - face.left()) / face.width(), (face.bottom() - at.y()) / face.height()], 0, 1)
            self.sensor_moved.emit(self._dragged, round(float(u), 2), round(float(v), 2))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None

    def paintEvent(self, event: QPaintEvent) -> None:
        scene, c = self.scene, theme.colours()
        with QPainter(self) as painter:
            painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
            painter.fillRect(self.rect(), QColor(c.panel))
            if scene.job.wall is None:
                painter.setPen(QColor(c.muted))
                painter.drawText(self.rect(), CENTRED | Qt.TextFlag.TextWordWrap, scene.title)
                return
            face, line = self._face(), self.fontMetrics().height()
            painter.setPen(QColor(c.text) if scene.shape is None else theme.mode_colour(scene.mode))
            title = self.fontMetrics().elidedText(scene.title, Qt.TextElideMode.ElideRight, self.width())
            painter.drawText(QRectF(0, face.top() - MARGIN - line + 3, self.width(), line), CENTRED, title)
            if scene.shape is None:
                painter.fillRect(face, QColor(c.line))
            else:
                painter.drawImage(face, _image(scene.shape, scene.mode))
            self._draw_removed(painter)
            self._draw_edges(painter, face, scene.job.wall)
            self._draw_strokes(painter)
            self._draw_markers(painter)

    def _face(self) -> QRectF:
        wall = self.scene.job.wall
        room = QRectF(self.rect()).adjusted(MARGIN, MARGIN + self.fontMetrics().height(), -MARGIN, -MARGIN)
        aspect = float(np.clip(wall.length_mm / wall.height_mm, 1 / MOST_ASPECT, MOST_ASPECT)) if wall else 1.0
        height = max(min(room.height(), room.width() / aspect), 1)
        face = QRectF(0, 0, height * aspect, height)
        face.moveCenter(room.center())
        return face

    def _draw_removed(self, painter: QPainter) -> None:
        """Dotted over a shape, which must show through. Without one, a lighter patch leaves the path clear."""
        c = theme.colours()
        brush = (
            QBrush(QColor(c.window))
            if self.scene.shape is None
            else QBrush(QColor(c.text), Qt.BrushStyle.Dense6Pattern)
        )
        for u0, u1, v0, v1 in self.scene.removed:
            patch = QRectF(self.point(u0, v1), self.point(u1, v0))
            patch.setHeight(max(patch.height(), LEAST_PATCH))
            painter.fillRect(patch, brush)

    def _draw_edges(self, painter: QPainter, face: QRectF, wall: Wall) -> None:
        """A clamped edge is hatched, as on a drawing, and a simply supported one has a dashed line beside it."""
        ink = QColor(theme.colours().muted)
        painter.setPen(QPen(ink, 1))
        painter.drawRect(face)
        for edge, a, b, outward in (
            (wall.root_edge, face.bottomLeft(), face.bottomRight(), QPointF(0, SUPPORT)),
            (wall.top_edge, face.topLeft(), face.topRight(), QPointF(0, -SUPPORT)),
            (wall.left_edge, face.topLeft(), face.bottomLeft(), QPointF(-SUPPORT, 0)),
            (wall.right_edge, face.topRight(), face.bottomRight(), QPointF(SUPPORT, 0)),
        ):
            if edge == "clamped":
                painter.fillRect(QRectF(a, b + outward).normalized(), QBrush(ink, Qt.BrushStyle.BDiagPattern))
                painter.setPen(QPen(ink, 2))
                painter.drawLine(a, b)
            elif edge == "supported":
                painter.setPen(QPen(ink, 2, Qt.PenStyle.DashLine))
                painter.drawLine(a + outward / 2, b + outward / 2)

    def _draw_strokes(self, painter: QPainter) -> None:
        painter.setPen(QPen(QColor(theme.colours().accent), 1.5))
        previous = None
        for start, end in self.scene.strokes:
            a, b = self.point(*start), self.point(*end)
            if previous is not None and a.y() - previous < 10:  # Closer arrows would merge.
                continue
            previous = a.y()
            tip, back = a + (b - a) * 0.6, 8 if b.x() < a.x() else -8
            painter.drawLine(a, b)
            painter.drawPolyline([tip + QPointF(back, -4), tip, tip + QPointF(back, 4)])

    def _draw_markers(self, painter: QPainter) -> None:
        c = theme.colours()
        painter.setPen(QPen(QColor(c.text), 1.5))
        for number, sensor in enumerate(self.scene.job.sensor, 1):
            if sensor.position:
                box = QRectF(-MARKER, -MARKER, 2 * MARKER, 2 * MARKER).translated(self.point(*sensor.position))
                painter.setBrush(QColor(c.panel))
                painter.drawEllipse(box)
                painter.drawText(box, CENTRED, str(number))
        if self.scene.tool:
            tip = self.point(*self.scene.tool)
            painter.setPen(QPen(QColor(c.panel), 1))
            painter.setBrush(QColor(c.text))
            painter.drawPolygon([tip, tip + QPointF(-6, -12), tip + QPointF(6, -12)])


def _image(shape: FloatArray, mode: int) -> QImage:
    """The mode's colour where the wall moves one way, grey where it moves the other, and clear along the nodes."""
    forward, back = theme.mode_colour(mode), QColor(theme.colours().muted)
    rgb = np.where(shape[::-1, :, None] >= 0, *([c.red(), c.green(), c.blue()] for c in (forward, back)))
    pixels = np.dstack([rgb, 240 * np.abs(shape[::-1]) ** 0.7]).astype(np.uint8)
    return QImage(pixels.tobytes(), shape.shape[1], shape.shape[0], QImage.Format.Format_RGBA8888).copy()
