"""`wallwatch validate`, and what it shares with `wallwatch train`."""

from __future__ import annotations

import json
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli import options
from engine.errors import WallwatchError

if TYPE_CHECKING:
    from engine.training.process import Task
    from engine.training.verdict import Report

INTERRUPTED = 130
POLL_S = 0.1
# Without a terminal, a line is printed for each such share of the work.
LINE_EVERY = 0.05

AirCutOption = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE", help="A recording of the machine in air, to use as background noise. May be repeated."
    ),
]
CoresOption = Annotated[int | None, typer.Option(metavar="N", min=1, help="Use at most this many cores.")]


def validate(
    model: Annotated[Path | None, typer.Argument(help="A model file. The default is the shipped model.")] = None,
    job: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check on cuts like this job's, not like the model's training.")
    ] = None,
    air_cut: AirCutOption = None,
    channel: options.ChannelOption = None,
    rate: options.RateOption = None,
    cuts: Annotated[int, typer.Option(metavar="N", min=1, max=10_000, help="Cuts to simulate.")] = 200,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**31 - 1, help="Seed of the cuts.")] = 0,
    cores: CoresOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the report as JSON.")] = False,
) -> None:
    """Report a model's error and coverage on held-back simulations, beside the shipped model's."""
    from engine.job import load_job
    from engine.physics.ranges import Ranges
    from engine.training.library import model_path
    from engine.training.recipe import SHIPPED

    report = run_with_progress(
        "validate",
        model or model_path(SHIPPED),
        ranges=Ranges.around(load_job(job)) if job else None,
        air_cuts=air_cuts(air_cut, channel, rate),
        cuts=cuts,
        seed=seed,
        cores=cores,
    )
    if as_json:
        from engine.diffusion.calibration import LEVELS

        shipped = report.shipped and report.shipped.model_dump()
        print(json.dumps({"levels": LEVELS, "model": report.model.model_dump(), "shipped": shipped}, indent=2))
    else:
        print_report(report)


def air_cuts(paths: list[Path] | None, channel: str | None, rate_hz: float | None) -> tuple[Any, ...]:
    from engine.training.recipe import AirCut

    return tuple(AirCut(path=path.resolve(), channel=channel, rate_hz=rate_hz) for path in paths or ())


def run_with_progress(task: Task, *arguments: Any, cores: int | None, **task_options: Any) -> Any:
    from rich.progress import BarColumn, Progress, TaskProgressColumn

    from engine.cli.summary import plain_console
    from engine.cores import usable_cores
    from engine.training.process import TrainingProcess

    console = plain_console(stderr=True)
    process = TrainingProcess(task, *arguments, cores=min(cores or usable_cores(), usable_cores()), **task_options)
    usual = signal.signal(signal.SIGINT, lambda *_: process.cancel())
    columns = BarColumn(), TaskProgressColumn(), "{task.description}"
    printed = -1.0
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        row = bar.add_task("Starting", total=1)
        while process.outcome is None:
            time.sleep(POLL_S)
            for progress in process.poll():
                bar.update(row, description=progress.text, completed=progress.fraction)
                if progress.message:
                    console.print(progress.message)
                if progress.bound is not None:
                    console.print(
                        f"Step {progress.done}: loss {progress.loss:.3f}, validation bound {progress.bound:.3f}"
                    )
                elif not console.is_terminal and progress.fraction >= printed + LINE_EVERY:
                    console.print(progress.text)
                    printed = progress.fraction
    signal.signal(signal.SIGINT, usual)
    if process.outcome.error:
        raise WallwatchError(process.outcome.error)
    if process.outcome.result is None:
        console.print("Stopped. The same command resumes." if task == "train" else "Stopped.")
        raise typer.Exit(INTERRUPTED)
    return process.outcome.result


def print_report(report: Report) -> None:
    from engine.cli.summary import print_table
    from engine.diffusion.calibration import RANK_BINS

    print(report.legend)
    print_table(*report.level_table())
    print()
    print_table(*report.regime_table())
    print("\nWhere the truth ranks among the draws. Even shares are right; high ends mean narrow intervals.")
    rows = [
        (key, *(f"{100 * share:.0f}" for share in score.ranks)) for key, score in report.model.overall.scores.items()
    ]
    print_table(("Tenth", *map(str, range(1, RANK_BINS + 1))), rows)
    print(f"\n{report.verdict()}")
    print(report.model.warning or "The model is well calibrated.")
