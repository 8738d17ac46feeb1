"""The queue between the thread that reads a source and the one that analyses it."""

from __future__ import annotations

import threading
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from engine.arrays import FloatArray
from engine.events import Event, EventKind, Gap
from engine.sources.source import Block, SourceInfo

if TYPE_CHECKING:
    from engine.estimation.posterior import Posterior

# How far a recording is read ahead of the monitor.
READ_AHEAD_S = 1.0
# How far a device may run ahead. It bounds memory, and covers a first start that has to compile.
MAX_BACKLOG_S = 180.0
OVERLOAD = "This computer cannot keep up with the input. Close other programs, or lower the sample rate"


@dataclass(frozen=True)
class Switch:
    posterior: Posterior
    path: Path | None


Item = FloatArray | Event | Switch


class Intake:
    """Keeps samples and events in the order they came, and notes the gaps."""

    def __init__(self) -> None:
        self.received = 0
        self.gaps: list[Gap] = []
        self.taken = 0
        self._items: deque[Item] = deque()
        self._changed = threading.Condition()
        self._closed = False

    def put_block(self, block: Block, info: SourceInfo) -> None:
        """A recording waits here for the monitor. A device never does."""
        with self._changed:
            if not info.live:
                self._changed.wait_for(lambda: self._closed or self.backlog < READ_AHEAD_S * info.rate_hz)
            elif self.backlog > MAX_BACKLOG_S * info.rate_hz:
                block = Block(block.samples, block.fault or OVERLOAD)
            start, stop = self.received, self.received + len(block.samples)
            if self.gaps and self.gaps[-1].stop == start and self.gaps[-1].cause == block.fault:
                self.gaps[-1] = replace(self.gaps[-1], stop=stop)
            elif block.fault:
                self.gaps.append(Gap(start, stop, block.fault))
                self.put(Event(EventKind.GAP, start, block.fault))
            self.received = stop
            self.put(block.of_sensors(info))

    def put(self, item: Item) -> None:
        with self._changed:
            if not self._closed:
                self._items.append(item)
                self._changed.notify_all()

    @property
    def backlog(self) -> int:
        return self.received - self.taken

    def take(self) -> Item | None:
        """The next item, or None once the intake is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed)
            if not self._items:
                return None
            item = self._items.popleft()
            if not isinstance(item, Event | Switch):
                self.taken += len(item)
                self._changed.notify_all()
            return item

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
