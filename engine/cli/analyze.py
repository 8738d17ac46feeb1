"""`wallwatch analyze`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli import options
from engine.cli.options import Compute, JobOptions

if TYPE_CHECKING:
    from engine.formats import Recording
    from engine.job import Job
    from engine.worker import Plan


@dataclass(frozen=True)
class Request:
    """The options, which hold for every recording."""

    job: JobOptions
    rate_hz: float | None
    model: Path | None
    compute: str
    seed: int | None
    overwrite: bool

    def plan(self, recording: Path, folder: Path) -> Plan:
        from engine.runs.folder import check_folder
        from engine.runs.run import is_run, open_run
        from engine.worker import replay_plan

        check_folder(folder, overwrite=self.overwrite, recording=recording)
        source, job = (recording, self.job.job(open_run(recording).job)) if is_run(recording) else self._open(recording)
        plan = replay_plan(source, job=job, model=self.model, seed=self.seed, rate_hz=self.rate_hz)
        return replace(plan, folder=folder, overwrite=self.overwrite, compute=self.compute)

    def _open(self, path: Path) -> tuple[Recording, Job]:
        """The recording, and the job with what the user has left unsaid taken from it."""
        from engine.formats import open_recording
        from engine.job.schema import VIBRATION_KINDS
        from engine.worker.plan import kind_of, with_units

        job = self.job.job()
        channel = job.sensor[0].channel
        recording = open_recording(path, rate_hz=self.rate_hz, channel=channel if self.job.file else self.job.channel)
        if not (self.job.file or self.job.sensor) and (kind := kind_of(recording, channel)) in VIBRATION_KINDS:
            job = replace(self.job, sensor=kind).job()
        return recording, with_units(job, recording)


def analyze(
    recordings: Annotated[
        list[Path], typer.Argument(metavar="RECORDING...", help="Recordings or run folders. Several write DIR/NAME.")
    ],
    out: options.OutOption,
    job: options.JobOption = None,
    rpm: options.RpmOption = None,
    flutes: options.FlutesOption = None,
    sensor: options.SensorOption = None,
    channel: options.ChannelOption = None,
    rate: options.RateOption = None,
    model: options.ModelOption = None,
    compute: options.ComputeOption = Compute.AUTO,
    seed: options.SeedOption = None,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Replay recordings as fast as possible, and write a run folder for each."""
    request = Request(JobOptions(job, rpm, flutes, sensor, channel), rate, model, compute.value, seed, overwrite)
    recordings = [path.parent if path.name == "run.json" else path for path in recordings]
    if len(recordings) == 1:
        _analyze_one(request.plan(recordings[0], out), out)
    else:
        from engine.cli.batch import analyze_many

        request.job.job()  # A mistake in the job is reported once, and not for every file.
        analyze_many(recordings, out, request.plan)


def _analyze_one(plan: Plan, out: Path) -> None:
    from rich.progress import Progress

    from engine.cli.summary import plain_console, print_summary
    from engine.estimation.update import Update
    from engine.runs.run import open_run
    from engine.worker import Message, Worker

    console = plain_console(stderr=True)
    worker = Worker(plan)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Loading", total=None)

        def show(message: Message) -> None:
            if isinstance(message, Update) and (source := worker.status.source):
                progress.update(task, description="Analysing", completed=message.sample, total=source.samples)

        worker.subscribe(show)
        worker.run()
    print_summary(open_run(out))
