"""The bars above every page: the latched alarm, and standing notices."""

import time

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLabel, QPushButton, QWidget

from engine.runs.numbers import clock_text
from engine.worker import Alarm
from gui import theme
from gui.glance import Glance

MOST_NOTICES = 2
# A notice that comes and goes must not make the page jump.
LINGER_S = 5.0


class AlarmBar(QFrame):
    def __init__(self, acknowledge: QAction) -> None:
        super().__init__()
        self.setObjectName("alarm")
        self.hide()
        self.text = theme.label(wrap=True)
        self.button = QPushButton(f"Acknowledge ({acknowledge.shortcut().toString()})")
        self.button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.button.clicked.connect(acknowledge.trigger)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 4, 8, 4)
        layout.addWidget(self.text, 1)
        layout.addWidget(self.button)
        self._alarm: Alarm | None = None

    def show_alarm(self, alarm: Alarm | None) -> None:
        if alarm == self._alarm:
            return
        self._alarm = alarm
        self.setVisible(alarm is not None)
        if alarm is not None:
            background, ink = (colour.name() for colour in theme.state_colours(alarm.state))
            self.setStyleSheet(
                f"#alarm {{ background: {background}; }} QLabel {{ color: {ink}; font-size: 13pt; font-weight: 600; }}"
                "QPushButton { font-size: 12pt; padding: 6px 24px; }"
            )
            self.text.setText(f"{alarm.state.upper()} at {clock_text(alarm.time_s)}   {alarm.cause}")


class StateChip(QWidget):
    """The live state, small, for the pages that do not show it large."""

    def __init__(self) -> None:
        super().__init__()
        self.label = theme.label()
        self.label.hide()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 1, 6, 1)
        layout.addStretch()
        layout.addWidget(self.label)

    def show_glance(self, glance: Glance | None) -> None:
        self.label.setVisible(glance is not None)
        if glance is not None and self.label.text() != (text := f"{glance.source}: {glance.word}"):
            background, ink = (colour.name() for colour in theme.state_colours(glance.state))
            self.label.setText(text)
            self.label.setStyleSheet(
                f"background: {background}; color: {ink}; font-weight: 600; border-radius: 4px; padding: 0 14px;"
            )


class NoticeBar(QLabel):
    def __init__(self) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.hide()
        self.setProperty("role", "warning")
        self.setContentsMargins(12, 2, 12, 2)
        self._last_needed = 0.0

    def reset(self) -> None:
        self.clear()
        self.hide()

    def show_notices(self, notices: list[str]) -> None:
        more = f"  (and {len(notices) - MOST_NOTICES} more: point here)" * (len(notices) > MOST_NOTICES)
        text = "\n".join(f"⚠ {notice}" for notice in notices[:MOST_NOTICES]) + more
        if text != self.text():
            self.setText(text)
            self.setToolTip("".join(map(theme.plain_tip, notices)))
        if notices:
            self._last_needed = time.monotonic()
            self.show()
        elif time.monotonic() - self._last_needed > LINGER_S:
            self.hide()
