"""`wallwatch monitor`."""

import signal
from contextlib import suppress
from typing import Annotated

import typer

from engine.cli import options
from engine.cli.options import Compute, JobOptions
from engine.errors import WallwatchError


def monitor(
    device: Annotated[str, typer.Option(metavar="NAME", help="An input from `wallwatch devices`.")],
    out: options.OutOption,
    seconds: Annotated[float | None, typer.Option(metavar="N", help="Stop after this long, not at Ctrl-C.")] = None,
    rate: Annotated[float | None, typer.Option(metavar="HZ", help="The sample rate to ask of the input.")] = None,
    job: options.JobOption = None,
    rpm: options.RpmOption = None,
    flutes: options.FlutesOption = None,
    sensor: options.SensorOption = None,
    channel: options.ChannelOption = None,
    model: options.ModelOption = None,
    compute: options.ComputeOption = Compute.AUTO,
    seed: options.SeedOption = None,
    cuts_only: Annotated[bool, typer.Option("--cuts-only", help="Keep raw samples only around cuts.")] = False,
    overwrite: options.OverwriteOption = False,
) -> None:
    """Follow a live input without the window, and record it."""
    from engine.cli.commentary import Commentary
    from engine.cli.summary import print_summary
    from engine.runs.folder import check_folder
    from engine.runs.run import open_run
    from engine.sources.devices import device_source
    from engine.worker import Plan, Worker
    from engine.worker.analysis import load_posterior

    if seconds is not None and not 0 < seconds < float("inf"):
        raise WallwatchError(f"--seconds is {seconds:g}. Give a time above 0, or leave it out to run until Ctrl-C.")
    plan = Plan(
        device_source(device, rate_hz=rate),
        JobOptions(job, rpm, flutes, sensor, channel).job(),
        folder=out,
        overwrite=overwrite,
        model=model,
        compute=compute.value,
        seed=seed or 0,
        keep_air=not cuts_only,
        seconds=seconds,
    )
    check_folder(out, overwrite=overwrite)
    if model is not None or compute == Compute.CUDA:
        load_posterior(model, compute.value)  # Refuse it before a run has been begun.
    worker = Worker(plan)
    worker.subscribe(Commentary().show)
    signal.signal(signal.SIGTERM, lambda *_: worker.stop())
    with suppress(KeyboardInterrupt):
        worker.run()
    print_summary(open_run(out))
