"""A few seconds of the demo cut as files, and ways to run them, for tests of the worker and the commands."""

import sys
from dataclasses import replace
from functools import cache

from engine.physics.simulator import demo_scenario, save_cut, simulate
from engine.worker import Worker

WALLWATCH = [sys.executable, "-c", "from engine.cli import main; main()"]
RESULTS = ("estimates.csv", "states.csv", "draws.bin")


@cache
def short_cut(rate_hz=25600):
    """Half a second of air, then 2.5 s of cutting."""
    return simulate(replace(demo_scenario(), rate_hz=rate_hz, air_s=0.5, longest_s=3.0))


def saved_cut(folder, rate_hz=25600):
    save_cut(short_cut(rate_hz), folder)
    return folder / "cut.flac"


def carry_out(plan, **changes):
    """Every message of the run."""
    worker, messages = Worker(replace(plan, **changes)), []
    worker.subscribe(messages.append)
    worker.run()
    return messages


def results(folder):
    return {name: (folder / name).read_bytes() for name in RESULTS}
