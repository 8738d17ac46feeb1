"""Drives the monitor with a run's samples, events and models. It has no thread or clock of its own."""

from __future__ import annotations

import gc
import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from engine.arrays import FloatArray
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.events import Event, EventKind
from engine.runs.run import ModelUse
from engine.sources.source import SourceInfo
from engine.worker.plan import Plan, unit_notices

if TYPE_CHECKING:
    from engine.estimation.posterior import Posterior

# Further behind the input than this, estimates are left out so that the state on the screen is the present one.
BEHIND_S = 0.3
# What came in while the model loaded is worked off in full, if it is this short and goes at twice real time.
START_BACKLOG_S = 10.0


def load_posterior(path: Path | None, compute: str) -> Posterior:
    from engine.estimation.posterior import Posterior

    return Posterior.load(path, compute=compute)


@cache
def _spare_libraries() -> None:
    """Otherwise every full garbage collection walks through all of torch, which takes longer than an update may."""
    gc.freeze()


class Analysis:
    """Making one takes seconds. `emit` gets every update, event and change of model, in order."""

    def __init__(self, plan: Plan, info: SourceInfo, emit: Callable[[Update | Event | ModelUse], None]) -> None:
        from threadpoolctl import threadpool_limits

        from engine.monitor import Monitor
        from engine.worker.rehearsal import rehearse

        self._plan = plan
        self._rate_hz = info.rate_hz
        self._emit = emit
        self._notices = {note: note for note in (*info.notes, *unit_notices(plan.job, info))}
        recorded: list[Event | ModelUse] = [*plan.events, *plan.models[1:]]
        self._recorded = deque(sorted(recorded, key=lambda item: item.sample))
        self._skip_until = 0
        self._posterior = load_posterior(plan.model, plan.compute)
        self._monitor = Monitor(
            plan.job, rate_hz=info.rate_hz, posterior=self._posterior, seed=plan.seed, clip_level=info.clip_level
        )
        # The matrices are small: more threads only spin, and would make results depend on the number of cores.
        threadpool_limits(1)
        if info.kind != "file":
            rehearse(self._posterior)
        _spare_libraries()
        self._path = plan.model
        self._device = str(self._posterior.device)
        if plan.models and plan.models[0].hash != self._posterior.hash:
            self._note("The run was made with another version of the shipped model, so its estimates will differ.")

    @property
    def notices(self) -> tuple[str, ...]:
        """Every remark so far, each in its latest wording."""
        return tuple(self._notices.values())

    @property
    def model(self) -> ModelUse:
        return ModelUse(self._monitor.samples, self._posterior.name, self._posterior.hash, self._device, self._path)

    def catch_up(self, waiting: int) -> None:
        """With `waiting` samples not yet fed, skip to the newest update if that is too many."""
        fed = self._monitor.samples
        tolerated = max(BEHIND_S * self._rate_hz, START_BACKLOG_S * self._rate_hz - fed / 2)
        if waiting > tolerated and fed >= self._skip_until:
            number = waiting - round(UPDATE_INTERVAL_S * self._rate_hz)
            self._skip_until = fed + number
            self.apply(Event(EventKind.SKIP, fed, number=number))

    def feed(self, block: FloatArray) -> None:
        while self._recorded and self._recorded[0].sample <= self._monitor.samples + len(block):
            item = self._recorded.popleft()
            before = max(item.sample - self._monitor.samples, 0)
            self._feed(block[:before])
            block = block[before:]
            if isinstance(item, Event):
                self.apply(item)
            else:
                self.switch(load_posterior(item.path, self._plan.compute), item.path)
        self._feed(block)

    def apply(self, event: Event) -> None:
        """The event happens now, whatever its stamp."""
        event = replace(event, sample=self._monitor.samples)
        self._monitor.apply(event)
        self._emit(event)

    def switch(self, posterior: Posterior, path: Path | None) -> None:
        other = (posterior.name, posterior.hash) != (self._posterior.name, self._posterior.hash)
        self._monitor.use(posterior)
        self._posterior, self._path = posterior, path
        self._note_device()
        if other:
            self.apply(Event(EventKind.MODEL, 0, posterior.name))
        self._emit(self.model)

    def _feed(self, block: FloatArray) -> None:
        for update in self._monitor.feed(block) if len(block) else ():
            for notice in update.notices:
                self._note(notice)
            self._emit(update)
        self._note_device()

    def _note_device(self) -> None:
        if (device := str(self._posterior.device)) != self._device:
            self._device = device
            self.apply(Event(EventKind.COMPUTE, 0, device))

    def _note(self, notice: str) -> None:
        self._notices[re.sub(r"[\d.]+", "", notice)] = notice
