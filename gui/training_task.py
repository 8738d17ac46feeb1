"""A training or checking process, seen as Qt signals."""

from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from engine.training.process import Task, TrainingProcess

POLL_MS = 100


class TrainingTask(QObject):
    progressed = Signal(object)  # Progress
    ended = Signal(object)  # Outcome

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._process: TrainingProcess | None = None
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def running(self) -> bool:
        return self._process is not None

    def start(self, task: Task, *arguments: Any, **options: Any) -> None:
        self._process = TrainingProcess(task, *arguments, **options)
        self._timer.start()

    def cancel(self) -> None:
        if self._process:
            self._process.cancel()

    def _poll(self) -> None:
        assert self._process is not None
        for progress in self._process.poll():
            self.progressed.emit(progress)
        if outcome := self._process.outcome:
            self._timer.stop()
            self._process = None
            self.ended.emit(outcome)
