"""Training a model: the recipe on the left, and on the right its progress and then its report."""

from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from engine.job import Job
from engine.training.library import Entry, list_models
from engine.training.process import Outcome
from engine.training.progress import Progress
from engine.training.verdict import Report
from engine.training.workspace import CurvePoint, Workspace, extend_curve, unfinished
from gui import theme
from gui.background import Background
from gui.model_panel import saved_choice
from gui.model_report import ReportView
from gui.training_form import TrainingForm
from gui.training_task import TrainingTask

FORM_WIDTH = 420
BAR_STEPS = 1000
INVITATION = "Choose a preset and press Start training. You can go on monitoring meanwhile."


class Curves(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.points: list[CurvePoint] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self._lines = []
        for title in ("Training loss", "Validation bound (nats)"):
            plot = theme.Plot("Step", title)
            plot.getAxis("left").setWidth(56)
            plot.setMouseEnabled(False, False)
            self._lines.append(plot.plot())
            layout.addWidget(plot)
        layout.addWidget(
            theme.label("Lower is better. The model is kept as it was at the lowest validation bound.", "muted")
        )
        theme.changed.connect(self.draw)

    def draw(self) -> None:
        colour = theme.colours().accent
        pen = pg.mkPen(colour, width=2)
        self._lines[0].setData([point[0] for point in self.points], [point[1] for point in self.points], pen=pen)
        checked = [point for point in self.points if point[2] is not None]
        style = {"pen": pen, "symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None}
        self._lines[1].setData([point[0] for point in checked], [point[2] for point in checked], **style)


class TrainingPanel(QWidget):
    use_requested = Signal(object)  # The new model's Path.

    def __init__(self) -> None:
        super().__init__()
        self.trained: Path | None = None
        self._unfinished: Workspace | None = None
        self._handover = ""
        self.task = TrainingTask(self)
        self.task.progressed.connect(self._show_progress)
        self.task.ended.connect(self._show_outcome)
        self._reader = Background(self)
        self._reader.done.connect(self._show_library)
        self._discarder = Background(self)
        self._discarder.done.connect(self._refresh)
        self.form = TrainingForm()
        self.form.changed.connect(self._show_buttons)
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setFixedWidth(FORM_WIDTH)
        scroll.setWidget(self.form)
        self.start_button = theme.primary_button("Start training")
        self.start_button.clicked.connect(self._start)
        left = QVBoxLayout()
        left.addWidget(scroll, 1)
        left.addWidget(self.start_button)
        layout = QHBoxLayout(self)
        layout.setSpacing(12)
        layout.addLayout(left)
        layout.addLayout(self._results(), 1)
        self._show_buttons()

    def set_job(self, job: Job) -> None:
        self.form.set_job(job)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh()

    def closeEvent(self, event: QCloseEvent) -> None:
        self.task.cancel()

    def _results(self) -> QVBoxLayout:
        self.status = theme.label(INVITATION, wrap=True)
        self.cancel_button, self.discard_button = QPushButton("Cancel"), QPushButton("Discard")
        self.resume_button, self.use_button = theme.primary_button("Resume"), theme.primary_button("Use this model")
        top = QHBoxLayout()
        top.addWidget(self.status, 1)
        for button, action in (
            (self.cancel_button, self._cancel),
            (self.discard_button, self._discard),
            (self.resume_button, self._resume),
            (self.use_button, self._use),
        ):
            button.clicked.connect(action)
            top.addWidget(button)
        self.bar = QProgressBar(maximum=BAR_STEPS)
        self.curves, self.report = Curves(), ReportView()
        self._pages = QStackedWidget()
        self._pages.addWidget(self.curves)
        self._pages.addWidget(self.report)
        column = QVBoxLayout()
        column.addLayout(top)
        column.addWidget(self.bar)
        column.addWidget(self._pages, 1)
        return column

    def _start(self) -> None:
        self._train(Workspace(self.form.recipe()))

    def _resume(self) -> None:
        assert self._unfinished is not None
        self._train(self._unfinished)

    def _train(self, workspace: Workspace) -> None:
        self.trained, self._handover = None, ""
        self._show_curves(workspace.read_curve())
        self.bar.setValue(0)
        self._say("Starting…")
        self.task.start("train", workspace.recipe, compute=saved_choice()[1])
        self.cancel_button.setEnabled(True)
        self._show_buttons()

    def _cancel(self) -> None:
        self.task.cancel()
        self.cancel_button.setEnabled(False)
        self._say("Saving what is done…")

    def _discard(self) -> None:
        workspace = self._unfinished
        answer = QMessageBox.question(self, "Discard", "Delete the simulated cuts and the progress of this training?")
        if workspace and answer == QMessageBox.StandardButton.Yes:
            self._unfinished = None
            self._say(INVITATION)
            self._show_curves([])
            self._show_buttons()
            self._discarder.run(workspace.discard)

    def _use(self) -> None:
        self.use_requested.emit(self.trained)

    def _show_progress(self, progress: Progress) -> None:
        self._handover = progress.message or self._handover
        self.bar.setValue(round(BAR_STEPS * progress.fraction))
        if self.cancel_button.isEnabled():
            self._say(f"{progress.text} {self._handover}".strip())
        if progress.loss is not None:
            extend_curve(self.curves.points, (progress.done, progress.loss, progress.bound))
            self.curves.draw()

    def _show_outcome(self, outcome: Outcome) -> None:
        self.trained, self._unfinished = outcome.result, None
        self._say(outcome.error or ("Finished." if self.trained else "Stopped."), "error" if outcome.error else "body")
        self._show_buttons()
        self._refresh()

    def _refresh(self) -> None:
        self._reader.run(lambda: (list_models(), unfinished()))

    def _show_library(self, found: tuple[list[Entry], list[Workspace]]) -> None:
        entries, workspaces = found
        self.form.set_models(entries)
        if self.task.running:
            return
        self._unfinished = next(iter(workspaces), None)
        trained = next((entry for entry in entries if entry.path == self.trained), None)
        if trained and trained.info and trained.info.calibration:
            self._say(f"“{trained.name}” is ready, and is in your list of models.")
            self.report.show_report(Report(trained.info.calibration, trained.info.baseline))
            self._pages.setCurrentWidget(self.report)
        else:
            self.trained = None
            self._show_curves(self._unfinished.read_curve() if self._unfinished else [])
            if self.status.property("role") != "error":
                self._say(f"“{self._unfinished.recipe.name}” is not finished." if self._unfinished else INVITATION)
        self._show_buttons()

    def _show_curves(self, points: list[CurvePoint]) -> None:
        self.curves.points = points
        self.curves.draw()
        self._pages.setCurrentWidget(self.curves)

    def _say(self, text: str, role: theme.Role = "body") -> None:
        self.status.setText(text)
        theme.set_role(self.status, role)

    def _show_buttons(self) -> None:
        running = self.task.running
        self.form.setEnabled(not running)
        self.start_button.setEnabled(self.form.valid and not running)
        self.cancel_button.setVisible(running)
        self.bar.setVisible(running)
        self.use_button.setVisible(self.trained is not None)
        for button in (self.resume_button, self.discard_button):
            button.setVisible(self._unfinished is not None and not running and self.trained is None)
