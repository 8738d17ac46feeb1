"""The job editor: the job's fields beside a drawing of the wall, the path and the sensors."""

from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QHBoxLayout,
    QLineEdit,
    QMessageBox,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from engine.errors import WallwatchError
from engine.job import Job, job_from_dict, job_to_dict, load_job, save_job
from gui import theme
from gui.job_fields import Field, Table
from gui.job_tabs import JobTabs
from gui.settings import settings
from gui.wall_drawing import Scene, WallDrawing
from gui.wall_view import WallView

SETTLE_MS = 400  # Half-typed numbers are not worth checking.
MOST_STROKES = 400
JOB_FILES = "Jobs (*.toml)"
LENGTH = Field("", "", "mm")


class JobEditor(QWidget):
    """`job_changed` carries each valid job that the user makes or opens, and `path_changed` its file or None."""

    job_changed = Signal(object)
    path_changed = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.job = self._saved = Job()
        self.path: Path | None = None
        self._valid = True
        self._settle = QTimer(self, singleShot=True, interval=SETTLE_MS)
        self._settle.timeout.connect(self.check)

        self.name = QLineEdit(placeholderText="Part or job name")
        self.name.textEdited.connect(self._rename)
        self.units = QComboBox()
        self.units.addItems(["Millimetres", "Inches"])
        self.units.setCurrentIndex(settings().value("job/units") == "in")
        self.units.currentIndexChanged.connect(self._switch_units)
        self._file = theme.label(role="muted")
        bar = QHBoxLayout()
        bar.addWidget(self.name, 2)
        bar.addWidget(self.units)
        bar.addWidget(self._file, 3)
        for button, action in (
            (QPushButton("New"), self.new),
            (QPushButton("Open…"), self._choose),
            (QPushButton("Save as…"), self._save_as),
            (theme.primary_button("Save"), self.save),
        ):
            button.clicked.connect(lambda _, action=action: action())
            bar.addWidget(button)

        self.tabs = JobTabs()
        self.tabs.edited.connect(self._settle.start)
        self.problem = theme.label(role="error", wrap=True)
        self.drawing = WallDrawing(movable=True)
        self.drawing.sensor_moved.connect(self._move_sensor)
        self.shapes = WallView(count=4)
        body = QGridLayout()
        body.addWidget(self.tabs, 0, 0, 2, 1)
        body.addWidget(self.drawing, 0, 1)
        body.addWidget(self.shapes, 1, 1)
        for index, (width, height) in enumerate(((5, 4), (3, 5))):
            body.setColumnStretch(index, width)
            body.setRowStretch(index, height)
        layout = QVBoxLayout(self)
        layout.addLayout(bar)
        layout.addLayout(body, 1)
        layout.addWidget(self.problem)
        self._load(self.job)

    @property
    def modified(self) -> bool:
        """There is something that the job's file does not hold."""
        return self.job != self._saved or not self._valid or self._settle.isActive()

    def set_job(self, job: Job) -> None:
        """Show a change made elsewhere, such as by a tap test. It is still the same file's job."""
        if job != self.job:
            self._load(job)

    def set_file(self, job: Job, path: Path | None) -> None:
        """Show another job, and the file it came from."""
        self.path, self._saved = path, job
        self._load(job)

    def open(self, path: Path) -> None:
        try:
            job = load_job(path)
        except WallwatchError as error:
            self._complain(str(error))
        else:
            self._begin(job, path)

    def new(self) -> None:
        if self.may_discard():
            self._begin(Job(), None)

    def save(self, path: Path | None = None) -> bool:
        path = path or self.path
        if not self.check():
            return False
        if path is None:
            return self._save_as()
        try:
            save_job(self.job, path)
        except WallwatchError as error:
            self._complain(str(error))
            return False
        self.path, self._saved = path, self.job
        self._remember(path)
        self._draw()
        return True

    def may_discard(self) -> bool:
        """Ask, if there are changes to lose."""
        if not self.modified:
            return True
        button = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self, "Job", "Save the changes to this job?", button.Save | button.Discard | button.Cancel
        )
        return answer == button.Discard or (answer == button.Save and self.save())

    def check(self) -> bool:
        """Make the fields the job, or say what is wrong with them and keep the last good one."""
        self._settle.stop()
        table = dict(self._table)
        if not {"length_mm", "height_mm", "thickness_mm"} & table["wall"].keys():
            del table["wall"]
        try:
            job = job_from_dict(table, source="Not applied")
        except WallwatchError as error:
            self._valid = False
            self._complain(str(error))
            self.tabs.point_out(str(error))
            return False
        self._valid = True
        self._complain("")
        self.tabs.point_out("")
        if job != self.job:
            self.job = job
            self._draw()
            self.job_changed.emit(job)
        return True

    def _begin(self, job: Job, path: Path | None) -> None:
        self.set_file(job, path)
        self._remember(path)
        self.job_changed.emit(job)

    def _remember(self, path: Path | None) -> None:
        if path is not None:
            settings().setValue("job/folder", str(path.parent))
        self.path_changed.emit(path)

    def _choose(self) -> None:
        if self.may_discard():
            name, _ = QFileDialog.getOpenFileName(
                self, "Open a job", str(settings().value("job/folder", "")), JOB_FILES
            )
            if name:
                self.open(Path(name))

    def _save_as(self) -> bool:
        dialog = QFileDialog(self, "Save the job", str(self.path or settings().value("job/folder", "")), JOB_FILES)
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix("toml")
        return self.check() and bool(dialog.exec()) and self.save(Path(dialog.selectedFiles()[0]))

    def _complain(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))

    def _rename(self, name: str) -> None:
        self._table["name"] = name
        self._settle.start()

    def _switch_units(self) -> None:
        settings().setValue("job/units", "in" if self.units.currentIndex() else "mm")
        self._build()
        self._draw()

    def _move_sensor(self, index: int, u: float, v: float) -> None:
        if self._valid and not self._settle.isActive():  # Else the drawing's sensors may not be the table's.
            self._table["sensor"][index]["position"] = [u, v]
            self.tabs.sensors.refresh()
            self.check()

    def _load(self, job: Job) -> None:
        self._settle.stop()
        self.job, self._valid = job, True
        self._table: Table = {"wall": {"material": "Al 7075"}} | job_to_dict(job)
        self.name.setText(job.name)
        self._complain("")
        self._build()
        self._draw()

    def _build(self) -> None:
        self.tabs.show_table(self._table, inches=bool(self.units.currentIndex()))
        self.tabs.point_out("" if self._valid else self.problem.text())

    def _draw(self) -> None:
        name = self.path.name if self.path else "Not saved"
        self._file.setText(name + " (changed)" * (self.path is not None and self.job != self._saved))
        self.drawing.show_scene(_scene(self.job, bool(self.units.currentIndex())))
        self.shapes.set_job(self.job)


def _scene(job: Job, inches: bool) -> Scene:
    from engine.physics.toolpath import ToolPath

    wall, path = job.wall, ToolPath.of(job)
    if wall is None:
        return Scene(job, "The speed and the flutes are enough to start.\nThe wall's size makes the estimates better.")
    sizes = (LENGTH.text(round(mm, 3), inches) for mm in (wall.length_mm, wall.height_mm, wall.thickness_mm))
    title = " × ".join(sizes) + (f" to {LENGTH.text(wall.top_thickness_mm, inches)}" if wall.top_thickness_mm else "")
    title += " in" if inches else " mm"
    if path is None:
        return Scene(job, title)
    strokes = tuple((path.position(i, 0), path.position(i, 1)) for i in range(min(path.passes, MOST_STROKES)))
    removed = ((0.0, 1.0, path.band(path.passes - 1)[0], 1.0),)
    title += f", {path.passes} pass" + "es" * (path.passes > 1)
    return Scene(job, title, removed=removed, strokes=strokes, tool=path.position(0, 0))
