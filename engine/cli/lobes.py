"""`wallwatch lobes`."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.cli.options import FlutesOption, JobOption, JobOptions
from engine.errors import WallwatchError

if TYPE_CHECKING:
    from engine.estimation.lobes import Lobes
    from engine.estimation.update import Update
    from engine.job import Job

TABLE_ROWS = 25
DRAWING_ALONE = "A drawing leaves the damping unknown. Add the modes of a tap test to the job, or give a run folder."


def lobes(
    run: Annotated[Path | None, typer.Argument(help="A run folder, for the wall as it was measured.")] = None,
    job: JobOption = None,
    at: Annotated[float | None, typer.Option(metavar="S", help="The run's instant. By default, its last cut.")] = None,
    rpm: Annotated[float | None, typer.Option(metavar="N", help="The programmed spindle speed.")] = None,
    flutes: FlutesOption = None,
    min_rpm: Annotated[float | None, typer.Option(metavar="N", help="The lowest speed of the map.")] = None,
    max_rpm: Annotated[float | None, typer.Option(metavar="N", help="The highest speed of the map.")] = None,
    max_depth: Annotated[float | None, typer.Option(metavar="MM", help="The greatest depth of the map.")] = None,
    speeds: Annotated[int, typer.Option(metavar="N", min=2, max=2000, help="How many speeds.")] = 100,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole map as JSON.")] = False,
) -> None:
    """Show the probability of chatter over speed and depth, for a job's wall or a run's."""
    if run is None and job is None:
        raise WallwatchError("There is no wall to draw lobes for. Give --job FILE, or a run folder.")
    for name, value in (("--min-rpm", min_rpm), ("--max-rpm", max_rpm), ("--max-depth", max_depth)):
        if value is not None and not 0 < value < math.inf:
            raise WallwatchError(f"{name} is {value:g}. Give a positive number.")

    from engine.estimation.advisor import WAITING, Advisor
    from engine.estimation.experience import Experience
    from engine.estimation.lobes import DRAWS, chatter_map

    loaded, update = _wall(run, JobOptions(job, rpm, flutes), at)
    scale = Experience.of(loaded, update).force_scales(DRAWS)
    try:
        found = chatter_map(
            loaded, update, rpm=(min_rpm, max_rpm), max_depth_mm=max_depth, speeds=speeds, force_scale=scale
        )
    except WallwatchError as error:
        raise WallwatchError(f"{job or run}: {error}") from error
    advice = Advisor(loaded).advise(update)
    if advice == WAITING and run is None:
        advice = replace(advice, headline="No advice", reason=DRAWING_ALONE)
    if as_json:
        table = {name: getattr(found, name).tolist() for name in ("rpm", "depth_mm", "probability")}
        limits = {"limit_mm": found.limit_mm(0.5).tolist(), "safe_limit_mm": found.limit_mm(0.05).tolist()}
        print(json.dumps(table | limits | {"advice": asdict(advice)}))
    else:
        _print(found)
        print(f"{advice.headline}. {advice.reason}")


def _wall(folder: Path | None, options: JobOptions, at: float | None) -> tuple[Job, Update]:
    from engine.dsp.condition import State
    from engine.estimation.belief import Belief
    from engine.estimation.update import Update
    from engine.runs.run import open_run

    if folder is None:
        if at is not None:
            raise WallwatchError("--at is a time in a run. Give the run folder too.")
        job = options.job()
        return job, Update(0, 0.0, 0, State.LISTENING, belief=Belief.of(job))
    run = open_run(folder)
    if at is None:
        cutting = run.states["time_s"][run.states["state"].isin([State.STABLE, State.WARNING, State.CHATTER])]
        at = float(cutting.max()) if len(cutting) else run.duration_s
    update = run.update_at(at) if 0 < at <= run.duration_s + 1e-6 else None
    if update is None:
        raise WallwatchError(f"{folder} has no estimate at {at:g} s. Give --at up to {run.duration_s:.1f}.")
    return options.job(run.job), update


def _print(found: Lobes) -> None:
    """Of a fine map, the ends and the most marked peaks and troughs: evenly spaced rows would step over the lobes."""
    import numpy as np
    from scipy.signal import find_peaks

    from engine.cli.summary import print_table

    def text(depth_mm: float) -> str:
        least, most = found.depth_mm[[0, -1]]
        return (
            f"under {least:.2g}" if depth_mm < least else f"{depth_mm:.2g}" if depth_mm < most else f"over {most:.2g}"
        )

    safe, even, rows = found.limit_mm(0.05), found.limit_mm(0.5), set(range(len(found.rpm)))
    if len(rows) > TABLE_ROWS:
        rows = {min(rows), max(rows)}
        for sign in (1, -1):
            peaks, found_as = find_peaks(sign * (safe + even), prominence=0)
            rows.update(peaks[np.argsort(-found_as["prominences"])[: TABLE_ROWS // 2 - 1]].tolist())
    print_table(
        ("Speed, rpm", "Depth at 5 % risk, mm", "Depth at 50 % risk, mm"),
        [(f"{found.rpm[row]:.0f}", text(safe[row]), text(even[row])) for row in sorted(rows)],
    )
