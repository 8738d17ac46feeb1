"""`wallwatch report` and `wallwatch export`: a run's results for people and for other programs."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import WallwatchError


class Export(StrEnum):
    PASSES = "passes"
    ESTIMATES = "estimates"
    STATES = "states"
    ALARMS = "alarms"
    ADVICE = "advice"
    EVENTS = "events"
    GAPS = "gaps"
    SIGNALS = "signals"
    MODES = "modes"


RunArgument = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
ReplaceOption = Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")]


def report(
    run: RunArgument,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="By default report.html in the run.")] = None,
    overwrite: ReplaceOption = False,
) -> None:
    """Write a run's report as one HTML file."""
    from engine.runs.layout import REPORT
    from engine.runs.run import open_run

    opened = open_run(run)
    if out:
        _check_target(out, overwrite, (".html", ".htm"))
    from engine.runs.report import write_report

    write_report(opened, out or run / REPORT)
    print(f"The report is {out or run / REPORT}")


def export(
    run: RunArgument,
    what: Annotated[Export, typer.Argument(help="signals and modes are written as UFF, the tables as CSV.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")],
    start: Annotated[float, typer.Option(metavar="S", help="For signals: from this second on.")] = 0.0,
    end: Annotated[float | None, typer.Option(metavar="S", help="For signals: up to this second.")] = None,
    overwrite: ReplaceOption = False,
) -> None:
    """Export a run's tables as CSV, or its signals or modes as UFF."""
    from engine.runs.export_tables import TABLES, export_table
    from engine.runs.export_uff import export_modes, export_signals
    from engine.runs.run import open_run

    opened = open_run(run)
    _check_target(out, overwrite, (".csv", ".txt") if what in TABLES else (".uff", ".unv"))
    if what == Export.SIGNALS:
        export_signals(opened, out, start_s=start, end_s=math.inf if end is None else end)
    elif start or end is not None:
        raise WallwatchError(f"--start and --end apply to signals only. Export the {what} without them.")
    elif what == Export.MODES:
        export_modes(opened, out)
    else:
        export_table(opened, what, out)
    print(f"Wrote {out}")


def _check_target(path: Path, overwrite: bool, suffixes: tuple[str, ...]) -> None:
    if path.is_dir() or path.suffix.lower() not in suffixes:
        raise WallwatchError(f"{path} is not the name of a {suffixes[0]} file. Give one with --out.")
    if path.exists() and not overwrite:
        raise WallwatchError(f"{path} exists. Give another name, or --overwrite.")
