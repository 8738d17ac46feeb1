"""Training for one job with the quick preset: its time, and its marks beside the shipped model's on new cuts.

python -m benchmarks.job_training [usual] [outside] [--test-cuts 400] [--examples DIR]

With `--examples`, a second run reuses the simulated cuts, and its times then leave out simulating.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks.examples import MARK_COLUMNS, absolute, score_cells
from benchmarks.tables import print_header, print_row
from engine.cores import usable_cores
from engine.job import Cut, Job, Sensor, Tool, Wall
from engine.training.library import read_info
from engine.training.pipeline import train
from engine.training.recipe import PRESETS

JOBS = {
    "usual": Job(
        name="Aluminium rib, 3 flutes at 9,000 rpm",
        wall=Wall(material="Al 7075", length_mm=110, height_mm=45, thickness_mm=3.5),
        tool=Tool(diameter_mm=10, flutes=3, helix_deg=40),
        cut=Cut(spindle_rpm=9000, feed_per_tooth_mm=0.1, axial_depth_mm=1, radial_depth_mm=0.5, passes=8),
        sensor=(Sensor(position=(0, 1), mass_g=0.5),),
    ),
    # Its flutes, diameter, helix, radial depth and length are all beyond the shipped model's ranges.
    "outside": Job(
        name="Long steel fin, 16-tooth side mill",
        wall=Wall(material="Steel 4140", length_mm=400, height_mm=60, thickness_mm=8),
        tool=Tool(diameter_mm=80, flutes=16, helix_deg=10),
        cut=Cut(spindle_rpm=700, feed_per_tooth_mm=0.1, axial_depth_mm=2, radial_depth_mm=2, passes=6),
        sensor=(Sensor(position=(0, 1), mass_g=0.5),),
    ),
}


def cpu_seconds() -> float:
    """With that of the child processes that have ended, which Windows does not count."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", default=list(JOBS))
    parser.add_argument("--test-cuts", type=int, default=PRESETS["job"].recipe.test_cuts)
    parser.add_argument("--cores", type=int, default=usable_cores())
    parser.add_argument("--examples", type=absolute)
    options = parser.parse_args()
    print_header("Job", "Model", "Clock / CPU, s", *MARK_COLUMNS, "Unlike its training, %")
    for job in (JOBS[key] for key in options.jobs):
        with tempfile.TemporaryDirectory() as folder:
            start, cpu_start = time.perf_counter(), cpu_seconds()
            path = train(
                PRESETS["job"].recipe_for(job).changed(test_cuts=options.test_cuts),
                out=Path(folder, "model.safetensors"),
                examples_folder=options.examples,
                cores=options.cores,
                report=lambda _: None,
                cancelled=lambda: False,
            )
            spent = time.perf_counter() - start, cpu_seconds() - cpu_start
            info = read_info(path)
        for name, times, marks in (("Shipped", "", info.baseline), ("Trained", spent, info.calibration)):
            print_row(job.name, name, times, *score_cells(marks.overall.scores.values()), 100 * marks.unfamiliar)


if __name__ == "__main__":
    main()
