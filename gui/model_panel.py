"""The list of models: inspect, check, import, export, delete, and choose one and where it runs."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QCloseEvent, QShowEvent
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QHeaderView,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from engine.job import Job
from engine.physics.ranges import Ranges
from engine.training import library
from engine.training.library import Entry
from engine.training.process import Outcome
from engine.training.progress import Progress
from engine.training.verdict import Report, describe_model
from engine.worker import WorkerStatus
from gui import theme
from gui.background import Background
from gui.model_report import ReportView, fill_table, read_only_table
from gui.settings import settings
from gui.training_task import TrainingTask

LIST_WIDTH = 420
CHECK_CUTS = 200
FILE_FILTER = f"Wallwatch models (*{library.SUFFIX});;All files (*)"
COMPUTE_CHOICES = {"auto": "Automatic: the GPU if there is one", "cpu": "CPU", "cuda": "NVIDIA GPU (CUDA)"}
DEVICE_NAMES = {"cpu": "CPU", "cuda": "GPU"}


def saved_choice() -> tuple[Path | None, str]:
    """The model, with None for the shipped one, and the compute device that new runs should use."""
    stored = settings()
    path, compute = str(stored.value("models/path", "")), str(stored.value("models/compute", "auto"))
    return Path(path) if path else None, compute if compute in COMPUTE_CHOICES else "auto"


class ModelPanel(QWidget):
    chosen = Signal(object, str)  # As `saved_choice` now gives them. The file has been loaded once, as a check.

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._job = Job()
        self._wanted: Path | None = None
        self._checked: Entry | None = None
        self._reader, self._files, self._chooser, self._prober = (Background(self) for _ in range(4))
        self._reader.done.connect(self._show_list)
        self._files.done.connect(self._show_done)
        self._chooser.done.connect(self._commit_choice)
        self._prober.done.connect(self._show_device)
        for background in (self._reader, self._files, self._chooser, self._prober):
            background.failed.connect(self._show_problem)
        self.task = TrainingTask(self)
        self.task.progressed.connect(self._show_check_progress)
        self.task.ended.connect(self._show_check)
        self._title, self.details = theme.label(role="title"), theme.label(role="muted", wrap=True)
        self.warning = theme.label(role="warning", wrap=True)
        self.report = ReportView()
        right = QVBoxLayout()
        for label in (self._title, self.details, self.warning):
            right.addWidget(label)
        right.addWidget(self.report, 1)
        right.addStretch()
        layout = QHBoxLayout(self)
        layout.setSpacing(12)
        layout.addWidget(self._list_side())
        layout.addLayout(right, 1)
        self._show_entry()

    def set_job(self, job: Job) -> None:
        self._job = job

    def show_status(self, status: WorkerStatus) -> None:
        """What a run is really using."""
        if status.device and not status.done:
            self.device.setText(
                f"This run uses “{status.model_name}” on the {DEVICE_NAMES.get(status.device, status.device)}."
            )
        if status.model_problem:
            self._say(status.model_problem, "error")

    def use(self, path: Path | None) -> None:
        self._wanted = path
        self._choose(path, saved_choice()[1])

    def import_file(self, source: Path) -> None:
        self._files.run(lambda: (library.import_model(source), f"Imported {source.name}."))

    def showEvent(self, event: QShowEvent) -> None:
        self._reader.run(library.list_models)
        if not self.device.text():
            compute = saved_choice()[1]
            self._prober.run(lambda: library.try_model(None, compute))

    def closeEvent(self, event: QCloseEvent) -> None:
        self.task.cancel()

    def _list_side(self) -> QWidget:
        self.table = read_only_table()
        self.table.itemSelectionChanged.connect(self._show_entry)
        self.use_button = theme.primary_button("Use this model")
        self.check_button, self.import_button = QPushButton(), QPushButton("Import…")
        self.export_button, self.delete_button = QPushButton("Export…"), QPushButton("Delete…")
        self.check_button.setToolTip("Simulate cuts like the current job's, and compare with the shipped model.")
        buttons = QGridLayout()
        actions: list[tuple[QPushButton, Callable[[], None], tuple[int, int, int, int]]] = [
            (self.use_button, self._use_selected, (0, 0, 1, 3)),
            (self.check_button, self._check, (0, 3, 1, 3)),
            (self.import_button, self._import, (1, 0, 1, 2)),
            (self.export_button, self._export, (1, 2, 1, 2)),
            (self.delete_button, self._delete, (1, 4, 1, 2)),
        ]
        for button, action, place in actions:
            button.clicked.connect(action)
            buttons.addWidget(button, *place)
        self.message, self.device = theme.label(wrap=True), theme.label(role="muted", wrap=True)
        self.compute = QComboBox()
        for key, text in COMPUTE_CHOICES.items():
            self.compute.addItem(text, key)
        self._show_compute()
        self.compute.activated.connect(self._choose_compute)
        side = QWidget()
        side.setFixedWidth(LIST_WIDTH)
        column = QVBoxLayout(side)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.table, 1)
        column.addLayout(buttons)
        for widget in (self.message, theme.label("Compute device", "heading"), self.compute, self.device):
            column.addWidget(widget)
        return side

    def _selected(self) -> Entry | None:
        row = self.table.currentRow()
        return self.entries[row] if 0 <= row < len(self.entries) else None

    def _show_list(self, entries: list[Entry]) -> None:
        selected = self._selected()
        wanted, self._wanted = self._wanted or (selected.path if selected else saved_choice()[0]), None
        self.entries = entries
        rows: list[tuple[str, ...]] = [
            (entry.name, f"⚠ {entry.standing}" if entry.warning else entry.standing, "In use" * _in_use(entry))
            for entry in entries
        ]
        fill_table(self.table, (("Model", "Calibration", ""), rows))
        for column in (1, 2):
            self.table.horizontalHeader().setSectionResizeMode(column, QHeaderView.ResizeMode.ResizeToContents)
        self.table.selectRow(next((row for row, entry in enumerate(entries) if entry.path == wanted), 0))
        self._show_entry()

    def _show_entry(self) -> None:
        entry = self._selected()
        info = entry.info if entry else None
        self._title.setText(entry.name if entry else "")
        self.details.setText(describe_model(info) if info else "")
        self.report.setVisible(bool(info and info.calibration))
        self.warning.setText(entry.warning if entry else "")
        self.warning.setVisible(self.report.isHidden())
        if info and info.calibration:
            self.report.show_report(Report(info.calibration, info.baseline))
        self._show_buttons()

    def _show_buttons(self) -> None:
        entry = self._selected()
        usable, in_use = bool(entry and entry.info), bool(entry and _in_use(entry))
        self.use_button.setEnabled(usable and not in_use)
        self.export_button.setEnabled(usable)
        self.delete_button.setEnabled(bool(entry and not entry.shipped and not in_use))
        self.check_button.setEnabled(usable or self.task.running)
        self.check_button.setText("Cancel the check" if self.task.running else "Check on this job")

    def _use_selected(self) -> None:
        if entry := self._selected():
            self.use(None if entry.shipped else entry.path)

    def _choose_compute(self) -> None:
        self._choose(saved_choice()[0], self.compute.currentData())

    def _choose(self, path: Path | None, compute: str) -> None:
        self._say("Loading…")
        self._chooser.run(lambda: (path, compute, library.try_model(path, compute)))

    def _commit_choice(self, choice: tuple[Path | None, str, tuple[Entry, str]]) -> None:
        path, compute, (entry, _) = choice
        stored = settings()
        stored.setValue("models/path", str(path or ""))
        stored.setValue("models/compute", compute)
        self._say(f"Now using “{entry.name}”. {entry.warning}".strip(), "warning" if entry.warning else "body")
        self._show_device(choice[2])
        self._reader.run(library.list_models)
        self.chosen.emit(path, compute)

    def _show_device(self, tried: tuple[Entry, str]) -> None:
        self.device.setText(f"Estimates and training run on the {DEVICE_NAMES[tried[1]]}.")

    def _show_compute(self) -> None:
        self.compute.setCurrentIndex(self.compute.findData(saved_choice()[1]))

    def _import(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "Import a model", filter=FILE_FILTER)[0]:
            self.import_file(Path(name))

    def _export(self) -> None:
        entry = self._selected()
        if entry and (name := QFileDialog.getSaveFileName(self, "Export the model", entry.path.name, FILE_FILTER)[0]):
            self._change_file(lambda: library.export_model(entry.path, Path(name)), f"Exported to {name}.")

    def _delete(self) -> None:
        if not (entry := self._selected()):
            return
        box = QMessageBox(self, icon=QMessageBox.Icon.Question, textFormat=Qt.TextFormat.PlainText)
        box.setWindowTitle("Delete the model")
        box.setText(f"Delete “{entry.name}” for good? Runs that used it keep their own copy.")
        box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.No)
        box.setDefaultButton(QMessageBox.StandardButton.No)
        if box.exec() == QMessageBox.StandardButton.Yes:
            self._change_file(lambda: library.delete_model(entry.path), f"Deleted “{entry.name}”.")
        box.deleteLater()

    def _change_file(self, change: Callable[[], None], message: str) -> None:
        def work() -> tuple[None, str]:
            change()
            return None, message

        self._files.run(work)

    def _show_done(self, result: tuple[Path | None, str]) -> None:
        self._wanted, message = result
        self._say(message)
        self._reader.run(library.list_models)

    def _check(self) -> None:
        if self.task.running:
            self.task.cancel()
        elif entry := self._selected():
            self._checked = entry
            self._say("Starting the check…")
            self.task.start("validate", entry.path, ranges=Ranges.around(self._job), cuts=CHECK_CUTS)
            self._show_buttons()

    def _show_check_progress(self, progress: Progress) -> None:
        self._say(progress.text)

    def _show_check(self, outcome: Outcome) -> None:
        self._say(outcome.error, "error")
        self._show_buttons()
        if outcome.result and self._checked in self.entries:
            self.table.selectRow(self.entries.index(self._checked))
            self._say("The report now shows cuts like the current job's.")
            self.report.show_report(outcome.result)
            self.report.show()
            self.warning.hide()

    def _show_problem(self, text: str) -> None:
        self._say(text, "error")
        self._show_compute()

    def _say(self, text: str, role: theme.Role = "body") -> None:
        self.message.setText(text)
        theme.set_role(self.message, role)


def _in_use(entry: Entry) -> bool:
    return saved_choice()[0] == (None if entry.shipped else entry.path)
