"""`wallwatch simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from engine.errors import WallwatchError

MOST_SAMPLES = 100_000_000
MOST_CHANNELS = 8  # That a FLAC file holds.


def simulate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for cut.flac, job.toml and truth.csv.")],
    family: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A kind of cut, such as fast-rib, or 'any'. By default, the demo."),
    ] = None,
    job: Annotated[Path | None, typer.Option(metavar="FILE", help="Cut this job instead.")] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="Chooses the wall and the noise.")] = 0,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="Stop the recording here.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace those three files.")] = False,
) -> None:
    """Make a simulated recording, with its job and its true modes."""
    if family and job:
        raise WallwatchError("--family and --job both choose the cut. Give one of them.")
    if seconds is not None and not 0.5 <= seconds < float("inf"):
        raise WallwatchError(f"--seconds {seconds:g} is no length for a recording. Give 0.5 or more.")
    if out.exists() and not out.is_dir():
        raise WallwatchError(f"{out} is a file. Give a folder.")
    if not overwrite and out.is_dir() and any(out.iterdir()):
        raise WallwatchError(f"{out} is not empty. Choose another folder, or pass --overwrite.")
    if job and job.resolve() == (out / "job.toml").resolve():
        raise WallwatchError(f"Writing to {out} would replace the job {job}. Choose another folder.")

    from dataclasses import replace

    import numpy as np

    from engine.job import load_job
    from engine.physics import simulator

    rng = np.random.default_rng(seed)
    if job:
        scenario = simulator.scenario_for(load_job(job), rng)
    elif family:
        scenario = simulator.random_scenario(rng, family=None if family == "any" else family)
    else:
        scenario = simulator.demo_scenario()
    scenario = replace(scenario, longest_s=seconds or scenario.longest_s)
    channels, length_s = len(scenario.channels), simulator.duration_s(scenario)
    if channels > MOST_CHANNELS:
        raise WallwatchError(f"{job} has {channels} sensors, and FLAC holds {MOST_CHANNELS}. Leave some out.")
    if length_s > (most_s := MOST_SAMPLES // (channels * scenario.rate_hz)):
        raise WallwatchError(f"This cut takes {length_s:.0f} s, which is too long. Pass --seconds {most_s} or less.")

    cut = simulator.simulate(scenario, seed)
    try:
        simulator.save_cut(cut, out)
    except (OSError, RuntimeError) as error:
        raise WallwatchError(f"Cannot write to {out}: {error}. Choose another folder.") from error
    print(f"Simulated {len(cut.signal) / cut.rate_hz:.1f} s at {cut.rate_hz} Hz. To analyse it:")
    print(f"  wallwatch analyze {out / 'cut.flac'} --job {out / 'job.toml'} --out run")
