"""The modes at one instant. Choosing a row narrows the plots to that mode."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from engine.estimation.estimates import ModeEstimate, Status
from engine.runs.numbers import UNKNOWN, range_text, value_text
from gui import theme

TITLES = ("Mode", "Freq. (Hz)", "90 % within", "Damp. (%)", "90 % within", "Status")


class ModeTable(QTableWidget):
    chosen = Signal(object)  # A mode's number, or None for all.

    def __init__(self) -> None:
        super().__init__(0, len(TITLES))
        self.setHorizontalHeaderLabels(TITLES)
        self.setToolTip("Click a mode to plot it alone, and again to plot all")
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 5)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.horizontalHeader().setHighlightSections(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setFrameShape(QTableWidget.Shape.NoFrame)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.cellClicked.connect(self._click)
        self._modes: tuple[ModeEstimate, ...] = ()
        self._only: int | None = None

    def updateGeometries(self) -> None:
        super().updateGeometries()
        for column, share in enumerate((0.10, 0.165, 0.245, 0.17, 0.175, 0.145)):
            self.setColumnWidth(column, int(share * self.viewport().width()))

    def show_modes(self, modes: tuple[ModeEstimate, ...], only: int | None) -> None:
        self._modes, self._only = modes, only
        self.setRowCount(len(modes))
        colours = theme.colours()
        for row, mode in enumerate(modes):
            numbers = (
                value_text(mode.frequency_hz),
                range_text(mode.frequency_hz),
                value_text(mode.damping_ratio, 100),
                range_text(mode.damping_ratio, 100),
            )
            texts = (f"● {mode.number}", *((UNKNOWN,) * 4 if mode.status == Status.LOST else numbers), mode.status)
            strong = QColor(colours.text if mode.status == Status.TRACKED else colours.muted)
            weak = QColor(colours.muted)
            inks = (theme.mode_colour(mode.number), strong, weak, strong, weak, strong)
            for column, (text, ink) in enumerate(zip(texts, inks, strict=True)):
                if (item := self.item(row, column)) is None:
                    item = QTableWidgetItem()
                    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                    self.setItem(row, column, item)
                item.setText(str(text))
                item.setForeground(ink)
                item.setBackground(theme.mode_colour(mode.number, 45 if mode.number == only else 0))

    def _click(self, row: int) -> None:
        number = self._modes[row].number
        self.chosen.emit(None if number == self._only else number)
