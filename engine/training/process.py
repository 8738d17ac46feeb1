"""Training or checking in a process of its own at low priority, so that it never disturbs a live run."""

import atexit
import logging
import multiprocessing
import os
import signal
import traceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Literal

from engine.cores import lower_priority, usable_cores
from engine.errors import Cancelled, WallwatchError
from engine.training.progress import Progress

log = logging.getLogger(__name__)

Task = Literal["train", "validate"]


@dataclass(frozen=True)
class Outcome:
    """How the process ended. With neither a result nor an error, it was cancelled."""

    result: Any = None
    error: str = ""
    details: str = ""


class TrainingProcess:
    """Runs one function of `engine.training.pipeline`. No method blocks. The process stops if its parent dies."""

    def __init__(self, task: Task, *arguments: Any, **options: Any) -> None:
        context = multiprocessing.get_context("spawn")
        self._messages, sender = context.Pipe(duplex=False)
        lifeline, self._lifeline = context.Pipe(duplex=False)
        self._process = context.Process(target=_work, args=(task, arguments, options, sender, lifeline), name=task)
        self._process.start()
        # At exit, multiprocessing waits for its children. This runs before that, and tells this one to stop.
        atexit.register(self._lifeline.close)
        sender.close()
        lifeline.close()
        self._received: Outcome | None = None
        self.outcome: Outcome | None = None
        """Set by `poll`, once the process has gone."""

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def cancel(self) -> None:
        """Asks it to save what it has and stop."""
        self._lifeline.close()

    def poll(self) -> list[Progress]:
        """The progress since the last call."""
        ended = not self._process.is_alive()
        news = []
        with suppress(EOFError, OSError):
            while self._messages.poll():
                message = self._messages.recv()
                if isinstance(message, Outcome):
                    self._received = message
                else:
                    news.append(message)
        if ended and self.outcome is None:
            crash = f"The process ended unexpectedly, with code {self._process.exitcode}. Its last checkpoint is kept."
            self.outcome = self._received or Outcome(error=crash)
            if self.outcome.details:
                log.error("The %s process failed:\n%s", self._process.name, self.outcome.details)
        return news


def _work(task: Task, arguments: tuple, options: dict[str, Any], messages: Connection, lifeline: Connection) -> None:
    lower_priority()
    # Torch reads this when it is imported. Its waiting threads would otherwise spin on the cores that they wait for.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def send(message: Progress | Outcome) -> None:
        with suppress(OSError):  # The parent has gone, which `cancelled` will see.
            messages.send(message)

    def cancelled() -> bool:
        try:
            return lifeline.poll()  # A pipe that was closed at its other end counts as readable.
        except OSError:  # On Windows it raises instead.
            return True

    try:
        from engine.training import pipeline

        options.setdefault("cores", usable_cores())
        send(Outcome(getattr(pipeline, task)(*arguments, **options, report=send, cancelled=cancelled)))
    except Cancelled:
        send(Outcome())
    except WallwatchError as error:
        send(Outcome(error=str(error)))
    except Exception as error:
        send(Outcome(error=f"Unexpected error: {error!r}", details=traceback.format_exc()))
