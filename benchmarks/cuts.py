"""The cuts that benchmarks run on: those in a folder, or simulated ones."""

import argparse
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from engine.arrays import FloatArray
from engine.job import Job, load_job
from engine.physics.simulator import FAMILIES, SimulatedCut, random_scenario, save_cut, simulate

MAIN_FAMILIES = (
    "slow-wall",
    "titanium",
    "override",
    "fast-rib",
    "thinning",
    "noisy",
    "chatter",
    "measured-structure",
    "microphone",
    "no-flight",
)


@dataclass(frozen=True)
class Cut:
    name: str
    job: Job
    signal: FloatArray  # (samples, sensors)
    rate_hz: int
    truth: pd.DataFrame

    @staticmethod
    def of(name: str, cut: SimulatedCut) -> "Cut":
        return Cut(name, cut.job, cut.signal, cut.rate_hz, pd.DataFrame(cut.truth.columns()))

    @property
    def family(self) -> str:
        return self.name.partition(".")[0]

    def without_wall(self) -> "Cut":
        return replace(self, job=self.job.model_copy(update={"wall": None}))


def load_cut(folder: Path) -> Cut:
    """From cut.flac, job.toml and truth.csv, as `wallwatch simulate` writes them."""
    signal, rate_hz = soundfile.read(folder / "cut.flac", always_2d=True)
    truth = pd.read_csv(folder / "truth.csv").fillna({"state": ""})
    return Cut(folder.name, load_job(folder / "job.toml"), signal, rate_hz, truth)


def load_cuts(folder: Path) -> Iterator[Cut]:
    return (load_cut(truth.parent) for truth in sorted(folder.glob("*/truth.csv")))


def simulated_cuts(families: Iterable[str], seeds: Iterable[int], cache: Path | None = None) -> Iterator[Cut]:
    """Named FAMILY.SEED. No training cut has these seeds, which are pairs."""
    with tempfile.TemporaryDirectory() as temporary:
        for family in families:
            for seed in seeds:
                folder = (cache or Path(temporary)) / f"{family}.{seed}"
                if not (folder / "truth.csv").exists():
                    rng = np.random.default_rng([seed, zlib.crc32(family.encode())])
                    save_cut(simulate(random_scenario(rng, family=family), seed), folder)
                yield load_cut(folder)


def add_cut_options(parser: argparse.ArgumentParser, families: Iterable[str] = MAIN_FAMILIES) -> None:
    parser.add_argument("folder", nargs="?", type=Path, help="a folder of cuts with their truth; default: simulate")
    parser.add_argument("--families", nargs="+", help="only these; 'all' simulates every family")
    parser.add_argument("--seeds", type=int, default=2, help="simulated cuts of each family")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the simulated cuts between runs")
    parser.set_defaults(usual_families=tuple(families))


def chosen_cuts(options: argparse.Namespace) -> Iterator[Cut]:
    families = list(FAMILIES) if options.families == ["all"] else options.families
    if options.folder:
        return (cut for cut in load_cuts(options.folder) if not families or cut.family in families)
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    return simulated_cuts(families or options.usual_families, seeds, options.cache)
