"""The first thing on the screen: three ways to begin, and the recent runs."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QHeaderView,
    QPushButton,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from gui import theme
from gui.background import Background
from gui.recent import RecentRun, describe_runs, recent_folders

WIDTH_PX = 980


class StartPage(QWidget):
    run_chosen = Signal(Path)

    def __init__(self, *, demo: QAction, recording: QAction, live: QAction) -> None:
        super().__init__()
        self.buttons: dict[QAction, QPushButton] = {}
        choices = QHBoxLayout()
        choices.setSpacing(12)
        for action, title, text, button in (
            (
                demo,
                "Demo",
                "A simulated rib is thinned in nine passes, with its true modes drawn beside the estimates.",
                "Start the demo",
            ),
            (
                recording,
                "Recording",
                "Analyse a recorded cut: WAV, CSV, TDMS, MAT and more. Or drop a file, a run or a job here.",
                "Open a recording…",
            ),
            (live, "Live", "Watch a cut as it happens, through a sound card or an NI-DAQmx device.", "Set up an input"),
        ):
            choices.addWidget(self._card(action, title, text, button), 1)
        self.recent = QTreeWidget()
        self.recent.setRootIsDecorated(False)
        self.recent.setFrameShape(QFrame.Shape.NoFrame)
        self.recent.setHeaderLabels(["Run", "Kind", "Started"])
        self.recent.header().setStretchLastSection(False)
        self.recent.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.recent.setColumnWidth(2, 150)
        self.recent.setStyleSheet("QTreeView::item { padding: 4px; }")
        self.recent.itemActivated.connect(self._open)
        self.hint = theme.label(role="muted")
        page = QWidget(maximumWidth=WIDTH_PX)
        column = QVBoxLayout(page)
        column.addWidget(theme.label("Wallwatch", "title"))
        column.addWidget(theme.label("The frequency and damping of a thin wall, while it is milled.", "muted"))
        column.addSpacing(14)
        column.addLayout(choices)
        column.addSpacing(14)
        column.addWidget(theme.label("Recent runs", "heading"))
        column.addWidget(self.hint)
        column.addWidget(self.recent, 100)
        column.addStretch(1)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(12, 24, 12, 12)
        layout.addStretch(1)
        layout.addWidget(page, 100)
        layout.addStretch(1)
        self._lister = Background(self)
        self._lister.done.connect(self._show_runs)
        self._show_runs([])

    def showEvent(self, event: QShowEvent) -> None:
        folders = recent_folders()
        self._lister.run(lambda: describe_runs(folders))

    def _card(self, action: QAction, title: str, text: str, button_text: str) -> QFrame:
        button = self.buttons[action] = theme.primary_button(button_text)
        button.setMinimumHeight(34)
        button.clicked.connect(action.trigger)
        action.enabledChanged.connect(button.setEnabled)
        card = QFrame()
        card.setProperty("role", "card")
        layout = QVBoxLayout(card)
        layout.setContentsMargins(16, 14, 16, 16)
        layout.addWidget(theme.label(title, "title"))
        layout.addWidget(theme.label(text, "muted", wrap=True), 1, Qt.AlignmentFlag.AlignTop)
        layout.addSpacing(8)
        layout.addWidget(button)
        return card

    def _show_runs(self, runs: list[RecentRun]) -> None:
        self._runs = runs
        self.recent.clear()
        self.recent.setVisible(bool(runs))
        self.hint.setText("Double-click one to replay it." if runs else "Every run is saved, and is listed here.")
        for run in runs:
            QTreeWidgetItem(self.recent, [run.title, run.kind, run.started]).setToolTip(
                0, theme.plain_tip(str(run.folder))
            )

    def _open(self, item: QTreeWidgetItem) -> None:
        self.run_chosen.emit(self._runs[self.recent.indexOfTopLevelItem(item)].folder)
