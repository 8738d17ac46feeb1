"""`wallwatch tap`: modes from recorded taps or from a frequency response."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from engine.cli.options import RateOption
from engine.errors import WallwatchError

if TYPE_CHECKING:
    from engine.estimation.tap import TapMode, TapResult


def tap(
    files: Annotated[list[Path], typer.Argument(help="Recordings of taps, or frequency responses. They are averaged.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    channel: Annotated[
        str | None, typer.Option(help="The response's name or number. By default the first that is no hammer.")
    ] = None,
    force_channel: Annotated[
        str | None, typer.Option(help="The hammer's name or number. By default it is recognised by its pulses.")
    ] = None,
    hammer: Annotated[bool, typer.Option(help="Look for a hammer channel when none is named.")] = True,
    rate: RateOption = None,
    sensor: Annotated[
        Literal["accelerometer", "velocity", "displacement", "microphone"] | None,
        typer.Option(help="What the response measures, if its unit does not say. A receptance is a displacement."),
    ] = None,
    response_scale: Annotated[float | None, typer.Option(help="m/s², m/s or m at a response of 1.")] = None,
    force_scale: Annotated[float | None, typer.Option(help="Newtons at a force of 1.")] = None,
    job: Annotated[Path | None, typer.Option(help="The job file that --save-as changes or creates.")] = None,
    save_as: Annotated[
        Literal["wall", "tool"] | None, typer.Option(help="Write the modes into the job, as the wall's or the tool's.")
    ] = None,
    keep: Annotated[
        list[int] | None, typer.Option(help="A mode to write, by its number. By default the eight most flexible.")
    ] = None,
) -> None:
    """Find modes from a tap test, with or without a hammer channel."""
    from engine.estimation.tap_use import main_modes, with_modes
    from engine.job import Job, load_job, save_job
    from engine.runs.taps import TapSettings, tap_files

    if (job is None) != (save_as is None) or (keep and job is None):
        raise WallwatchError("To write the modes into a job, give both --job FILE and --save-as wall or tool.")
    if any(scale is not None and not 0 < scale < math.inf for scale in (response_scale, force_scale)):
        raise WallwatchError("--response-scale and --force-scale must be numbers above 0.")
    before = load_job(job) if job and job.exists() else Job()
    result, hits = tap_files(
        files, TapSettings(channel, force_channel, hammer, rate, sensor, response_scale, force_scale)
    )
    if job and save_as:
        if not set(keep or ()) <= set(range(1, len(result.modes) + 1)):
            raise WallwatchError(f"--keep takes a mode's number, from 1 to {len(result.modes)}. {job} is unchanged.")
        kept = [result.modes[number - 1] for number in sorted(set(keep))] if keep else main_modes(result.modes)
        save_job(with_modes(before, kept, save_as), job)
        typer.echo(f"Wrote {len(kept)} {save_as} mode{'s' * (len(kept) > 1)} to {job}.", err=True)
    if as_json:
        taps = [{"time_s": hit.time_s, "verdict": hit.verdict} for hit in hits]
        summary = {"averages": result.averages, "per_force": result.per_force, "taps": taps, "notes": result.notes}
        print(json.dumps({"modes": [_fields(mode) for mode in result.modes], **summary}, indent=2))
    else:
        _print_modes(result)


def _fields(mode: TapMode) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name in ("frequency_hz", "damping_ratio", "stiffness_n_per_m"):
        fields |= zip((name, f"{name}_low", f"{name}_high"), getattr(mode, name) or (None,) * 3, strict=True)
    return fields | {"strength": mode.strength}


def _print_modes(result: TapResult) -> None:
    from engine.cli.summary import print_table
    from engine.estimation.estimates import Interval

    def text(interval: Interval | None, scale: float, digits: int) -> str:
        if interval is None:
            return ""
        decimals = max(digits - 1 - math.floor(math.log10(interval.value * scale)), 0)
        value, low, high = (f"{number * scale:.{decimals}f}" for number in interval)
        return f"{value} ({low}-{high})"

    calibrated = result.modes[0].stiffness_n_per_m is not None
    rows = [
        (
            str(number),
            text(mode.frequency_hz, 1, 5),
            text(mode.damping_ratio, 100, 2),
            f"{100 * mode.strength:.1f}",
            *[text(mode.stiffness_n_per_m, 1e-6, 2)] * calibrated,
        )
        for number, mode in enumerate(result.modes, 1)
    ]
    print_table(("Mode", "Frequency, Hz", "Damping, %", "Peak, %", *["Stiffness, N/um"] * calibrated), rows)
    print(f"Averages: {result.averages}. Intervals are central 90 %.", *result.notes, sep="\n")
    if result.per_force and not calibrated:
        print("For the modal stiffness, give --sensor, --response-scale and --force-scale.")
