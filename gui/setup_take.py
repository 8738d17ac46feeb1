"""Recording a stretch of one sensor in live set-up, for a calibration or an air run."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, Signal

from engine.arrays import FloatArray
from engine.sources.source import SourceInfo
from gui import theme
from gui.background import Background


@dataclass(frozen=True)
class Take:
    column: int
    seconds: float
    work: Callable[[FloatArray, SourceInfo], Any]  # Runs in the background.
    use: Callable[[Any], None]
    say: Callable[[str, theme.Role], None]


class Taker(QObject):
    """Carries out one take at a time. `changed` is emitted when `busy` changes."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._take: Take | None = None
        self._blocks: list[FloatArray] = []
        self._work = Background(self)
        self._work.done.connect(lambda result: self._end().use(result))
        self._work.failed.connect(lambda reason: self._end().say(reason, "error"))

    @property
    def busy(self) -> bool:
        return self._take is not None

    def start(self, take: Take) -> None:
        self._take, self._blocks = take, []
        self.changed.emit()

    def hear(self, block: FloatArray, info: SourceInfo) -> None:
        take, blocks = self._take, self._blocks
        if take is None or sum(map(len, blocks)) >= take.seconds * info.rate_hz:
            return
        blocks.append(block[:, take.column])
        left = take.seconds * info.rate_hz - sum(map(len, blocks))
        take.say(f"Listening… {max(left, 0) / info.rate_hz:.0f} s", "body")
        if left <= 0:
            self._work.run(lambda: take.work(np.concatenate(blocks), info))

    def abandon(self) -> None:
        if self.busy:
            self._work.cancel()
            self._end().say("The input stopped before the measurement was done.", "error")

    def _end(self) -> Take:
        assert self._take
        take, self._take = self._take, None
        self.changed.emit()
        return take
