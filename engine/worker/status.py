"""Where a run stands."""

from dataclasses import dataclass
from enum import StrEnum

from engine.sources.source import SourceInfo
from engine.worker.alarm import Alarm


class Phase(StrEnum):
    OPENING = "opening"
    LOADING = "loading"  # The model loads. A live input is already being recorded.
    RUNNING = "running"
    FINISHED = "finished"
    FAILED = "failed"


@dataclass(frozen=True)
class WorkerStatus:
    phase: Phase = Phase.OPENING
    source: SourceInfo | None = None
    model_name: str = ""
    device: str = ""
    alarm: Alarm | None = None  # Latched and not yet acknowledged.
    disk_hours_left: float | None = None  # Live runs only.
    storage_problem: str = ""  # What is not being saved just now, and why. Monitoring goes on.
    model_problem: str = ""  # Why a model was refused, or the compute device changed. Monitoring goes on.
    error: str = ""  # Why it failed.

    @property
    def done(self) -> bool:
        return self.phase in (Phase.FINISHED, Phase.FAILED)
