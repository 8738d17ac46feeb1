"""Alarms, notes and the operator's actions, newest first."""

from collections.abc import Iterable

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from engine.estimation.update import UPDATE_INTERVAL_S
from engine.runs.numbers import clock_text
from gui import theme
from gui.timeline import Mark

EMPTY = "Alarms and notes are listed here. Press N to add a note."


class EventsList(QListWidget):
    sought = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.setFrameShape(QListWidget.Shape.NoFrame)
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemClicked.connect(self._seek)
        self.itemActivated.connect(self._seek)
        self._marks: list[Mark] | None = None

    def show_marks(self, marks: Iterable[Mark]) -> None:
        marks = sorted(marks, key=lambda mark: -mark.time_s)
        if marks == self._marks:
            return
        self._marks = marks
        self.clear()
        swatches = {state: QPixmap(10, 10) for state in {mark.state for mark in marks}}
        for state, swatch in swatches.items():
            swatch.fill(theme.state_colours(state)[0] if state else Qt.GlobalColor.transparent)
        for mark in marks:
            kind = f"{mark.state.upper()}: " if mark.state else "Note: " * mark.note
            item = QListWidgetItem(swatches[mark.state], f"{clock_text(mark.time_s)}   {kind}{mark.text}", self)
            item.setToolTip(theme.plain_tip(mark.text))
        if not marks:
            QListWidgetItem(EMPTY, self).setFlags(Qt.ItemFlag.NoItemFlags)

    def _seek(self, item: QListWidgetItem) -> None:
        if self._marks:
            mark = self._marks[self.row(item)]
            # An alarm begins with the interval that its first update speaks for.
            self.sought.emit(mark.time_s + UPDATE_INTERVAL_S * (mark.state is not None))
