"""One run on the screen: what has come of it so far, and any instant of it. No Qt here."""

from __future__ import annotations

import time
from bisect import bisect_right
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.events import Event, EventKind
from engine.formats import Recording
from engine.job import Job
from engine.runs.run import Run, is_run, open_run
from engine.worker import Message, Plan, TimedAdvice, Worker, WorkerStatus
from gui.signal_history import SignalHistory, Slice
from gui.timeline import Timeline, Track

if TYPE_CHECKING:
    from engine.estimation.belief import Belief

# Older updates are read back from the run folder, which has their draws but not their belief.
KEPT_UPDATES = 300
KEPT_BELIEFS = 500
KEPT_ADVICE = 5000
PUMP_BUDGET_S = 0.005


class Session:
    """Messages queue up on the engine's threads, and `pump` takes them in on the GUI thread."""

    live = False  # It happens now, as opposed to having been recorded.

    def __init__(self, title: str, job: Job, folder: Path | None, timeline: Timeline) -> None:
        self.title, self.job, self.folder, self.timeline = title, job, folder, timeline
        self.column = next(iter(job.vibration_columns), 0)  # The sensor whose signal is drawn.
        self.simulated = False
        self.worker: Worker | None = None
        self.status = WorkerStatus()
        self.signal: SignalHistory | None = None
        self.latest: Update | None = None
        self.advice: deque[TimedAdvice] = deque(maxlen=KEPT_ADVICE)
        self.overlays: list[tuple[str, Timeline]] = []  # Other runs, by name, to draw with this one.
        self.version = 0  # Rises whenever there is more to draw.
        self._queue: deque[Message | Slice] = deque()
        self._kept: dict[int, Update] = {}
        self._beliefs: tuple[int, dict[int, Belief]] = (1, {})  # Of every so-many-th update.
        self._run: Run | None = None

    @property
    def running(self) -> bool:
        return self.worker is not None and not self.status.done

    @property
    def span_s(self) -> tuple[float, float]:
        """The times that can be shown."""
        raise NotImplementedError

    @property
    def unit(self) -> str:
        sensor = self.job.sensor[self.column]
        return sensor.si_unit if sensor.full_scale else "full scale"

    def start(self) -> None:
        if self.worker is not None:
            self.worker.start()

    def stop(self) -> None:
        """End the analysis. What it has found stays."""
        if self.worker is not None:
            self.worker.stop()

    def close(self) -> None:
        self.stop()

    def pump(self) -> None:
        deadline = time.perf_counter() + PUMP_BUDGET_S
        while self._queue and time.perf_counter() < deadline:
            self._take(self._queue.popleft())
            self.version += 1

    def truth(self, start_s: float, stop_s: float) -> dict[int, Track]:
        """The true modes, which only a simulation knows."""
        return {}

    def advice_at(self, time_s: float) -> TimedAdvice | None:
        place = bisect_right(self.advice, time_s + 1e-9, key=lambda advice: advice.time_s)
        return self.advice[place - 1] if place else None

    def moment(self, time_s: float) -> Update | None:
        """The update in force at an instant, with the drawn sensor's samples alone. It may read files."""
        index = int(time_s / UPDATE_INTERVAL_S + 1e-6)
        if not 1 <= index <= round(self.timeline.end_s / UPDATE_INTERVAL_S):
            return None
        if update := self._kept.get(index):
            return update
        if self._run is None and self.folder and is_run(self.folder):
            self._run = open_run(self.folder)
        if self._run is None or (stored := self._run.update_at(time_s)) is None:
            return None
        stride, beliefs = self._beliefs
        return replace(stored, belief=beliefs.get(index - index % stride), samples=self.samples_before(time_s))

    def samples_before(self, time_s: float) -> FloatArray | None:
        """One update's worth of the drawn sensor, read from disk, as (1, samples)."""
        raise NotImplementedError

    def add_note(self, time_s: float, text: str) -> None:
        """Save a note. It may write a file."""
        from engine.runs.writer import add_note

        assert self.folder is not None
        add_note(self.folder, time_s, text)
        self._queue.append(Event(EventKind.NOTE, round(time_s * self._rate_hz), text))

    @property
    def _rate_hz(self) -> float:
        assert self.status.source is not None
        return self.status.source.rate_hz

    def _follow(self, plan: Plan) -> None:
        self.worker = Worker(plan)
        self.worker.subscribe(self._receive)

    def _receive(self, message: Message) -> None:
        """On the engine's threads."""
        if isinstance(message, Update) and message.samples is not None:
            message = replace(message, samples=message.samples[[self.column]].astype(np.float32))
        self._queue.append(message)

    def _take(self, message: Message | Slice) -> None:
        if isinstance(message, Slice):
            assert self.signal is not None
            self.signal.add(message)
        elif isinstance(message, Update):
            self.latest = self._kept[message.index] = message
            self._kept.pop(message.index - KEPT_UPDATES, None)
            self._keep_belief(message)
            self.timeline.add(message)
        elif isinstance(message, Event):
            self.timeline.add_event(message, rate_hz=self._rate_hz)
        elif isinstance(message, TimedAdvice):
            self.advice.append(message)
        else:
            self.status = message

    def _keep_belief(self, update: Update) -> None:
        stride, beliefs = self._beliefs
        if update.belief is not None and update.index % stride == 0:
            beliefs[update.index] = update.belief
            if len(beliefs) > KEPT_BELIEFS:
                self._beliefs = 2 * stride, {at: belief for at, belief in beliefs.items() if at % (2 * stride) == 0}


def read_before(recording: Recording, column: int, time_s: float) -> FloatArray:
    stop = int(int(time_s / UPDATE_INTERVAL_S + 1e-6) * UPDATE_INTERVAL_S * recording.rate_hz + 1e-6)
    return recording.read(stop - round(UPDATE_INTERVAL_S * recording.rate_hz), stop)[:, [column]].T
