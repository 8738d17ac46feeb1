"""The window: its pages, and the frame that carries the run on to them."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QShortcut
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QStackedWidget, QToolBar, QVBoxLayout, QWidget

from engine import __version__
from engine.errors import WallwatchError
from engine.formats import SUFFIXES
from engine.job import load_job
from engine.runs.folder import default_runs_folder
from engine.worker import Plan
from gui import dialogs, theme
from gui.banners import AlarmBar, NoticeBar, StateChip
from gui.commands import Commands
from gui.controls import Controls
from gui.current_job import CurrentJob
from gui.desk.desk import Desk
from gui.exports import Exports
from gui.glance import glance_at, notices_of
from gui.live_session import LiveSession
from gui.opener import Opener, chosen_model
from gui.operator_view import OperatorView
from gui.pages import Pages
from gui.recent import recent_folders, remember_run
from gui.session import Session
from gui.settings import settings
from gui.start_page import StartPage
from gui.status_bar import StatusBar

FRAME_MS = 16
FIRST_SIZE = (1360, 720)
RECORDINGS = f"Recordings ({' '.join(f'*{suffix}' for suffix in SUFFIXES)})"
ABOUT = (
    f"Wallwatch {__version__}\n\nFollows the frequency and damping of a thin wall while it is milled. "
    "Its advice is never sent to the machine."
)


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Wallwatch")
        self.setAcceptDrops(True)
        c = self.commands = Commands(self)
        self.job = CurrentJob(self)
        self.pages = Pages(self, self.job)
        self.desk = Desk(replay=c.replay, enlarge=c.enlarge)
        self.operator = OperatorView([c.note, c.next_part, c.set_pass, c.suspend, c.full_screen, c.stop])
        self.controls, self.opener = Controls(self, c, self.desk), Opener(self)
        self.exports = Exports(self, c.export, self.desk)
        self.alarm_bar, self.notice_bar, self.chip = AlarmBar(c.acknowledge), NoticeBar(), StateChip()
        self.status_bar, self.stack = StatusBar(), QStackedWidget()
        self._lay_out()
        self._connect()
        self._restore()
        self.timer = QTimer(self, interval=FRAME_MS, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(self.frame)
        self.timer.start()
        self.show_page(self.start_page)

    @property
    def session(self) -> Session | None:
        return self.desk.session

    def open(self, path: Path, *, again: bool = False) -> None:
        """A recording, a run folder, a job or a model, as given on the command line or dropped on the window."""
        if path.suffix.lower() == ".toml":
            if self.open_job(path):
                self.show_page(self.pages.editor)
        elif path.suffix.lower() == ".safetensors":
            self.show_page(self.pages.models)
            self.pages.models.panel.import_file(path)
        elif self.controls.may_end_watch("Stop and open"):
            self.opener.open(path, self.job.for_recordings, again=again)

    def open_job(self, path: Path) -> bool:
        try:
            return self.pages.open_job(load_job(path), path)
        except WallwatchError as error:
            self.complain(str(error))
            return False

    def start_demo(self) -> None:
        if self.controls.may_end_watch("Stop and start the demo"):
            self.opener.demo()

    def start_live(self, plan: Plan) -> None:
        model, compute = chosen_model()
        self.opener.cancel()
        self.show_session(LiveSession(replace(plan, model=model, compute=compute)))
        self.show_page(self.operator)

    def show_session(self, session: Session) -> None:
        if self.session is not None:
            self.session.close()
        self.desk.show_session(session)
        self.notice_bar.reset()
        self.setWindowTitle(f"{session.title} – Wallwatch")
        if session.folder is not None:
            remember_run(session.folder)
        session.start()
        self.show_page(self.desk)

    def show_page(self, page: QWidget) -> None:
        self.stack.setCurrentWidget(page)
        self.page_actions[page].setChecked(True)
        self.job.seen |= page is self.pages.editor
        if page is self.pages.tap and self.session is not None and self.session.latest is not None:
            self.pages.tap.show_update(self.session.latest)
        self.frame()

    def complain(self, text: str) -> None:
        dialogs.tell(self, "Wallwatch", text)

    def frame(self) -> None:
        session, page = self.session, self.stack.currentWidget()
        if session is not None:
            session.pump()
        self.desk.tick()
        glance, live = glance_at(session, self.desk.moment), self.controls.live
        on_run_page = page in (self.desk, self.operator)
        if page is self.desk:
            self.desk.show_glance(glance)
        elif page is self.operator:
            self.operator.show_glance(glance, session)
        elif page is self.pages.models and session is not None and self.pages.models.built:
            self.pages.models.panel.show_status(session.status)
        self.chip.show_glance(glance if live and not on_run_page else None)
        self.alarm_bar.show_alarm(self.controls.alarm)
        self.notice_bar.show_notices(notices_of(session, glance.update) if on_run_page or live else [])
        self.status_bar.show_session(session, self.opener.doing)
        self.controls.refresh(on_run_page=on_run_page)
        for action in self._live_actions:
            action.setVisible(page is self.desk and live is not None)
        for each in (self.pages.setup, self.pages.tap):  # They would open the input a second time.
            self.page_actions[each].setEnabled(live is None or live.simulated)
        for view in (self.desk, self.operator):
            self.page_actions[view].setEnabled(session is not None)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        # Later, so that a question does not hold up the program that the files were dragged from.
        QTimer.singleShot(0, self, partial(self._open_together, paths))

    def closeEvent(self, event: QCloseEvent) -> None:
        question = "A run is in progress. Stop it and close? What has been recorded is kept."
        if self.session is not None and self.session.running and not dialogs.confirm(self, question, "Stop and close"):
            event.ignore()
        else:
            self.shut()

    def shut(self) -> None:
        """End the run, let go of devices and remember the layout."""
        if not self.timer.isActive():
            return
        if self.pages.editor.built:
            self.pages.editor.panel.check()  # What was typed last is then remembered with the job.
        self.timer.stop()
        self.opener.cancel()
        self.controls.speaker.stop()
        if self.session is not None:
            self.session.close()
        self.desk.shut()
        for page in self.pages.all:
            page.close_panel()
        settings().setValue("window/geometry", self.saveGeometry())

    def _open_together(self, paths: list[Path]) -> None:
        jobs = [path for path in paths if path.suffix.lower() == ".toml"]
        others = [path for path in paths if path not in jobs]
        if len(jobs) > 1 or len(others) > 1:
            self.complain("Drop one recording at a time, with or without its job. `wallwatch analyze` takes many.")
        elif paths and (not (jobs and others) or self.open_job(jobs[0])):
            self.open((others or jobs)[0])

    def _choose_recording(self, *, preview: bool) -> None:
        path = dialogs.file_to_open(self, "Open a recording", RECORDINGS)
        if path and not preview:
            self.open(path)
        elif path and self.controls.may_end_watch("Stop and open"):
            self.opener.import_(path, self.job.for_recordings)

    def _open_chosen(self, path: Path | None) -> None:
        if path is not None:
            self.open(path)

    def _analyse_again(self) -> None:
        from gui.analyse_dialog import AnalyseDialog

        if (session := self.session) is None:
            return
        jobs = {"This run's": session.job, "The one on the Job page": self.job.job}
        dialog = AnalyseDialog(self, jobs, chosen_model()[0])
        if dialog.exec():
            self.opener.again(session, dialog.job, dialog.model)
        dialog.deleteLater()

    def _list_recent(self) -> None:
        menu = self.commands.recent
        menu.clear()
        for folder in recent_folders():
            menu.addAction(folder.name.replace("&", "&&"), partial(self.open, folder))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _use_model(self, path: Path | None, compute: str) -> None:
        if self.controls.live is not None:
            self.controls.live.use_model(path, compute)

    def _set_dark(self, dark: bool) -> None:
        settings().setValue("window/dark", dark)
        theme.apply(dark=dark)

    def _set_full_screen(self, on: bool) -> None:
        state, flag = self.windowState(), Qt.WindowState.WindowFullScreen
        self.setWindowState(state | flag if on else state & ~flag)
        self.menuBar().setVisible(not on)

    def _lay_out(self) -> None:
        c, pages = self.commands, self.pages
        titles = ("Start", "Job", "Tap test", "Live set-up", "Operator", "Plots", "Training", "Models")
        actions = [c.page(title, number) for number, title in enumerate(titles, 1)]
        self.start_page = StartPage(demo=c.demo, recording=c.open_recording, live=actions[3])
        order = (
            self.start_page,
            pages.editor,
            pages.tap,
            pages.setup,
            self.operator,
            self.desk,
            pages.training,
            pages.models,
        )
        self.page_actions: dict[QWidget, QAction] = dict(zip(order, actions, strict=True))
        bar, group = QToolBar("Pages", movable=False), QActionGroup(self)
        bar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        for page, action in self.page_actions.items():
            self.stack.addWidget(page)
            action.triggered.connect(lambda _=False, page=page: self.show_page(page))
            bar.addAction(group.addAction(action))
            bar.widgetForAction(action).setProperty("role", "page")
        self.chip.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar.addWidget(self.chip)
        self._live_actions = [
            bar.addWidget(theme.tool_button(action)) for action in (c.note, c.next_part, c.set_pass, c.suspend, c.stop)
        ]
        self.addToolBar(bar)
        centre = QWidget()
        layout = QVBoxLayout(centre)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.alarm_bar)
        layout.addWidget(self.stack, 1)
        layout.addWidget(self.notice_bar)
        self.setCentralWidget(centre)
        self.setStatusBar(self.status_bar)

    def _connect(self) -> None:
        c = self.commands
        for action, do in {
            c.open_recording: partial(self._choose_recording, preview=False),
            c.import_recording: partial(self._choose_recording, preview=True),
            c.open_run: lambda: self._open_chosen(dialogs.run_to_open(self, "Open a run", default_runs_folder())),
            c.open_job: lambda: self._open_chosen(dialogs.file_to_open(self, "Open a job", "Jobs (*.toml)")),
            c.replay: lambda: self._open_chosen(self.session.folder if self.session else None),
            c.demo: self.start_demo,
            c.again: self._analyse_again,
            c.quit: self.close,
            c.shortcuts: lambda: dialogs.tell(self, "Keyboard shortcuts", c.shortcut_list(), grave=False),
            c.about: lambda: dialogs.tell(self, "About Wallwatch", ABOUT, grave=False),
        }.items():
            action.triggered.connect(lambda _=False, do=do: do())
        c.recent.aboutToShow.connect(self._list_recent)
        c.dark.setChecked(theme.colours() is theme.DARK)
        c.dark.toggled.connect(self._set_dark)
        c.full_screen.toggled.connect(self._set_full_screen)
        QShortcut(Qt.Key.Key_Escape, self).activated.connect(partial(c.full_screen.setChecked, False))
        self.start_page.run_chosen.connect(self.open)
        self.pages.wanted.connect(self.show_page)
        self.pages.start_requested.connect(self.start_live)
        self.pages.model_chosen.connect(self._use_model)
        self.exports.desk_wanted.connect(partial(self.show_page, self.desk))
        self.opener.opened.connect(self.show_session)
        for source in (self.opener, self.controls, self.exports):
            source.failed.connect(self.complain)
        for speaker in (self.desk, self.controls, self.exports):
            speaker.said.connect(self.status_bar.say)

    def _restore(self) -> None:
        self.resize(*FIRST_SIZE)
        if geometry := settings().value("window/geometry"):
            self.restoreGeometry(geometry)
        self.commands.full_screen.setChecked(self.isFullScreen())
        try:
            self.job.restore()
        except WallwatchError as error:
            self.complain(f"The last job could not be opened again. {error}")
