"""The job that the pages share, kept from one start to the next with any changes not yet saved."""

import json
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from engine.job import Job, job_from_dict, job_to_dict, load_job
from gui.settings import settings


class CurrentJob(QObject):
    changed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.job = self.saved = Job()
        self.path: Path | None = None
        self.seen = False  # The user has chosen or looked at it since the start.

    @property
    def for_recordings(self) -> Job | None:
        """Yesterday's job is right for today's machine, but nothing says that it fits a recording."""
        return self.job if self.seen and self.job != Job() else None

    def restore(self) -> None:
        """Raises `WallwatchError` if the job's file has gone bad."""
        stored = settings()
        path, unsaved = str(stored.value("job/path", "")), str(stored.value("job/unsaved", ""))
        if path and Path(path).is_file():
            self.job = self.saved = load_job(Path(path))
            self.path = Path(path)
        if unsaved:
            self.job = job_from_dict(json.loads(unsaved), source="The job of the last start")
        self.changed.emit(self.job)

    def set_file(self, job: Job, path: Path | None) -> None:
        self.saved, self.path = job, path and path.resolve()
        self.set(job)

    def set(self, job: Job) -> None:
        self.job, self.seen = job, True
        stored = settings()
        stored.setValue("job/path", str(self.path or ""))
        stored.setValue("job/unsaved", json.dumps(job_to_dict(job)) if job != self.saved else "")
        self.changed.emit(job)
