"""Simulated examples and marks, for the benchmarks that train."""

import argparse
import tempfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.cores import usable_cores
from engine.diffusion.calibration import Score, score
from engine.estimation.posterior import decode
from engine.physics.ranges import Ranges
from engine.training.dataset import Examples
from engine.training.library import make_folder
from engine.training.simulation import Simulator

MARK_COLUMNS = ("Median error f / damping, %", "Median 90 % width f / damping, %", "90 % coverage f / damping")


def absolute(text: str) -> Path:
    return Path(text).resolve()


def add_example_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cuts", type=int, default=5000, help="cuts to train on")
    parser.add_argument("--test-cuts", type=int, default=300)
    parser.add_argument("--examples", type=absolute, help="a folder that keeps the simulated examples between runs")


def simulated(options: argparse.Namespace, *, held_back: bool) -> Examples:
    cuts = options.test_cuts if held_back else options.cuts
    with tempfile.TemporaryDirectory() as temporary:
        folder = make_folder(options.examples or Path(temporary))
        with Simulator(Ranges(), (), folder, cores=usable_cores()) as simulator:
            found = simulator.examples(
                cuts, seed=0, held_back=held_back, report=lambda _: None, cancelled=lambda: False
            )
    print(f"{len(found.y):,} {'test' if held_back else 'training'} examples from {cuts:,} cuts")
    return found


def thinned(examples: Examples, count: int) -> Examples:
    rows = np.random.default_rng(0).permutation(len(examples.y))[:count]
    return Examples(*(column[rows] for column in vars(examples).values()))


def mark_cells(draws: FloatArray, examples: Examples) -> list[str]:
    """The cells under MARK_COLUMNS."""
    truth = decode(examples.x0[:, None], examples.reference)
    pairs = zip(decode(draws, examples.reference), truth, strict=True)
    return score_cells([score(values, true[:, 0]) for values, true in pairs])


def score_cells(scores: Collection[Score]) -> list[str]:
    return [
        " / ".join(f"{100 * getattr(each, name):.3g}" for each in scores)
        for name in ("median_error", "median_width", "coverage_90")
    ]
