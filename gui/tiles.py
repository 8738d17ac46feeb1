"""Readouts that fill whatever room they get, from a strip above the plots to a screen read from two metres."""

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from engine.dsp.condition import State
from gui import theme

SMALLEST_TEXT_PX = 11
LARGEST_SMALL_TEXT_PX = 26
LARGEST_VALUE_PX = 260
WRAP_BELOW = 0.75  # Detail that would have to shrink further takes two lines.


class Tile(QWidget):
    """A caption, a large value and a line of detail. With a state it takes that state's colours."""

    def __init__(self, caption: str = "") -> None:
        super().__init__()
        self.caption, self.value, self.detail = caption, "", ""
        self.state: State | None = None
        self._accent: QColor | None = None
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)

    def minimumSizeHint(self) -> QSize:
        return QSize(80, 56)

    def set(
        self,
        value: str,
        detail: str = "",
        *,
        caption: str | None = None,
        state: State | None = None,
        accent: QColor | None = None,
    ) -> None:
        content = (self.caption if caption is None else caption, value, detail, state, accent)
        if content != (self.caption, self.value, self.detail, self.state, self._accent):
            self.caption, self.value, self.detail, self.state, self._accent = content
            self.setAccessibleName(f"{self.caption} {value} {detail}")
            self.setToolTip(theme.plain_tip(detail))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        colours = theme.colours()
        if self.state is None:
            background, strong, weak = QColor(colours.panel), QColor(colours.text), QColor(colours.muted)
        else:
            background, strong = theme.state_colours(self.state)
            weak = strong
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(background if self.state else QColor(colours.line))
            painter.setBrush(background)
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
            margin = min(self.height() * 0.05, 12)
            box = QRectF(self.rect()).adjusted(8, margin, -8, -margin)
            small = min(max(box.height() * 0.17, SMALLEST_TEXT_PX), LARGEST_SMALL_TEXT_PX)
            line = small * 1.3
            wrapped = self._width(self.detail, small * WRAP_BELOW) > box.width()
            detail_px = max(small * WRAP_BELOW, SMALLEST_TEXT_PX) if wrapped else small
            above, below = line * bool(self.caption), 2.4 * detail_px if wrapped else line
            middle = box.adjusted(0, above, 0, -below)
            self._write(painter, self.value, middle, min(middle.height() * 0.86, LARGEST_VALUE_PX), strong, bold=True)
            top, bottom = box.adjusted(0, 0, 0, line - box.height()), box.adjusted(0, box.height() - below, 0, 0)
            self._write(painter, self.caption, top, small, self._accent or weak, bold=self._accent is not None)
            self._write(painter, self.detail, bottom, detail_px, weak, lines=1 + wrapped)

    def _font(self, size_px: float, *, bold: bool = False) -> QFont:
        font = QFont(self.font())
        font.setBold(bold)
        font.setPixelSize(max(int(size_px), SMALLEST_TEXT_PX))
        return font

    def _width(self, text: str, size_px: float, *, bold: bool = False) -> float:
        return QFontMetricsF(self._font(size_px, bold=bold)).horizontalAdvance(text)

    def _write(
        self,
        painter: QPainter,
        text: str,
        box: QRectF,
        size_px: float,
        ink: QColor,
        *,
        bold: bool = False,
        lines: int = 1,
    ) -> None:
        room = box.width() * (1 if lines == 1 else 0.9 * lines)  # Wrapped lines are not full.
        font = self._font(size_px * min(0.97 * room / (self._width(text, size_px, bold=bold) or 1), 1), bold=bold)
        painter.setFont(font)
        painter.setPen(ink)
        flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextDontClip | Qt.TextFlag.TextWordWrap
        painter.drawText(box, flags, QFontMetricsF(font).elidedText(text, Qt.TextElideMode.ElideRight, room))
