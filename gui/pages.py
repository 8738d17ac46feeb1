"""The pages that are built on first use, and how they pass the job and the model to each other."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.job import Job
from gui.current_job import CurrentJob
from gui.lazy import Lazy


class Pages(QObject):
    wanted = Signal(object)  # A page to show.
    start_requested = Signal(object)  # The `Plan` of a live run.
    model_chosen = Signal(object, str)

    def __init__(self, parent: QObject, job: CurrentJob) -> None:
        super().__init__(parent)
        self._job = job
        builders: tuple[Callable[[], QWidget], ...] = (
            self._editor,
            self._setup,
            self._tap,
            self._training,
            self._models,
        )
        self.editor, self.setup, self.tap, self.training, self.models = self.all = tuple(map(Lazy, builders))
        job.changed.connect(self._share)
        self._share(job.job)

    def open_job(self, job: Job, path: Path) -> bool:
        """False if the user would rather keep the job that has changes."""
        if self.editor.built or self._job.job != self._job.saved:
            if not self.editor.panel.may_discard():
                return False
            self.editor.panel.set_file(job, path)
        self._job.set_file(job, path)
        return True

    def use_model(self, path: Path) -> None:
        self.models.panel.use(path)
        self.wanted.emit(self.models)

    def _share(self, job: Job) -> None:
        for page in self.all:
            page.set_job(job)

    def _editor(self) -> QWidget:
        from gui.job_editor import JobEditor

        editor = JobEditor()
        editor.set_file(self._job.saved, self._job.path)
        editor.job_changed.connect(self._job.set)
        editor.path_changed.connect(self._take_file)
        return editor

    def _take_file(self, path: Path | None) -> None:
        self._job.set_file(self.editor.panel.job, path)

    def _setup(self) -> QWidget:
        from gui.setup_page import SetupPage

        page = SetupPage()
        page.job_changed.connect(self._job.set)
        page.edit_requested.connect(self._edit)
        page.start_requested.connect(self.start_requested)
        return page

    def _edit(self) -> None:
        self.wanted.emit(self.editor)

    def _tap(self) -> QWidget:
        from gui.tap_panel import TapPanel

        panel = TapPanel()
        panel.job_changed.connect(self._job.set)
        return panel

    def _training(self) -> QWidget:
        from gui.training_panel import TrainingPanel

        panel = TrainingPanel()
        panel.use_requested.connect(self.use_model)
        return panel

    def _models(self) -> QWidget:
        from gui.model_panel import ModelPanel

        panel = ModelPanel()
        panel.chosen.connect(self.model_chosen)
        return panel
