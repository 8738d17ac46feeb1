"""The threads of one run."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from engine.errors import WallwatchError
from engine.estimation.update import Update
from engine.events import Event, EventKind
from engine.runs.folder import check_folder
from engine.runs.run import ModelUse, TimedAdvice
from engine.sources.source import SourceInfo
from engine.worker.advising import Advising
from engine.worker.alarm import AlarmLatch
from engine.worker.analysis import Analysis, load_posterior
from engine.worker.intake import Intake, Switch
from engine.worker.plan import Plan
from engine.worker.status import Phase, WorkerStatus
from engine.worker.stopped import fault_updates
from engine.worker.storage import Storage

Message = Update | Event | TimedAdvice | WorkerStatus

log = logging.getLogger(__name__)


class Worker:
    """Carries out a plan in the background. Every method but `run` and `join` returns at once, from any thread.

    Subscribers are called on the worker's threads and must be quick. The last message is a status that is `done`.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.status = WorkerStatus()
        self.failure: Exception | None = None
        self._subscribers: list[Callable[[Message], None]] = []
        self._intake = Intake()
        self._latch = AlarmLatch()
        self._stop = threading.Event()
        self._ended = threading.Event()
        self._status_lock = threading.RLock()
        self._thread = threading.Thread(target=self._run, name="engine", daemon=True)
        self._analysis: Analysis | None = None
        self._advising: Advising | None = None
        self._storage: Storage | None = None
        self._cut_short = False
        self._last_index = 0

    @property
    def behind_s(self) -> float:
        """How much has been read and not yet analysed."""
        return self._intake.backlog / source.rate_hz if (source := self.status.source) else 0.0

    @property
    def notices(self) -> tuple[str, ...]:
        return self._analysis.notices if self._analysis else ()

    def subscribe(self, subscriber: Callable[[Message], None]) -> None:
        self._subscribers.append(subscriber)

    def start(self) -> None:
        self._thread.start()

    def run(self) -> None:
        """Start, wait for the end, and raise what it failed with. After Ctrl-C the folder is still closed in order."""
        self.start()
        try:
            # Windows delivers Ctrl-C only between waits.
            while not self.join(0.2):
                pass
        finally:
            self.stop()
            self.join()
        if self.failure is not None:
            raise self.failure

    def stop(self) -> None:
        """End the run. What has been read is still analysed and saved."""
        self._stop.set()

    def join(self, timeout_s: float | None = None) -> bool:
        """Wait for the end, and say whether it has come."""
        # Ctrl-C during `Thread.join` would leave the thread marked as ended while it still runs.
        if ended := self._ended.wait(timeout_s):
            self._thread.join()
        return ended

    def post(self, kind: EventKind, text: str = "", number: int = 0) -> None:
        """An operator's action, stamped with the number of samples read so far."""
        if kind == EventKind.ACKNOWLEDGE and self.status.done:
            self._set(alarm=None)
        self._intake.put(Event(kind, 0, text, number))

    def use_model(self, path: Path | None, compute: str = "auto") -> None:
        """Switch once the model has loaded. If it is refused, the present one stays and `model_problem` says why."""

        def load() -> None:
            try:
                self._intake.put(Switch(load_posterior(path, compute), path))
            except WallwatchError as error:
                self._set(model_problem=str(error))

        threading.Thread(target=load, name="model", daemon=True).start()

    def _run(self) -> None:
        with self._failing():
            if self.plan.folder is not None:
                check_folder(self.plan.folder, overwrite=self.plan.overwrite)
            try:
                self._carry_out(self.plan.source.open(self.plan.job.sensor))
            finally:
                self.plan.source.close()
        if self._storage is not None:
            with self._failing():
                self._storage.close(finished=self.failure is None and not self._cut_short)
        if self.failure is None:
            self._set(phase=Phase.FINISHED)
        elif isinstance(self.failure, WallwatchError):
            self._set(phase=Phase.FAILED, error=str(self.failure))
        else:
            self._set(phase=Phase.FAILED, error=f"Wallwatch failed: {self.failure!r}. The log has the details.")
        self._ended.set()

    def _carry_out(self, info: SourceInfo) -> None:
        self._set(phase=Phase.LOADING, source=info)
        reader = threading.Thread(target=self._read, args=(info,), name="reader", daemon=True)
        if info.live:
            self._open_folder(info)
            reader.start()
        try:
            self._analysis = Analysis(self.plan, info, self._publish)
            self._advising = Advising(self.plan.job, replay=info.kind == "file", on_change=self._publish_advice)
            if not info.live:
                # Only now, so that a refused model or job leaves no folder behind.
                self._open_folder(info)
                reader.start()
            self._publish(self._analysis.model)
            self._set(phase=Phase.RUNNING)
            self._analyse(self._analysis, info)
        finally:
            self._stop.set()
            self._intake.close()
            if reader.ident is not None:
                reader.join()
            if self._advising is not None:
                self._advising.close()

    def _read(self, info: SourceInfo) -> None:
        left = round(self.plan.seconds * info.rate_hz) if self.plan.seconds else sys.maxsize
        with self._failing():
            while left and (block := self.plan.source.read()) is not None:
                if self._stop.is_set():
                    self._cut_short = not info.live
                    break
                block = replace(block, samples=block.samples[:left])
                left -= len(block.samples)
                if len(block.samples):
                    if self._storage is not None:
                        self._storage.record(self._intake.received, block.samples)
                    self._intake.put_block(block, info)
        self._intake.close()

    def _analyse(self, analysis: Analysis, info: SourceInfo) -> None:
        with self._failing():
            while (item := self._intake.take()) is not None:
                if isinstance(item, Event):
                    analysis.apply(item)
                elif isinstance(item, Switch):
                    analysis.switch(item.posterior, item.path)
                else:
                    if info.live:
                        analysis.catch_up(len(item) + self._intake.backlog)
                    analysis.feed(item)
        if info.live:
            # If the monitor has failed, the samples are still worth having: they can be analysed later.
            while self._intake.take() is not None:
                for update in fault_updates(self._last_index, self._intake.taken, info.rate_hz):
                    self._publish(update)

    def _publish(self, message: Update | Event | ModelUse) -> None:
        if isinstance(message, ModelUse):
            self._set(model_name=message.name, device=message.device, model_problem="")
        else:
            if isinstance(message, Update):
                self._last_index = message.index
                self._latch.feed(message)
                if self._advising is not None:
                    self._advising.see(message)
            elif message.kind == EventKind.ACKNOWLEDGE:
                self._latch.acknowledge()
            elif message.kind == EventKind.COMPUTE:
                self._set(device=message.text, model_problem=f"Estimates are now computed on: {message.text}.")
            self._send(message)
            self._set(alarm=self._latch.alarm)
        self._save(message)

    def _publish_advice(self, advice: TimedAdvice) -> None:
        with self._failing():
            self._send(advice)
            self._save(advice)

    def _save(self, item: Update | Event | TimedAdvice | ModelUse) -> None:
        if self._storage is not None:
            self._storage.add(item)

    def _open_folder(self, info: SourceInfo) -> None:
        def show_disk(hours_left: float | None, problem: str) -> None:
            with self._failing():
                self._set(disk_hours_left=hours_left, storage_problem=problem)

        if self.plan.folder is not None:
            self._storage = Storage(
                self.plan.folder, self.plan, info, remarks=lambda: (self._intake.gaps, self.notices), on_sync=show_disk
            )

    @contextmanager
    def _failing(self) -> Iterator[None]:
        """Keep the first error of any thread as the reason for failing."""
        try:
            yield
        except Exception as error:
            if not isinstance(error, WallwatchError):
                log.exception("The run failed")
            self.failure = self.failure or error

    def _set(self, **changes: Any) -> None:
        with self._status_lock:
            if any(getattr(self.status, name) != value for name, value in changes.items()):
                self.status = replace(self.status, **changes)
                self._send(self.status)

    def _send(self, message: Message) -> None:
        for subscriber in self._subscribers:
            subscriber(message)
