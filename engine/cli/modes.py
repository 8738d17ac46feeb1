"""`wallwatch modes`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from engine.errors import WallwatchError

GRID_POINTS = 41


def modes(
    job: Annotated[Path, typer.Option(metavar="FILE", help="A job file with a wall.")],
    count: Annotated[int, typer.Option(metavar="N", min=1, max=12, help="How many modes.")] = 6,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Show the plate model's modes before cutting. The model has no damping."""
    import numpy as np

    from engine.cli.summary import print_table
    from engine.job import load_job
    from engine.physics.plate import Plate

    loaded = load_job(job)
    if loaded.wall is None:
        raise WallwatchError(f"{job} has no [wall]. Add its material, length_mm, height_mm and thickness_mm.")
    found = Plate(loaded.wall, loaded.sensor).modes(count=count)
    grid = np.linspace(0, 1, GRID_POINTS)
    peaks = np.abs(found.at(grid[:, None], grid)).max(axis=(1, 2))
    position = next((sensor.position for sensor in loaded.sensor if sensor.position), None)
    rows = [
        {
            "frequency_hz": float(hz),
            "damping_ratio": None,
            "least_stiffness_n_per_um": float((2 * np.pi * hz / peak) ** 2 / 1e6),
            "strength_at_sensor": float(abs(found.at(*position)[i]) / peak) if position else None,
        }
        for i, (hz, peak) in enumerate(zip(found.frequency_hz, peaks, strict=True))
    ]
    if as_json:
        print(json.dumps({"modes": rows}))
        return
    print_table(
        ("Mode", "Frequency, Hz", "Least stiffness, N/µm", "At the sensor, % of peak"),
        [
            (
                str(number),
                f"{row['frequency_hz']:.1f}",
                f"{row['least_stiffness_n_per_um']:.3g}",
                "" if row["strength_at_sensor"] is None else f"{100 * row['strength_at_sensor']:.0f}",
            )
            for number, row in enumerate(rows, 1)
        ],
    )
