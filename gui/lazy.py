"""A place for a panel that is imported and built only when it is first looked at, so that the window opens quickly."""

from collections.abc import Callable
from typing import Any

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFrame, QScrollArea

from engine.estimation.update import Update
from engine.job import Job


class Lazy(QScrollArea):
    """It scrolls on a screen too small for its panel. Panels may have `set_job` and `show_update`."""

    def __init__(self, build: Callable[[], Any]) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self._build = build
        self._job: Job | None = None
        self._update: Update | None = None

    @property
    def built(self) -> bool:
        return self.widget() is not None

    @property
    def panel(self) -> Any:
        if not self.built:
            self.setWidget(self._build())
            self._pass_job()
        return self.widget()

    def set_job(self, job: Job) -> None:
        self._job, self._update = job, None
        self._pass_job()

    def show_update(self, update: Update) -> None:
        self._update = update
        if self.isVisible() and hasattr(self.panel, "show_update"):
            self.panel.show_update(update)

    def showEvent(self, event: QShowEvent) -> None:
        self.panel.show()
        if self._update is not None:
            self.show_update(self._update)

    def close_panel(self) -> None:
        if self.built:
            self.panel.close()

    def _pass_job(self) -> None:
        if self.built and self._job is not None and hasattr(self.panel, "set_job"):
            self.panel.set_job(self._job)
