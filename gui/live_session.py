"""A run that is happening now: a device, or the simulated machine. No Qt here."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.events import EventKind
from engine.formats import open_recording
from engine.runs.folder import new_run_folder
from engine.worker import Alarm, Message, Phase, Plan, WorkerStatus
from gui.session import Session, read_before
from gui.signal_history import SignalHistory
from gui.timeline import Timeline, Track

HISTORY_S = 3600  # The screen's. The run folder has everything.
LEAST_SPAN_S = 30
# A state older than this says nothing about the cut, so it must not stay on the screen.
STALE_S = 1.0


class LiveSession(Session):
    live = True

    def __init__(self, plan: Plan, *, clock: Callable[[], float] = time.monotonic) -> None:
        super().__init__(plan.job.name or "Live", plan.job, plan.folder, Timeline(HISTORY_S))
        self.trouble = ""  # Why the newest update must not be believed.
        self.watching = False  # It has once caught up with the input, which runs on while the model loads.
        self.suspended = False  # As the operator last asked; the updates say when it has taken effect.
        self._clock = clock
        self._heard_at = clock()
        self._own_alarm: Alarm | None = None
        self._follow(plan)

    @property
    def span_s(self) -> tuple[float, float]:
        times = self.timeline.rows["time_s"]
        return float(times[0]) - UPDATE_INTERVAL_S if len(times) else 0.0, max(self.timeline.end_s, LEAST_SPAN_S)

    @property
    def alarm(self) -> Alarm | None:
        """The engine latches what it sees. That it has stalled or died, only the window can see."""
        return self.status.alarm or self._own_alarm

    def acknowledge(self) -> None:
        if self.status.alarm is None:
            self._own_alarm = None
        self.post(EventKind.ACKNOWLEDGE)

    def suspend(self, on: bool) -> None:
        self.suspended = on
        self.post(EventKind.SUSPEND if on else EventKind.RESUME)

    def post(self, kind: EventKind, text: str = "", number: int = 0) -> None:
        assert self.worker is not None
        self.worker.post(kind, text, number)

    def use_model(self, path: Path | None, compute: str) -> None:
        assert self.worker is not None
        self.worker.use_model(path, compute)

    def pump(self) -> None:
        super().pump()
        trouble = self._trouble()
        if trouble and not self.trouble and self.watching:
            self._own_alarm = Alarm(State.FAULT, self.status.error or "The analysis stalled", self.timeline.end_s)
        self.trouble = trouble
        self.watching |= self.latest is not None and not trouble

    def samples_before(self, time_s: float) -> FloatArray | None:
        if self.folder is None or self.status.source is None or self.status.source.path is not None:
            return None
        return read_before(open_recording(self.folder), self.status.source.columns[self.column], time_s)

    def _trouble(self) -> str:
        assert self.worker is not None
        if self.status.phase == Phase.FAILED:
            return self.status.error
        if self.status.done or self.latest is None:
            return ""
        if (silent_s := self._clock() - self._heard_at) > STALE_S:
            return f"No result for {silent_s:.0f} s. The cut is not being watched"
        # A simulation waits for its reader, so it is never late.
        if not self.simulated and (behind_s := self.worker.behind_s) > STALE_S:
            return f"The analysis is {behind_s:.0f} s behind the input"
        return ""

    def _receive(self, message: Message) -> None:
        if isinstance(message, WorkerStatus) and message.source is not None and self.signal is None:
            self.signal = SignalHistory(rate_hz=message.source.rate_hz, step_s=UPDATE_INTERVAL_S, capacity_s=HISTORY_S)
        if isinstance(message, Update):
            self._heard_at = self._clock()
            if message.samples is not None and self.signal is not None:
                self._queue.append(self.signal.measure(message.samples[self.column], end_s=message.time_s))
        super()._receive(message)


class DemoSession(LiveSession):
    """Making one loads Numba, so do it in the background."""

    def __init__(self, *, model: Path | None, compute: str, speed: float = 1.0) -> None:
        from engine.sources.demo import DemoSource

        self._source = DemoSource(speed=speed)
        super().__init__(Plan(self._source, self._source.job, new_run_folder("demo"), model=model, compute=compute))
        self.simulated = True

    def truth(self, start_s: float, stop_s: float) -> dict[int, Track]:
        truth = self._source.truth
        if truth is None:
            return {}
        rows = slice(*np.searchsorted(truth.time_s, (start_s - 1e-6, stop_s + 1e-6)))
        time_s = truth.time_s[rows]
        return {
            number: Track(time_s, frequency[:, None], damping[:, None], np.ones(len(time_s), bool))
            for number, (frequency, damping) in enumerate(
                zip(truth.frequency_hz[rows].T, truth.damping_ratio[rows].T, strict=True), 1
            )
        }
