"""Everything that decides a run's results."""

import math
from dataclasses import dataclass
from pathlib import Path

from engine.errors import WallwatchError
from engine.events import Event, EventKind
from engine.formats import Recording, quantity, si_factor
from engine.job import Job, SensorKind
from engine.runs.run import ModelUse, is_run, open_run
from engine.sources.replay import ReplaySource
from engine.sources.source import Source, SourceInfo

# The source brings back the gaps, and `models` the switches.
NOT_REPLAYED = (EventKind.GAP, EventKind.MODEL, EventKind.COMPUTE)
KIND_OF_QUANTITY: dict[str | None, SensorKind] = {
    "acceleration": "accelerometer",
    "displacement": "displacement",
    "velocity": "velocity",
    "pressure": "microphone",
    "force": "force",
}


@dataclass(frozen=True)
class Plan:
    source: Source
    job: Job
    folder: Path | None = None  # None writes nothing.
    overwrite: bool = False
    model: Path | None = None  # None is the shipped one.
    compute: str = "auto"
    seed: int = 0
    keep_air: bool = True  # False keeps a live run's raw samples only around cuts.
    seconds: float | None = None  # Stop after this much of the source.
    events: tuple[Event, ...] = ()  # Recorded earlier, in order, to be applied again.
    models: tuple[ModelUse, ...] = ()  # Likewise. The first is the one the earlier run began with.


def replay_plan(
    path: Path | Recording,
    *,
    job: Job | None = None,
    model: Path | None = None,
    seed: int | None = None,
    rate_hz: float | None = None,
    speed: float = math.inf,
) -> Plan:
    """The plan for a recording or a run folder. What is not given comes from the run, if it is one.

    With its own job and model, a run is repeated exactly. With others, nothing is gained by leaving out what the
    live run left out, so only the operator's events are applied.
    """
    if isinstance(path, Recording) or not is_run(path):
        return Plan(ReplaySource(path, rate_hz=rate_hz, speed=speed), job or Job(), model=model, seed=seed or 0)
    run = open_run(path)
    job = job or run.job
    exact = job == run.job and model is None
    left_out = NOT_REPLAYED if exact else (*NOT_REPLAYED, EventKind.SKIP)
    models = run.models if model is None else ()
    if run.recording_path is None:
        raise WallwatchError(
            f"{path} holds no samples, and its recording {run.source.get('path')} is gone. Put it back."
        )
    same_channels = [sensor.channel for sensor in job.sensor] == [sensor.channel for sensor in run.job.sensor]
    columns = run.source["columns"] if same_channels else ()
    gaps = run.gaps if exact else ()
    return Plan(
        ReplaySource(run.recording_path, rate_hz=rate_hz or run.rate_hz, speed=speed, gaps=gaps, columns=columns),
        job,
        model=models[0].path if models else model,
        seed=run.seed if seed is None else seed,
        events=tuple(event for event in run.events if event.kind not in left_out),
        models=models,
    )


def kind_of(recording: Recording, channel: int | str) -> SensorKind | None:
    """The kind of sensor that a channel's unit implies."""
    return KIND_OF_QUANTITY.get(quantity(recording.channels[recording.column(channel)].unit))


def unit_notices(job: Job, info: SourceInfo) -> list[str]:
    """A remark on each channel whose unit contradicts its sensor's kind."""
    channels = [(sensor.kind, *info.channels[column]) for sensor, column in zip(job.sensor, info.columns, strict=True)]
    return [
        f'The channel "{name}" is in {unit}, but is analysed as the sensor kind "{kind}". Check the kind.'
        for kind, name, unit in channels
        if KIND_OF_QUANTITY.get(quantity(unit), kind) != kind
    ]


def with_units(job: Job, recording: Recording) -> Job:
    """The job with the recording's unit as the calibration of each sensor that has none."""
    sensors = tuple(
        sensor.model_copy(update={"full_scale": si_factor(recording.channels[recording.column(sensor.channel)].unit)})
        if sensor.full_scale is None and kind_of(recording, sensor.channel) == sensor.kind
        else sensor
        for sensor in job.sensor
    )
    return job.model_copy(update={"sensor": sensors})
