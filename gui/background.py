"""Work done off the GUI thread, with the result handed back on it."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from engine.errors import WallwatchError


class Background(QObject):
    """Runs one function at a time in a thread. Only the newest request counts.

    A request made while another runs waits its turn and replaces any that was already waiting. `done` carries
    the result and `failed` the message of a `WallwatchError` or `OSError`; any other exception is a bug and goes to
    `sys.excepthook`. Nothing is delivered after `cancel` or once the parent is gone. The function must not touch
    widgets.
    """

    done = Signal(object)
    failed = Signal(str)
    _ended = Signal(int, object, object)

    def __init__(self, parent: QObject, *, deliver_stale: bool = False) -> None:
        """`deliver_stale` also delivers overtaken results, for a view that is asked faster than it can compute."""
        super().__init__(parent)
        self._deliver_stale = deliver_stale
        self._wanted = 0  # Results of requests numbered below this are dropped.
        self._started = 0
        self._waiting: Callable[[], Any] | None = None
        self.busy = False
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(self, function: Callable[[], Any]) -> None:
        if not self._deliver_stale:
            self.cancel()
        self._waiting = function
        self._start_waiting()

    def cancel(self) -> None:
        self._waiting = None
        self._wanted = self._started + 1

    def _start_waiting(self) -> None:
        if self.busy or self._waiting is None:
            return
        self.busy = True
        self._started += 1
        function, self._waiting = self._waiting, None
        threading.Thread(target=self._work, args=(self._started, function), name="background", daemon=True).start()

    def _work(self, number: int, function: Callable[[], Any]) -> None:
        result = error = None
        try:
            result = function()
        except Exception as caught:
            error = caught
        with suppress(RuntimeError):  # Qt has deleted this object with its parent.
            self._ended.emit(number, result, error)

    def _deliver(self, number: int, result: object, error: Exception | None) -> None:
        self.busy = False
        self._start_waiting()
        if number < self._wanted:
            return
        if error is None:
            self.done.emit(result)
        elif isinstance(error, WallwatchError | OSError):
            self.failed.emit(str(error))
        else:
            self.failed.emit(f"Unexpected error: {error}")
            sys.excepthook(type(error), error, error.__traceback__)
