"""`wallwatch info`: what a recording holds."""

import json
import math
from pathlib import Path
from typing import Annotated

import typer

from engine.cli.options import RateOption


def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A recording or a run folder.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    rate: RateOption = None,
    channel: Annotated[
        str | None, typer.Option(metavar="C", help="Where channels differ in rate: one of those to describe.")
    ] = None,
) -> None:
    """Show a recording's rate, length and channels, and how it was read."""
    from engine.formats import open_recording
    from engine.formats.survey import survey

    recording = open_recording(file, rate_hz=rate, channel=channel)
    if channel:
        recording.column(channel)
    levels = survey(recording)
    channels = [
        {
            "number": number,
            "name": own.name,
            "unit": own.unit,
            "rms": rms if math.isfinite(rms) else None,
            "missing": missing,
        }
        for number, (own, rms, missing) in enumerate(
            zip(recording.channels, levels.rms.tolist(), levels.missing.tolist(), strict=True), recording.first_number
        )
    ]
    if as_json:
        facts = {"rate_hz": recording.rate_hz, "samples": recording.samples, "duration_s": recording.duration_s}
        print(json.dumps(facts | {"channels": channels, "notes": recording.notes}, indent=2))
        return
    print(f"{file}: {recording.samples} samples at {recording.rate_hz:.7g} Hz, {recording.duration_s:.6g} s")
    width = max(len(own.name) for own in recording.channels)
    for row in channels:
        level = "no values" if row["rms"] is None else f"rms {row['rms']:.4g} {row['unit']}".strip()
        print(
            f"{row['number']:>3}  {row['name']:<{width}}  {level}"
            + (f", {row['missing']} missing" if row["missing"] else "")
        )
    for note in recording.notes:
        print(f"Note: {note}")
