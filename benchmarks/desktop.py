"""For scripts that drive the real window."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEventLoop, QSettings, QTimer

PATIENCE_S = 300


def private_desktop(folder: Path) -> None:
    """Keep settings, runs, models and the log apart from the user's, in child processes too."""
    for name in ("XDG_CONFIG_HOME", "XDG_DOCUMENTS_DIR", "XDG_STATE_HOME", "XDG_DATA_HOME"):
        os.environ[name] = str(folder)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(folder))


def until(condition: Callable[[], object]) -> None:
    loop, timer, end = QEventLoop(), QTimer(interval=2), time.perf_counter() + PATIENCE_S
    timer.timeout.connect(lambda: (condition() or time.perf_counter() > end) and loop.quit())
    timer.start()
    loop.exec()
    if time.perf_counter() > end:
        raise TimeoutError(f"The window has not got there in {PATIENCE_S} s")


def pause(seconds: float) -> None:
    end = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > end)
