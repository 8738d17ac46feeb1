"""What the commands do to the run on the screen, and when each can be used."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QInputDialog, QWidget

from engine.events import EventKind
from engine.runs.folder import default_runs_folder
from engine.runs.run import open_run
from engine.worker import Alarm
from gui import dialogs
from gui.background import Background
from gui.commands import Commands
from gui.desk.desk import Desk
from gui.live_session import LiveSession
from gui.replay_session import ReplaySession
from gui.settings import settings
from gui.speaker import ALARM_RATE_HZ, Speaker, alarm_sound
from gui.timeline import Timeline

MOST_PASSES = 9999


class Controls(QObject):
    said = Signal(str)
    failed = Signal(str)

    def __init__(self, window: QWidget, commands: Commands, desk: Desk) -> None:
        super().__init__(window)
        self._window, self._commands, self._desk = window, commands, desk
        self.speaker = Speaker(self)
        self.speaker.failed.connect(self._go_mute)
        self._sounding = False
        self._notes, self._overlays = Background(self, deliver_stale=True), Background(self)
        self._overlays.done.connect(self._add_overlay)
        for work in (self._notes, self._overlays):
            work.failed.connect(self.failed)
        c = commands
        c.sound.setChecked(bool(settings().value("alarm/sound", False, type=bool)))
        c.sound.toggled.connect(lambda on: settings().setValue("alarm/sound", on))
        for action, do in {
            c.acknowledge: self._acknowledge,
            c.note: self._note,
            c.next_part: self._next_part,
            c.set_pass: self._set_pass,
            c.suspend: self._suspend,
            c.stop: self._stop,
            c.show_folder: self._show_folder,
            c.overlay: self._choose_overlay,
            c.clear_overlays: partial(desk.set_overlays, []),
            c.play: desk.transport.toggle,
            c.listen: desk.transport.listen.click,
            c.back: partial(desk.step, -0.1),
            c.forward: partial(desk.step, 0.1),
            c.far_back: partial(desk.step, -5),
            c.far_forward: partial(desk.step, 5),
            c.to_start: partial(desk.seek, 0),
            c.to_newest: desk.transport.to_newest,
            c.zoom_in: partial(desk.zoom, 0.5),
            c.zoom_out: partial(desk.zoom, 2),
            c.fit: desk.fit,
        }.items():
            action.triggered.connect(lambda _=False, do=do: do())

    @property
    def live(self) -> LiveSession | None:
        """The session, if it is live and still running."""
        session = self._desk.session
        return session if isinstance(session, LiveSession) and session.running else None

    @property
    def alarm(self) -> Alarm | None:
        session = self._desk.session
        return session.alarm if isinstance(session, LiveSession) else None

    def refresh(self, *, on_run_page: bool) -> None:
        c, session, live = self._commands, self._desk.session, self.live
        saved = session is not None and session.folder is not None and session.timeline.end_s > 0
        ended = session is not None and saved and not session.running
        for action in (c.next_part, c.set_pass, c.suspend):
            action.setEnabled(live is not None)
        c.suspend.setChecked(live is not None and live.suspended)
        for action in c.on_plots:
            action.setEnabled(on_run_page and session is not None)
        c.acknowledge.setEnabled(self.alarm is not None)
        c.note.setEnabled(on_run_page and (live is not None or (ended and not self._notes.busy)))
        c.stop.setEnabled(session is not None and session.running)
        c.show_folder.setEnabled(saved)
        c.export.setEnabled(ended or (saved and live is not None))
        c.overlay.setEnabled(session is not None)
        c.clear_overlays.setEnabled(session is not None and bool(session.overlays))
        c.replay.setEnabled(ended and isinstance(session, LiveSession))
        recorded = isinstance(session, ReplaySession) and session.recording is not None
        c.again.setEnabled(recorded or (session is not None and ended and session.live and not session.simulated))
        sounding = self.alarm is not None and c.sound.isChecked()
        if sounding != self._sounding:
            self._sounding = sounding
            if sounding:
                self.speaker.play(alarm_sound(), ALARM_RATE_HZ)
            else:
                self.speaker.stop()

    def overlay(self, folder: Path) -> None:
        self._overlays.run(lambda: (folder.name, Timeline.of(open_run(folder))))

    def may_end_watch(self, action: str) -> bool:
        """Ask before a real machine goes unwatched."""
        live = self.live
        question = "The machine is being watched. Stop watching it? What has been recorded is kept."
        return live is None or live.simulated or dialogs.confirm(self._window, question, action)

    def _acknowledge(self) -> None:
        if isinstance(self._desk.session, LiveSession):
            self._desk.session.acknowledge()

    def _note(self) -> None:
        session, time_s = self._desk.session, self._desk.cursor_.time_s
        text, accepted = QInputDialog.getText(self._window, "Note", "Note for this moment of the run:")
        if not (accepted and text.strip()) or session is None:
            return
        if self.live is not None:
            self.live.post(EventKind.NOTE, text.strip())
        else:
            self._notes.run(partial(session.add_note, time_s, text.strip()))

    def _next_part(self) -> None:
        if self.live is not None:
            self.live.post(EventKind.NEXT_PART)
            self.said.emit("The next cut begins a new part.")

    def _set_pass(self) -> None:
        if (live := self.live) is None:
            return
        now = live.latest
        guess = now.pass_number + (not now.in_cut) if now else 1
        question = "The pass being cut, or in air the next one:"
        most = live.job.cut.passes or MOST_PASSES
        number, accepted = QInputDialog.getInt(self._window, "Correct the pass", question, guess, 1, most)
        if accepted:
            live.post(EventKind.SET_PASS, number=number)

    def _suspend(self) -> None:
        if self.live is not None:
            self.live.suspend(not self.live.suspended)

    def _stop(self) -> None:
        if self._desk.session is not None and self.may_end_watch("Stop"):
            self._desk.session.stop()

    def _show_folder(self) -> None:
        if self._desk.session is not None:
            QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._desk.session.folder)))

    def _choose_overlay(self) -> None:
        if folder := dialogs.run_to_open(self._window, "A run of the same part", default_runs_folder()):
            self.overlay(folder)

    def _add_overlay(self, overlay: tuple[str, Timeline]) -> None:
        if self._desk.session is not None:
            self._desk.set_overlays([*self._desk.session.overlays, overlay])

    def _go_mute(self, reason: str) -> None:
        self.said.emit(f"The alarm is silent. {reason}")
