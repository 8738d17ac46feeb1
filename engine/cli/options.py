"""Options that several commands share."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from engine.job import Job


class Compute(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"


JobOption = Annotated[Path | None, typer.Option("--job", metavar="FILE", help="The job file. Options override it.")]
RpmOption = Annotated[
    float | None,
    typer.Option("--rpm", metavar="N", help="Programmed spindle speed; 0 for none. Found from the signal if absent."),
]
FlutesOption = Annotated[int | None, typer.Option("--flutes", metavar="N", help="The cutter's number of teeth.")]
SensorOption = Annotated[
    str | None, typer.Option("--sensor", metavar="KIND", help="accelerometer, displacement, velocity or microphone.")
]
ChannelOption = Annotated[
    str | None, typer.Option("--channel", metavar="C", help="The sensor's channel: a name, or a number from 1.")
]
RateOption = Annotated[
    float | None, typer.Option("--rate", metavar="HZ", help="The sample rate, for a file that does not state it.")
]
ModelOption = Annotated[
    Path | None, typer.Option("--model", metavar="FILE", help="A trained model, in place of the shipped one.")
]
ComputeOption = Annotated[Compute, typer.Option("--compute", help="Where the model runs.")]
SeedOption = Annotated[
    int | None, typer.Option("--seed", metavar="N", min=0, max=2**32 - 1, help="Seed of the posterior draws.")
]
OutOption = Annotated[Path, typer.Option("--out", metavar="DIR", help="The run folder to write.")]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace the run that the folder holds.")]


@dataclass(frozen=True)
class JobOptions:
    file: Path | None = None
    rpm: float | None = None
    flutes: int | None = None
    sensor: str | None = None
    channel: str | None = None

    def job(self, default: Job | None = None) -> Job:
        """The job file, or else the default, with the options in place of its values."""
        from engine.job import Job, load_job, override

        job = load_job(self.file) if self.file else default or Job()
        channel = int(self.channel) if self.channel and self.channel.isdecimal() else self.channel
        return override(job, rpm=self.rpm, flutes=self.flutes, sensor=self.sensor, channel=channel)
