"""A model's calibration report: the verdict, tables by regime, and coverage and rank plots."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHBoxLayout, QHeaderView, QTableWidget, QTableWidgetItem, QTabWidget, QVBoxLayout, QWidget

from engine.diffusion.calibration import LEVELS, RANK_BINS
from engine.training.verdict import QUANTITIES, Report, Table
from gui import theme


class ReportView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._report: Report | None = None
        self.standing = theme.label(role="heading", wrap=True)
        self.verdict = theme.label(wrap=True)
        self._legend = theme.label(role="muted", wrap=True)
        self.regimes, self._levels = read_only_table(), read_only_table()
        self._coverage = theme.Plot("Interval (%)", "Truth inside it (%)")
        self._ranks = [theme.Plot(f"Rank of the true {key} (%)", "Examples (%)") for key in QUANTITIES]
        self._key = self._coverage.addLegend(offset=(4, 2), verSpacing=-6)
        plots = QHBoxLayout()
        for plot in (self._coverage, *self._ranks):
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plots.addWidget(plot)
        honesty = QWidget()
        column = QVBoxLayout(honesty)
        column.setContentsMargins(0, 0, 0, 0)
        column.addLayout(plots, 1)
        column.addWidget(
            theme.label(
                "An honest model follows the dashed lines. High bars at both ends mean intervals that are too narrow.",
                "muted",
                wrap=True,
            )
        )
        self.tabs = QTabWidget()
        self.tabs.addTab(self.regimes, "By kind of cut")
        self.tabs.addTab(self._levels, "Errors and intervals")
        self.tabs.addTab(honesty, "Calibration plots")
        self.tabs.currentChanged.connect(self._show_legend)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (self.standing, self.verdict):
            layout.addWidget(widget)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self._legend)
        theme.changed.connect(self._draw)

    def show_report(self, report: Report) -> None:
        self._report = report
        self.standing.setText(f"⚠ {report.model.warning}" if report.model.warning else "✓ Well calibrated")
        theme.set_role(self.standing, "warning" if report.model.warning else "heading")
        self.verdict.setText(report.verdict())
        self._legend.setText(report.legend)
        fill_table(self.regimes, report.regime_table())
        fill_table(self._levels, report.level_table())
        self._draw()

    def _show_legend(self) -> None:
        self._legend.setVisible(isinstance(self.tabs.currentWidget(), QTableWidget))

    def _draw(self) -> None:
        if self._report is None:
            return
        muted = theme.colours().muted
        ideal = pg.mkPen(muted, style=Qt.PenStyle.DashLine)
        self._coverage.clear()
        self._key.setLabelTextColor(muted)
        self._coverage.plot([40, 100], [40, 100], pen=ideal)
        width = 100 / RANK_BINS
        colours = theme.colours().accent, theme.colours().good
        for key, plot, colour, symbol in zip(QUANTITIES, self._ranks, colours, "os", strict=True):
            score = self._report.model.overall.scores[key]
            points = 100 * np.array([LEVELS, score.coverage])
            self._coverage.plot(
                *points, pen=colour, symbol=symbol, symbolSize=7, symbolBrush=colour, symbolPen=None, name=key
            )
            heights = 100 * np.array(score.ranks)
            plot.clear()
            centres = width * (np.arange(len(heights)) + 0.5)
            plot.addItem(
                pg.BarGraphItem(x=centres, height=heights, width=0.85 * width, brush=colour, pen=pg.mkPen(None))
            )
            plot.plot([0, 100], [width, width], pen=pg.mkPen(theme.colours().text, style=Qt.PenStyle.DashLine))
            plot.setYRange(0, max(2 * width, *heights))


def read_only_table() -> QTableWidget:
    table = QTableWidget()
    table.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
    table.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
    table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
    table.setShowGrid(False)
    table.verticalHeader().hide()
    header = table.horizontalHeader()
    header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
    header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
    header.setHighlightSections(False)
    return table


def fill_table(table: QTableWidget, content: Table) -> None:
    header, rows = content
    table.setColumnCount(len(header))
    table.setRowCount(len(rows))
    table.setHorizontalHeaderLabels(header)
    for row, cells in enumerate(rows):
        for column, text in enumerate(cells):
            table.setItem(row, column, QTableWidgetItem(text))
