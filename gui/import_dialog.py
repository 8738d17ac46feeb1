"""Shows what a file holds before it is analysed, and asks for what the file does not say."""

import html
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QDoubleSpinBox,
    QHBoxLayout,
    QListWidget,
    QVBoxLayout,
    QWidget,
)

from engine.formats import ChooseChannelError, MissingRateError, Recording, open_recording, quantity
from engine.formats.limits import MAX_RATE_HZ
from engine.formats.survey import Outline, outline
from gui import theme
from gui.background import Background

TYPING_PAUSE_MS = 400


@dataclass(frozen=True)
class Preview:
    recording: Recording
    outline: Outline
    rate_missing: str = ""  # Why. The recording is then at 1 Hz, so that its seconds count samples.


def _look(path: Path, rate_hz: float | None, channel: int | None) -> Preview | ChooseChannelError:
    rate_missing = ""
    try:
        recording = open_recording(path, rate_hz=rate_hz, channel=channel)
    except ChooseChannelError as question:
        return question
    except MissingRateError as question:
        recording, rate_missing = open_recording(path, rate_hz=1, channel=channel), question.cause
    return Preview(recording, outline(recording), rate_missing)


class ImportDialog(QDialog):
    """Once accepted, `recording` is the opened file and `channel` the chosen one's number, from 1."""

    def __init__(self, path: Path, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Open a recording")
        self.resize(860, 480)
        self._path = path
        self._preview: Preview | None = None
        self._mixed = False  # The channels differ in rate, so choosing another reads the file again.

        self.summary = theme.label("", "muted", wrap=True)
        self.channels = QListWidget()
        self.channels.setFixedWidth(260)
        self.channels.setWordWrap(True)
        self.channels.setSpacing(3)
        self.channels.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.plot = theme.Plot("Time (s)", "Signal")
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self._curve = self.plot.plot(pen=theme.colours().accent, connect="finite")
        self.notes = theme.label("", "warning", wrap=True)
        self.rate = QDoubleSpinBox(decimals=2, maximum=MAX_RATE_HZ, suffix=" Hz")
        self.rate.setSpecialValueText("as in the file")
        self.rate.setButtonSymbols(QDoubleSpinBox.ButtonSymbols.NoButtons)
        self.rate.setFixedWidth(140)
        self.analyse = theme.primary_button("Analyse")
        self._contents = QWidget()
        self._lay_out()

        self._work = Background(self)
        self._work.done.connect(self._show)
        self._work.failed.connect(self._refuse)
        self._typing = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._typing.timeout.connect(self._read)
        self.rate.valueChanged.connect(self._rate_typed)
        self.channels.currentRowChanged.connect(self._channel_chosen)
        self.channels.itemDoubleClicked.connect(self.analyse.click)
        self.finished.connect(self._work.cancel)
        self.channels.setFocus()
        self._read()

    @property
    def recording(self) -> Recording | None:
        return self._preview.recording if self._preview and not self._preview.rate_missing else None

    @property
    def channel(self) -> int:
        return max(self.channels.currentRow(), 0) + 1

    @property
    def rate_hz(self) -> float | None:
        """The rate that was typed, which opening the file again needs."""
        return self.rate.value() or None

    def _lay_out(self) -> None:
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton(self.analyse, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        buttons.button(QDialogButtonBox.StandardButton.Cancel).setIcon(QIcon())
        self.analyse.setDefault(True)
        choice = QVBoxLayout()
        choice.addWidget(theme.label("The channel that feels the wall"))
        choice.addWidget(self.channels)
        middle = QHBoxLayout(self._contents)
        middle.setContentsMargins(0, 0, 0, 0)
        middle.addLayout(choice)
        middle.addWidget(self.plot, 1)
        bottom = QHBoxLayout()
        bottom.addWidget(theme.label("Sample rate"))
        bottom.addWidget(self.rate)
        bottom.addWidget(buttons, 1)
        page = QVBoxLayout(self)
        page.addWidget(theme.label(self._path.name, "heading", wrap=True))
        page.addWidget(self.summary)
        page.addWidget(self._contents, 100)
        page.addWidget(self.notes)
        page.addStretch(1)
        page.addLayout(bottom)

    def _forget(self, summary: str) -> None:
        self._work.cancel()
        self._preview = None
        self.analyse.setEnabled(False)
        self._curve.setData([], [])
        self.summary.setText(summary)

    def _read(self) -> None:
        self._forget("Reading…")
        self._work.run(partial(_look, self._path, self.rate_hz, self.channel if self._mixed else None))

    def _rate_typed(self) -> None:
        self._forget("Reading…")
        self._typing.start()

    def _channel_chosen(self) -> None:
        recording = self._preview.recording if self._preview else None
        if recording and 0 <= self.channel - recording.first_number < len(recording.channels):
            self._draw()
        elif self._mixed:
            self._read()

    def _refuse(self, reason: str) -> None:
        self._forget("This cannot be opened.")
        self._say(reason, "error")
        self._contents.setVisible(self.channels.count() > 0)

    def _say(self, text: str, role: theme.Role = "warning") -> None:
        theme.set_role(self.notes, role)
        self.notes.setText(text)
        self.notes.setVisible(bool(text))

    def _show(self, result: Preview | ChooseChannelError) -> None:
        if isinstance(result, ChooseChannelError):
            self._mixed = True
            self._list(result.choices)
            return
        self._preview, recording = result, result.recording
        if not self.channels.count():
            titles = [f"{one.name} ({one.unit})" if one.unit else one.name for one in recording.channels]
            vibrating = [quantity(one.unit) not in (None, "force") for one in recording.channels]
            self._list(titles, int(np.argmax(vibrating)))
        self._draw()
        self.plot.setLabel("bottom", "Sample" if result.rate_missing else "Time (s)")
        self.analyse.setEnabled(not result.rate_missing)
        if result.rate_missing:
            self.summary.setText(f"{recording.samples} samples")
            self._say(f"The file {result.rate_missing}. Type the rate below: every frequency found depends on it.")
            self.rate.setSpecialValueText("not known")
            self.rate.setFocus()
            self.rate.selectAll()
        else:
            rate = f"{recording.rate_hz:.7g} Hz"
            self.summary.setText(f"{recording.samples} samples at {rate}, {recording.duration_s:.6g} s")
            self._say("\n".join(recording.notes))

    def _list(self, titles: list[str], likeliest: int = 0) -> None:
        self.channels.addItems([f"{number}   {title}" for number, title in enumerate(titles, 1)])
        self.channels.setCurrentRow(likeliest)

    def _draw(self) -> None:
        assert self._preview is not None
        recording, drawn = self._preview.recording, self._preview.outline
        column = recording.column(self.channel)
        self._curve.setData(
            np.repeat(drawn.time_s, 2), np.column_stack([drawn.low[:, column], drawn.high[:, column]]).ravel()
        )
        unit = recording.channels[column].unit or ("full scale" if recording.clip_level else "as recorded")
        self.plot.setLabel("left", f"Signal ({html.escape(unit)})")
