"""A run's folder while the run goes on. A live run outlasts its disk; a replay fails, and can be done again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.estimation.update import Update
from engine.events import Event, Gap
from engine.runs.folder import check_folder, make_folder
from engine.runs.run import ModelUse, TimedAdvice
from engine.runs.writer import RunWriter
from engine.sources.source import SourceInfo
from engine.worker.plan import Plan
from engine.worker.recorder import Recorder

UNSAVED = "The disk could not take these samples"


class Storage:
    """`remarks` gives the gaps and notices so far. `on_sync(hours_left, problem)` comes from the recorder's thread."""

    def __init__(
        self,
        folder: Path,
        plan: Plan,
        info: SourceInfo,
        *,
        remarks: Callable[[], tuple[Sequence[Gap], Sequence[str]]],
        on_sync: Callable[[float | None, str], None],
    ) -> None:
        self._folder = folder
        self._remarks = remarks
        self._on_sync = on_sync
        self._problem = ""
        self._recorder: Recorder | None = None
        check_folder(folder, overwrite=plan.overwrite, recording=Path(info.path) if info.path else None)
        with self._saving():
            make_folder(folder, overwrite=plan.overwrite)
            self._writer = RunWriter(folder, plan.job, source=asdict(info), seed=plan.seed)
            if info.path is None:
                self._recorder = Recorder(folder, info, keep_air=plan.keep_air, on_sync=self._sync)

    def record(self, first_sample: int, samples: FloatArray) -> None:
        if self._recorder is not None:
            self._recorder.put(first_sample, samples)

    def add(self, item: Update | Event | TimedAdvice | ModelUse) -> None:
        if self._recorder is not None and isinstance(item, Update):
            self._recorder.see(item)
        with self._saving():
            self._writer.add(item)

    def close(self, *, finished: bool) -> None:
        if self._recorder is not None:
            self._recorder.close()
        try:
            self._save_header(finished=finished)
        finally:
            self._writer.close()

    def _sync(self, hours_left: float | None, samples_problem: str) -> None:
        self._save_header(finished=False)
        problem, self._problem = self._problem, ""
        self._on_sync(hours_left, problem or samples_problem)

    def _save_header(self, *, finished: bool) -> None:
        gaps, notices = self._remarks()
        unsaved = [Gap(*stretch, UNSAVED) for stretch in self._recorder.unsaved] if self._recorder else []
        gaps = sorted([*gaps, *unsaved], key=lambda gap: gap.start)
        with self._saving():
            self._writer.sync()
            self._writer.save_header(gaps=gaps, notices=notices, finished=finished)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WallwatchError) as error:
            self._problem = (
                f"The run cannot be saved in {self._folder}: {error.strerror}. Free space or choose another folder."
                if isinstance(error, OSError)
                else str(error)
            )
            if self._recorder is None:
                raise WallwatchError(self._problem) from error
