"""The whole run in one strip: the signal's envelope, the state, passes, alarms and notes."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QToolTip, QWidget

from engine.arrays import FloatArray, IntArray
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.runs.numbers import clock_text
from gui import theme
from gui.desk.sketch import polygon
from gui.signal_history import SignalHistory
from gui.timeline import STATES, Timeline

STATE_BAND_PX = 8
MARK_REACH_PX = 6


class Overview(QWidget):
    sought = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(54)
        self.setAccessibleName("Overview of the run")
        self._timeline: Timeline | None = None
        self._signal: SignalHistory | None = None
        self._span = (0.0, 1.0)
        self._view: tuple[float, float, float] | None = None
        self._picture: QPixmap | None = None
        self._content: object = None

    def show_run(self, timeline: Timeline, signal: SignalHistory | None, span: tuple[float, float]) -> None:
        """In a long run, most updates move nothing by a pixel, and the picture is kept."""
        pixel_s = 2.0 ** np.floor(np.log2((span[1] - span[0]) / max(self.width(), 1)))
        heard_s = signal.rows["time_s"][-1:].sum() if signal else 0
        pixels = [time_s // pixel_s for time_s in (*span, timeline.end_s, heard_s)]
        content = timeline, signal, theme.colours(), pixels, timeline.marks[-1] if timeline.marks else None
        if content != self._content:
            self._content = content
            self._timeline, self._signal, self._span, self._picture = timeline, signal, span, None
            self.update()

    def show_view(self, start_s: float, stop_s: float, cursor_s: float) -> None:
        if self._view != (start_s, stop_s, cursor_s):
            self._view = (start_s, stop_s, cursor_s)
            self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        start_s, stop_s = self._span
        self.sought.emit(start_s + event.position().x() / self.width() * (stop_s - start_s))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._timeline is not None:
            near = [mark for mark in self._timeline.marks if abs(self._x(mark.time_s) - event.x()) < MARK_REACH_PX]
            tip = "".join(theme.plain_tip(f"{clock_text(mark.time_s)}  {mark.text}") for mark in near[:8])
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().event(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture is None or self._picture.size() != self.size() * self.devicePixelRatioF():
            self._picture = self._draw()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            if self._view is not None:
                left, right, cursor = map(self._x, self._view)
                shade = QColor(theme.colours().window)
                shade.setAlpha(150)
                height = self.height() - STATE_BAND_PX
                painter.fillRect(QRectF(0, 0, max(left, 0), height), shade)
                painter.fillRect(QRectF(right, 0, self.width(), height), shade)
                painter.fillRect(QRectF(cursor - 1, 0, 2, self.height()), QColor(theme.colours().text))

    def _x(self, time_s: float) -> float:
        return (time_s - self._span[0]) / (self._span[1] - self._span[0]) * self.width()

    def _columns(self, time_s: FloatArray, step_s: float) -> tuple[IntArray, FloatArray]:
        """For each pixel column with data: its first row, and its x. A row speaks for the step that ends with it."""
        x = np.arange(self.width(), dtype=float)
        at_s = self._span[0] + x / self.width() * (self._span[1] - self._span[0])
        covered = (at_s >= time_s[0] - step_s) & (at_s < time_s[-1])
        return np.searchsorted(time_s, at_s[covered], side="right"), x[covered]

    def _draw(self) -> QPixmap:
        picture = QPixmap(self.size() * self.devicePixelRatioF())
        picture.setDevicePixelRatio(self.devicePixelRatioF())
        picture.fill(QColor(theme.colours().panel))
        with QPainter(picture) as painter:
            if self._signal is not None and len(self._signal.rows):
                self._draw_envelope(painter, self._signal)
            if self._timeline is not None:
                if len(self._timeline.rows):
                    self._draw_results(painter, self._timeline)
                self._draw_marks(painter, self._timeline)
        return picture

    def _draw_envelope(self, painter: QPainter, signal: SignalHistory) -> None:
        rows, x = self._columns(signal.rows["time_s"], signal.step_s)
        if not len(rows):
            return
        swing = np.nan_to_num(np.fmax.reduceat(signal.rows["swing"], rows))
        middle = (self.height() - STATE_BAND_PX + 14) / 2
        # The root keeps a stable cut visible beside chatter a hundred times as strong.
        reach = np.sqrt(swing / (swing.max() or 1)) * (middle - 15) + 0.5
        colour = QColor(theme.colours().muted)
        colour.setAlpha(150)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(colour)
        painter.drawPolygon(polygon(np.concatenate([x, x[::-1]]), middle + np.concatenate([reach, -reach[::-1]])))

    def _draw_results(self, painter: QPainter, timeline: Timeline) -> None:
        rows, x = self._columns(timeline.rows["time_s"], UPDATE_INTERVAL_S)
        if not len(rows):
            return
        top = self.height() - STATE_BAND_PX
        for code, left, width in _stretches(np.maximum.reduceat(timeline.rows["state"], rows), x):
            painter.fillRect(QRectF(left, top, width, STATE_BAND_PX), theme.state_colours(STATES[code])[0])
        font = self.font()
        font.setPixelSize(10)
        painter.setFont(font)
        painter.setPen(QColor(theme.colours().muted))
        for number, left, width in _stretches(timeline.rows["cutting"][rows], x):
            if number and width > 7 * len(str(number)):
                text = f"Pass {number}" if width > 50 else str(number)
                painter.drawText(QRectF(left, 0, width, 14), Qt.AlignmentFlag.AlignCenter, text)

    def _draw_marks(self, painter: QPainter, timeline: Timeline) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        base = self.height() - STATE_BAND_PX
        marks = {(round(self._x(m.time_s)), m.state) for m in timeline.marks if m.state or m.note}
        for x, state in sorted(marks, key=lambda mark: (None, *STATES).index(mark[1])):  # The gravest on top.
            if state is None:
                painter.setBrush(QColor(theme.colours().accent))
                painter.drawRect(QRectF(x - 0.5, 0, 1, base))
                painter.drawPolygon([QPointF(x, 0), QPointF(x + 10, 5), QPointF(x, 10)])
            else:
                painter.setBrush(theme.state_colours(state)[0])
                painter.drawPolygon([QPointF(x - 5, base), QPointF(x + 5, base), QPointF(x, base - 9)])


def _stretches(values: IntArray, x: FloatArray) -> list[tuple[int, float, float]]:
    """Each run of equal values, with its left edge and width."""
    starts = np.flatnonzero(np.diff(values.astype(int), prepend=-1))
    return list(zip(values[starts].tolist(), x[starts], np.diff(starts, append=len(x)).astype(float), strict=True))
