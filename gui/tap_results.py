"""The tap test's result: the response with its fit, and the modes to choose from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QTableWidget, QTableWidgetItem, QVBoxLayout, QWidget

from engine.estimation.estimates import Interval, ModeEstimate
from engine.estimation.tap_use import main_modes, match_tracked
from engine.runs.numbers import UNKNOWN, range_text, value_text
from gui import theme
from gui.response_plot import ResponsePlot

if TYPE_CHECKING:
    from engine.estimation.tap import TapMode, TapResult

OWN = ("Mode", "Frequency (Hz)", "Damping (%)", "Stiffness (N/µm)", "Peak (%)")
COMPARED = ("Tracked frequency (Hz)", "Tracked damping (%)")
GUIDE = (
    "Press Start tapping and give a few light, sharp taps, or open files.\n"
    "Any small hammer will do. One with a force sensor also gives the stiffness.\n"
    "The response and its modes appear here after the first good tap."
)


class TapResults(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.result: TapResult | None = None
        self.plot = ResponsePlot()
        self.table = QTableWidget(0, len(OWN + COMPARED))
        self.table.setShowGrid(False)
        self.table.setHorizontalHeaderLabels(OWN + COMPARED)
        self.table.verticalHeader().hide()
        self.table.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.table.horizontalHeader().setStretchLastSection(True)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.notes = theme.label(role="muted", wrap=True)
        self._guide = theme.label(GUIDE, "muted", wrap=True)
        self._guide.setAlignment(Qt.AlignmentFlag.AlignCenter)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.plot, 2)
        layout.addWidget(self.table, 1)
        layout.addWidget(self.notes)
        layout.addWidget(self._guide, 1)
        self.show_result(None, None)

    @property
    def chosen(self) -> list[TapMode]:
        modes = self.result.modes if self.result else ()
        items = [self.table.item(row, 0) for row in range(len(modes))]
        return [m for m, item in zip(modes, items, strict=True) if item and item.checkState() == Qt.CheckState.Checked]

    def show_result(self, result: TapResult | None, tracked: Sequence[ModeEstimate] | None) -> None:
        """`tracked` are the modes to compare with, or None if these are for the job."""
        self.result = result
        self.table.setRowCount(len(result.modes) if result else 0)
        for column in range(len(OWN), len(OWN + COMPARED)):
            self.table.setColumnHidden(column, tracked is None)
        for part in (self.plot, self.table, self.notes):
            part.setVisible(result is not None)
        self._guide.setVisible(result is None)
        if result is None:
            return
        title = "Response per force (dB)" if result.per_force else "Ring-down spectrum (dB)"
        self.plot.show_response(result.response, (result.response.frequency_hz, result.fitted), title)
        main = main_modes(result.modes)
        self.plot.mark([(n, mode.frequency_hz.value) for n, mode in enumerate(result.modes, 1) if mode in main])
        self.plot.magnitude.enableAutoRange()
        self.plot.magnitude.setXRange(
            0, min(1.5 * result.modes[-1].frequency_hz.value, result.response.frequency_hz[-1])
        )
        self.table.setColumnHidden(OWN.index("Stiffness (N/µm)"), result.modes[0].stiffness_n_per_m is None)
        for row, (mode, match) in enumerate(zip(result.modes, match_tracked(result.modes, tracked or ()), strict=True)):
            cells = (
                str(row + 1),
                _text(mode.frequency_hz),
                _text(mode.damping_ratio, 100),
                _text(mode.stiffness_n_per_m, 1e-6),
                f"{100 * mode.strength:.1f}",
                _against(match.frequency_hz, mode.frequency_hz) if match else "not tracked",
                _against(match.damping_ratio, mode.damping_ratio, 100) if match else UNKNOWN,
            )
            items = [QTableWidgetItem(text) for text in cells]
            items[0].setForeground(theme.mode_colour(row + 1))
            if tracked is None:
                items[0].setCheckState(Qt.CheckState.Checked if mode in main else Qt.CheckState.Unchecked)
            for column, item in enumerate(items):
                self.table.setItem(row, column, item)
        self.notes.setText(
            " ".join(("Grey is measured and blue is the fit. Ranges are 90 % intervals.", *result.notes))
        )


def _text(interval: Interval | None, scale: float = 1.0) -> str:
    return f"{value_text(interval, scale)}  ({range_text(interval, scale)})   " if interval else UNKNOWN


def _against(tracked: Interval, tapped: Interval, scale: float = 1.0) -> str:
    agree = tracked.low <= tapped.high and tapped.low <= tracked.high
    difference = 100 * (tracked.value / tapped.value - 1)
    return f"{value_text(tracked, scale)}  {difference:+z.{2 if abs(difference) < 1 else 0}f} %  " + (
        "✓ agrees   " if agree else "✗ differs   "
    )
