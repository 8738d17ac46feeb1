"""Asks with which job and model a recording is analysed again."""

from pathlib import Path

from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QDoubleSpinBox, QFormLayout, QSpinBox, QWidget

from engine.errors import WallwatchError
from engine.job import Job, job_from_dict, job_to_dict, load_job, override
from engine.job.schema import VIBRATION_KINDS
from engine.training.library import Entry, list_models
from gui import dialogs, theme
from gui.background import Background

FROM_FILE = "From a file…"


class AnalyseDialog(QDialog):
    """After it is accepted, `job` and `model` hold the answers."""

    def __init__(self, parent: QWidget, jobs: dict[str, Job], model: Path | None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Analyse again")
        self.setMinimumWidth(460)
        self._jobs = list(jobs.values())
        self.job, self.model = self._jobs[0], model
        self.jobs, self.models, self.sensor = QComboBox(), QComboBox(), QComboBox()
        self.jobs.addItems([*jobs, FROM_FILE])
        self.jobs.activated.connect(self._choose_job)
        self.sensor.addItems(VIBRATION_KINDS)
        self.rpm = QDoubleSpinBox(minimum=-1, maximum=200_000, decimals=0, suffix=" rpm")
        self.rpm.setSpecialValueText("Find it from the signal")
        self.rpm.setToolTip("As programmed. 0 means that there is no spindle.")
        self.flutes = QSpinBox(minimum=0, maximum=64)
        self.flutes.setSpecialValueText("Not known")
        self.message = theme.label(role="warning", wrap=True)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel)
        buttons.addButton("Analyse", QDialogButtonBox.ButtonRole.AcceptRole).setDefault(True)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow(theme.label("The results go into a new run, and this one is laid over it.", "muted", wrap=True))
        for title, field in (
            ("Job", self.jobs),
            ("Spindle speed", self.rpm),
            ("Flutes", self.flutes),
            ("Sensor", self.sensor),
            ("Model", self.models),
        ):
            form.addRow(title, field)
        form.addRow(self.message)
        form.addRow(buttons)
        self._entries: list[Entry] = []
        self.models.currentIndexChanged.connect(self._choose_model)
        self._lister = Background(self)
        self._lister.done.connect(self._show_models)
        self._lister.run(list_models)
        self._show_job(0)

    def accept(self) -> None:
        table = job_to_dict(self.job)
        for part, key, box in (("cut", "spindle_rpm", self.rpm), ("tool", "flutes", self.flutes)):
            before = table.setdefault(part, {}).pop(key, None)
            if box.value() != box.minimum():
                table[part][key] = before if before and round(before) == box.value() else box.value()
        try:
            job = job_from_dict(table, source="Not analysed")
            if self.sensor.currentText() != _kind(job):
                job = override(job, sensor=self.sensor.currentText())
        except WallwatchError as error:
            self.message.setText(str(error))
        else:
            self.job = job
            super().accept()

    def _choose_job(self, index: int) -> None:
        if index == len(self._jobs):
            index = self._jobs.index(self.job)
            if path := dialogs.file_to_open(self, "Open a job", "Jobs (*.toml)"):
                try:
                    self._jobs.append(load_job(path))
                except WallwatchError as error:
                    self.message.setText(str(error))
                else:
                    index = len(self._jobs) - 1
                    self.jobs.insertItem(index, path.name)
        self._show_job(index)

    def _show_job(self, index: int) -> None:
        job = self.job = self._jobs[index]
        self.jobs.setCurrentIndex(index)
        self.rpm.setValue(-1 if job.cut.spindle_rpm is None else job.cut.spindle_rpm)
        self.flutes.setValue(job.tool.flutes or 0)
        self.sensor.setCurrentText(_kind(job))

    def _show_models(self, entries: list[Entry]) -> None:
        wanted = self.model
        self._entries = [entry for entry in entries if entry.info is not None]
        self.models.addItems(
            [entry.name + f" ({entry.standing.lower()})" * bool(entry.warning) for entry in self._entries]
        )
        self.models.setCurrentIndex(next((i for i, entry in enumerate(self._entries) if entry.path == wanted), 0))

    def _choose_model(self, index: int) -> None:
        entry = self._entries[index]
        self.model = None if entry.shipped else entry.path
        self.message.setText(entry.warning)


def _kind(job: Job) -> str:
    return next((job.sensor[column].kind for column in job.vibration_columns), VIBRATION_KINDS[0])
