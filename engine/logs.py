"""The log file, which the window, the command and their child processes share."""

import logging
import platform
import sys
from logging.handlers import RotatingFileHandler
from pathlib import Path

from platformdirs import user_log_path

from engine import __version__

MOST_BYTES = 1_000_000
OLDER_FILES = 3
FORMAT = "%(asctime)s %(process)d %(levelname)s %(name)s: %(message)s"


class SharedFileHandler(RotatingFileHandler):
    """Opens the file for each record, so that any process can rotate it. Windows renames no open file."""

    def __init__(self, path: Path) -> None:
        super().__init__(
            path, maxBytes=MOST_BYTES, backupCount=OLDER_FILES, encoding="utf-8", delay=True, errors="backslashreplace"
        )
        self.setFormatter(logging.Formatter(FORMAT))

    def emit(self, record: logging.LogRecord) -> None:
        super().emit(record)
        self.close()  # A handler that appends opens its file again by itself.

    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by whatever loses data to it, and not once for each line of the log."""


def log_path() -> Path:
    return user_log_path("wallwatch", appauthor=False) / "wallwatch.log"


def start_log() -> Path | None:
    """Sends this process's records to the log. None if it cannot be written, which stops nothing."""
    path = log_path()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
    except OSError:
        return None
    root = logging.getLogger()
    root.handlers = [handler for handler in root.handlers if not isinstance(handler, SharedFileHandler)]
    root.addHandler(SharedFileHandler(path))
    for package in ("engine", "gui"):
        logging.getLogger(package).setLevel(logging.INFO)
    system = f"Python {platform.python_version()} on {sys.platform}"
    logging.getLogger(__name__).info("Wallwatch %s, %s: %r", __version__, system, sys.argv)
    return path
