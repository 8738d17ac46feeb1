"""Runs a device's driver in a process of its own.

A driver can block for ever, or abort its process, when its device goes away, and PortAudio looks for devices only
once. A process can be killed and started again. It also has its own interpreter lock, so that loading torch or
drawing the window cannot make the device overrun.
"""

import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable
from typing import Any

from engine.errors import WallwatchError

Send = Callable[[Any], None]
PARENT_CHECK_S = 0.2


class Child:
    """Calls `task(send)` in a new process, which ends with its parent."""

    def __init__(self, task: Callable[[Send], None]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe(duplex=False)
        self._process = context.Process(target=_serve, args=(task, far_end), name="device", daemon=True)
        self._process.start()
        far_end.close()

    def receive(self, timeout_s: float) -> Any:
        """What the task sent next, or None if nothing came in time. Raises `WallwatchError` once it has failed."""
        try:
            message = self._pipe.recv() if self._pipe.poll(timeout_s) else None
        except (EOFError, OSError) as error:
            raise WallwatchError("The input's driver has crashed") from error
        if isinstance(message, WallwatchError):
            raise message
        return message

    def kill(self) -> None:
        self._process.kill()
        self._process.join(1)
        self._pipe.close()


def _serve(task: Callable[[Send], None], pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends the run in good order.
    outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def run() -> None:
        try:
            task(outbox.put)
        except WallwatchError as error:
            outbox.put(error)
        except Exception as error:
            outbox.put(WallwatchError(f"The input's driver has failed: {error!r}"))

    threading.Thread(target=run, daemon=True).start()
    parent = multiprocessing.parent_process()
    try:
        while parent is not None and parent.is_alive():
            try:
                pipe.send(outbox.get(timeout=PARENT_CHECK_S))
            except queue.Empty:
                continue
    finally:
        os._exit(0)  # PortAudio's exit handler would wait for a frozen device.
