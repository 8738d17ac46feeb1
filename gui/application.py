"""The process around the window: its look, its garbage, its unexpected errors and its end."""

import ctypes
import gc
import importlib
import logging
import signal
import sys
import threading
import time
import traceback
from functools import partial
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QMessageBox

import resources
from engine.graphics import unused_card_notice
from engine.logs import start_log
from gui import dialogs, theme
from gui.background import Background
from gui.main_window import MainWindow
from gui.settings import settings

# A frame takes the interpreter lock hundreds of times, and waits this long for it each time the engine holds it.
SWITCH_INTERVAL_S = 0.0002
COLLECT_MS = 1000
FULL_COLLECTION_EVERY = 60
LARGE_IMPORT = 30  # Modules.
EXIT_PATIENCE_S = 30

log = logging.getLogger(__name__)


class Application:
    def __init__(self) -> None:
        sys.setswitchinterval(SWITCH_INTERVAL_S)
        log_path = start_log()
        if sys.platform == "win32":  # Otherwise the taskbar shows Python's icon.
            ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("Wallwatch")
        self.qt = QApplication.instance() or QApplication(sys.argv[:1])
        QApplication.setApplicationName("Wallwatch")
        QApplication.setDesktopFileName("wallwatch")
        QApplication.setWindowIcon(QIcon(str(resources.ICON)))
        self._collector = Collector()
        system_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        theme.apply(dark=bool(settings().value("window/dark", system_dark, type=bool)))
        self.window = MainWindow()
        self.errors = ErrorReporter(self.window, log_path)
        self.errors.install()
        self.window.show()

    def begin(self, path: Path | None, *, job: Path | None, demo: bool) -> None:
        QTimer.singleShot(0, partial(self._begin, path, job, demo))

    def run(self) -> int:
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, lambda *_: QApplication.exit(0))
        status = self.qt.exec()
        self.finish()
        return status

    def finish(self) -> None:
        """Let a run close its folder, and an export its file."""
        self.window.shut()
        deadline = time.monotonic() + EXIT_PATIENCE_S
        for thread in threading.enumerate():
            if thread.name in ("engine", "background", "survey"):
                thread.join(max(deadline - time.monotonic(), 0))

    def _begin(self, path: Path | None, job: Path | None, demo: bool) -> None:
        window = self.window
        point_out_unused_card(window)
        if job is not None and not window.open_job(job):
            return
        if demo:
            window.start_demo()
        elif path is not None:
            window.open(path, again=job is not None)
        else:
            Background(window).run(partial(importlib.import_module, "torch"))


def point_out_unused_card(window: MainWindow) -> None:
    def show(notice: str) -> None:
        if notice:
            log.info(notice)
            label = theme.label("NVIDIA card not in use", "muted")
            label.setToolTip(theme.plain_tip(notice))
            label.setContentsMargins(8, 0, 8, 0)
            window.statusBar().addPermanentWidget(label)

    looking = Background(window)
    looking.done.connect(show)
    looking.run(unused_card_notice)


class Collector(QObject):
    """Collects garbage on the GUI thread, the only one that may destroy widgets, and in short steps."""

    def __init__(self) -> None:
        super().__init__()
        gc.disable()
        self._rounds = self._modules = 0
        self._timer = QTimer(self, interval=COLLECT_MS)
        self._timer.timeout.connect(self._collect)
        self._timer.start()

    def _collect(self) -> None:
        self._rounds += 1
        if len(sys.modules) > self._modules + LARGE_IMPORT:
            # Libraries live to the end, and one walk through torch's objects would stall the window.
            self._modules = len(sys.modules)
            gc.freeze()
        else:
            gc.collect(1 if self._rounds % FULL_COLLECTION_EVERY else 2)


class ErrorReporter(QObject):
    """Logs an error that nothing caught, on any thread, and says where the log and the run are."""

    _caught = Signal(str, str)

    def __init__(self, window: MainWindow, log_path: Path | None) -> None:
        super().__init__(window)
        self.box: QMessageBox | None = None
        self._window, self._log_path = window, log_path
        self._seen: set[str] = set()
        self._caught.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def install(self) -> None:
        sys.excepthook = self.report
        threading.excepthook = lambda caught: self.report(caught.exc_type, caught.exc_value, caught.exc_traceback)

    def report(self, kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        place = "".join(traceback.format_tb(trace))
        if place not in self._seen:  # An error in drawing comes again with every frame.
            self._seen.add(place)
            log.error("Unexpected error", exc_info=error)
            self._caught.emit(f"{kind.__name__}: {error}", "".join(traceback.format_exception(kind, error, trace)))

    def _show(self, summary: str, details: str) -> None:
        session = self._window.session
        lines = ["Wallwatch met an error that it did not expect.", summary]
        if session is not None and session.folder is not None:
            going = " It is still being recorded." * (session.running and session.live)
            lines.append(f"The run is in {session.folder}.{going}")
        if self._log_path is not None:
            lines.append(f"The log is {self._log_path}. Please include it when you report this.")
        self.box = dialogs.tell(self._window, "Unexpected error", "\n\n".join(lines), details=details)
