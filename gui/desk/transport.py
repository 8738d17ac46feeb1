"""Play, speed and listen, and the time at the cursor."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QProgressBar, QPushButton, QSizePolicy, QWidget

from engine.runs.numbers import clock_text
from gui import theme
from gui.desk.cursor import Cursor
from gui.replay_session import ReplaySession
from gui.session import Session
from gui.speaker import Speaker, sound_of

SPEEDS = (0.25, 0.5, 1.0, 2.0, 5.0, 20.0)


class Transport(QWidget):
    said = Signal(str)

    def __init__(self, replay: QAction) -> None:
        super().__init__()
        self.play = QPushButton("Play")
        self.play.setToolTip("Play or pause (Space)")
        self.play.setMinimumWidth(70)
        self.play.clicked.connect(self.toggle)
        self.speed = QComboBox()
        self.speed.setToolTip("Speed of play")
        self.speed.addItems([f"{speed:g}×" for speed in SPEEDS])
        self.speed.setCurrentIndex(SPEEDS.index(1))
        self.speed.currentIndexChanged.connect(self._set_speed)
        self.listen = QCheckBox("Listen")
        self.listen.setToolTip("Hear the signal while it plays at 1× (L)")
        self.listen.toggled.connect(self._set_listening)
        self.clock = theme.label()
        self.clock.setFixedWidth(self.fontMetrics().horizontalAdvance("0:00:00.0 of 0:00:00.0"))
        self.key = theme.label(role="muted")
        self.key.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.key.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.progress = QProgressBar(format="Analysing %p %")
        self.progress.setMaximumWidth(150)
        self.follow = theme.primary_button("Back to live")
        self.follow.clicked.connect(self.to_newest)
        self.replay = theme.primary_button("Replay this run")
        self.replay.clicked.connect(replay.trigger)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        controls = self.play, self.speed, self.listen, self.clock, self.key, self.progress, self.follow, self.replay
        for widget in controls:
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            layout.addWidget(widget, widget is self.key)
        self.setFixedHeight(self.sizeHint().height())
        self.replay.setVisible(False)
        replay.enabledChanged.connect(self.replay.setVisible)
        self.speaker = Speaker(self)
        self.speaker.failed.connect(self._go_deaf)
        self._session: Session | None = None
        self._cursor = Cursor((0, 1), live=False)
        self._sounding = False

    def use(self, session: Session, cursor: Cursor) -> None:
        self._session, self._cursor = session, cursor
        cursor.speed = SPEEDS[self.speed.currentIndex()]
        self.listen.setEnabled(isinstance(session, ReplaySession) and session.recording is not None)
        for widget in (self.play, self.speed, self.listen):
            widget.setVisible(not session.live)
        self.restart_sound()

    def toggle(self) -> None:
        cursor = self._cursor
        if self._session is None or self._session.live:
            return
        if not cursor.playing:
            from_start = cursor.following or cursor.parked or cursor.time_s >= cursor.span_s[1]
            cursor.seek(0 if from_start else cursor.time_s)
        cursor.playing = not cursor.playing

    def to_newest(self) -> None:
        if self._session is not None:
            self._cursor.follow(self._session.timeline.end_s)

    def restart_sound(self) -> None:
        self._sounding = False
        self.speaker.stop()

    def refresh(self) -> None:
        session, cursor = self._session, self._cursor
        if session is None:
            return
        end_s = session.timeline.end_s
        self.play.setText("Pause" if cursor.playing else "Play")
        self.clock.setText(f"{clock_text(cursor.time_s)} of {clock_text(end_s if session.live else cursor.span_s[1])}")
        self.progress.setVisible(session.running and not session.live)
        self.progress.setValue(round(100 * end_s / cursor.span_s[1]))
        self.follow.setVisible(session.running and session.live and not cursor.following)
        if not (cursor.playing and self.listen.isChecked()):
            self.restart_sound()
        elif not self._sounding and isinstance(session, ReplaySession) and session.recording and session.signal:
            swings = session.signal.rows["swing"]
            swings = swings[swings > 0]
            if len(swings):
                self._sounding = True
                swing = float(np.quantile(swings, 0.9))
                sound = sound_of(session.recording, session.recording_column, start_s=cursor.time_s, swing=swing)
                self.speaker.play(sound, session.recording.rate_hz)

    def _set_speed(self, index: int) -> None:
        self._cursor.speed = SPEEDS[index]
        if SPEEDS[index] != 1:
            self.listen.setChecked(False)

    def _set_listening(self, on: bool) -> None:
        if on:
            self.speed.setCurrentIndex(SPEEDS.index(1))

    def _go_deaf(self, reason: str) -> None:
        self.listen.setChecked(False)
        self.said.emit(reason)
