"""Turns a path, or a wish for the demo, into a session, without holding up the window."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from engine.formats import ChooseChannelError, MissingRateError, open_recording
from engine.job import Job
from engine.runs import layout
from engine.runs.run import is_run
from gui.background import Background
from gui.live_session import DemoSession
from gui.replay_session import ReplaySession
from gui.session import Session


def chosen_model() -> tuple[Path | None, str]:
    """The model and the compute device for a new run."""
    from gui.model_panel import saved_choice

    return saved_choice()


class Opener(QObject):
    opened = Signal(object)  # A session that has not been started.
    failed = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.doing = ""
        self._window = window
        self._work = Background(self)
        self._work.done.connect(self._finish)
        self._work.failed.connect(self._fail)
        self._ask: Callable[[], None] = lambda: None

    def demo(self) -> None:
        model, compute = chosen_model()
        self._begin("Starting the demo…", partial(DemoSession, model=model, compute=compute))

    def open(self, path: Path, job: Job | None, *, again: bool = False) -> None:
        """A recording is analysed. A run folder is shown as it was saved, unless it is to be analysed `again`."""
        model, compute = chosen_model()

        def read() -> Session | None:
            folder = path.parent if path.name == layout.HEADER else path
            if is_run(folder) and again and job is not None:
                return ReplaySession.again(folder, job, model=model, compute=compute)
            if is_run(folder):
                return ReplaySession.of_run(folder)
            try:
                recording = open_recording(path, channel=job.sensor[0].channel if job else None)
            except (MissingRateError, ChooseChannelError):
                return None
            if job is None and len(recording.channels) > 1:
                return None
            return ReplaySession.of_recording(recording, job, model=model, compute=compute)

        self._ask = partial(self.import_, path, job)
        self._begin(f"Opening {path.name}…", read)

    def import_(self, path: Path, job: Job | None) -> None:
        """Open a recording through the dialog that previews it and asks for the channel and the rate."""
        from gui.import_dialog import ImportDialog

        dialog = ImportDialog(path, self._window)
        if dialog.exec() and dialog.recording is not None:
            model, compute = chosen_model()
            analyse = partial(ReplaySession.of_recording, dialog.recording, job, channel=dialog.channel)
            self._begin(f"Opening {path.name}…", partial(analyse, model=model, compute=compute))
        dialog.deleteLater()

    def again(self, session: Session, job: Job, model: Path | None) -> None:
        """The new session has the earlier one laid over it."""
        compute = chosen_model()[1]

        def analyse() -> Session:
            if session.folder is not None and is_run(session.folder):
                new = ReplaySession.again(session.folder, job, model=model, compute=compute)
            else:  # It was refused before it began.
                assert isinstance(session, ReplaySession) and session.recording is not None
                new = ReplaySession.of_recording(session.recording, job, model=model, compute=compute)
            new.overlays = [("before", session.timeline)] if session.timeline.end_s else []
            return new

        self._begin("Analysing again…", analyse)

    def cancel(self) -> None:
        self.doing = ""
        self._work.cancel()

    def _begin(self, doing: str, work: Callable[[], Session | None]) -> None:
        self.doing = doing
        self._work.run(work)

    def _finish(self, session: Session | None) -> None:
        self.doing = ""
        if session is None:
            self._ask()
        else:
            self.opened.emit(session)

    def _fail(self, reason: str) -> None:
        self.doing = ""
        self.failed.emit(reason)
