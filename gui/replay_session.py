"""A recording being analysed, or a finished run. Making one reads files, so do it in the background. No Qt here."""

from __future__ import annotations

import threading
from dataclasses import replace
from pathlib import Path

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.estimation.advice import Advice
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.formats import Recording, open_recording
from engine.job import Job, override
from engine.job.schema import VIBRATION_KINDS
from engine.runs.folder import new_run_folder
from engine.runs.run import open_run
from engine.worker import Phase, Plan, TimedAdvice, WorkerStatus, replay_plan
from engine.worker.plan import kind_of, with_units
from gui.session import Session, read_before
from gui.signal_history import SignalHistory
from gui.timeline import Timeline

# Slices of the signal: enough for a sharp picture of a short recording, and a bounded number for a long one.
FINEST_STEP_S = 0.02
USUAL_SLICES = 800
MOST_SLICES = 36_000
NO_JOB = (
    "No job was given: the speed is found from the signal, and the sensor is taken to be {kind}. "
    "Use Analyse again to say more."
)


class ReplaySession(Session):
    def __init__(self, title: str, job: Job, folder: Path, timeline: Timeline) -> None:
        super().__init__(title, job, folder, timeline)
        self.recording: Recording | None = None
        self.recording_column = 0
        self.notices: tuple[str, ...] = ()
        self._sample_rate_hz = 0.0
        self._closed = threading.Event()

    @classmethod
    def of_run(cls, folder: Path) -> ReplaySession:
        run = open_run(folder)
        session = cls(run.source["name"], run.job, folder, Timeline.of(run))
        session.simulated, session._run, session._sample_rate_hz = run.simulated, run, run.rate_hz
        session.notices = run.notices
        if not run.finished:
            session.notices += ("This run was cut off, or is still being written. What was saved is shown.",)
        session.advice.extend(TimedAdvice(row.pop("time_s"), Advice(**row)) for row in map(dict, run.advice))
        names, devices = (
            ", ".join(dict.fromkeys(getattr(use, key) for use in run.models)) for key in ("name", "device")
        )
        session.status = WorkerStatus(Phase.FINISHED, model_name=names, device=devices)
        if run.recording_path is not None:
            try:
                recording = open_recording(run.recording_path, rate_hz=run.rate_hz, channel=run.job.sensor[0].channel)
                session._use(recording, run.source["columns"][session.column])
            except WallwatchError as error:
                session.notices += (f"Only the results can be shown. {error}",)
        elif not run.simulated:
            session.notices += (f"Only the results can be shown: the recording {run.source.get('path')} is gone.",)
        return session

    @classmethod
    def of_recording(
        cls, recording: Recording, job: Job | None, *, channel: int | None = None, model: Path | None, compute: str
    ) -> ReplaySession:
        """Without a job, the channel's unit says what kind of sensor it is."""
        chosen = override(job or Job(), channel=channel)
        if job is None and (kind := kind_of(recording, chosen.sensor[0].channel)) in VIBRATION_KINDS:
            chosen = override(chosen, sensor=kind)
        plan = replay_plan(recording, job=with_units(chosen, recording), model=model)
        session = cls._analysing(plan, recording, compute)
        if job is None:
            kind = chosen.sensor[0].kind
            session.notices = (
                NO_JOB.format(kind="an accelerometer" if kind == "accelerometer" else f"a {kind} sensor"),
            )
        return session

    @classmethod
    def again(cls, folder: Path, job: Job, *, model: Path | None, compute: str) -> ReplaySession:
        """A run's samples and the operator's actions in it, analysed into a new run."""
        plan, run = replay_plan(folder, job=job, model=model), open_run(folder)
        assert run.recording_path is not None  # The plan has checked.
        recording = open_recording(run.recording_path, rate_hz=run.rate_hz, channel=job.sensor[0].channel)
        same = [sensor.channel for sensor in job.sensor] == [sensor.channel for sensor in run.job.sensor]
        plan = replace(plan, model=model, models=())
        return cls._analysing(plan, recording, compute, run.source["columns"] if same else None)

    @classmethod
    def _analysing(
        cls, plan: Plan, recording: Recording, compute: str, columns: list[int] | None = None
    ) -> ReplaySession:
        folder = new_run_folder(recording.path.stem)
        session = cls(recording.path.name, plan.job, folder, Timeline(recording.duration_s))
        columns = columns or [recording.column(sensor.channel) for sensor in plan.job.sensor]
        session._use(recording, columns[session.column])
        session._follow(replace(plan, folder=folder, compute=compute))
        return session

    @property
    def span_s(self) -> tuple[float, float]:
        return 0.0, max(self.recording.duration_s if self.recording else 0, self.timeline.end_s, UPDATE_INTERVAL_S)

    @property
    def unit(self) -> str:
        if self.recording is None or self.job.sensor[self.column].full_scale:
            return super().unit
        return self.recording.channels[self.recording_column].unit or (
            "full scale" if self.recording.clip_level else "as recorded"
        )

    def start(self) -> None:
        threading.Thread(target=self._survey, name="survey", daemon=True).start()
        super().start()

    def close(self) -> None:
        self._closed.set()
        super().close()

    def samples_before(self, time_s: float) -> FloatArray | None:
        return read_before(self.recording, self.recording_column, time_s) if self.recording else None

    @property
    def _rate_hz(self) -> float:
        return self._sample_rate_hz

    def _use(self, recording: Recording, column: int) -> None:
        self.recording, self.recording_column, self._sample_rate_hz = recording, column, recording.rate_hz
        step_s = min(max(recording.duration_s / USUAL_SLICES, FINEST_STEP_S), UPDATE_INTERVAL_S)
        self._step = max(round(step_s * recording.rate_hz), recording.samples // MOST_SLICES, 2)
        self.signal = SignalHistory(
            rate_hz=recording.rate_hz, step_s=self._step / recording.rate_hz, capacity_s=recording.duration_s
        )

    def _survey(self) -> None:
        """Read the whole recording once, far ahead of the analysis, for the overview and the spectrogram."""
        if self.recording is None or self.signal is None:
            return
        try:
            for count, block in enumerate(self.recording.blocks(self._step), 1):
                if self._closed.is_set():
                    return
                self._queue.append(
                    self.signal.measure(block[:, self.recording_column], end_s=count * self.signal.step_s)
                )
        except WallwatchError as error:
            self.notices += (str(error),)
