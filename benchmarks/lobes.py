"""The stability lobes against the time-domain simulator on the usual 922 Hz benchmark, and their speed.

python -m benchmarks.lobes [agreement | time]
"""

import argparse
import math
import time
from collections.abc import Callable
from itertools import product

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.belief import Belief
from engine.estimation.lobes import DEPTHS, DRAWS, chatter_map
from engine.estimation.update import Update
from engine.job import Cut, Job, Mode, Tool, Wall
from engine.physics.cutter import Cutter
from engine.physics.simulator import Scenario, excerpt, random_scenario
from engine.physics.simulator.scenario import ExtraMode, Process
from engine.physics.stability import Dynamics, growth_rate

FREQUENCY_HZ, DAMPING, MASS_KG = 922.0, 0.011, 0.03993
RPM = np.linspace(5000, 25000, 41)
DEPTH_MM = np.linspace(0.5, 10, 20)
SIMULATED_S = 1.5
CHATTER_ABOVE = 0.05  # The faint force noise alone stays far below this.


def benchmark_job(immersion: float, rpm: float = 15000, depth_mm: float = 1) -> Job:
    cut = Cut(
        spindle_rpm=rpm,
        feed_per_tooth_mm=0.1,
        axial_depth_mm=depth_mm,
        radial_depth_mm=10 * immersion,
        passes=1,
        tangential_coefficient_mpa=600,
        normal_coefficient_mpa=200,
        process_damping_n_per_mm=0,
    )
    return Job(tool=Tool(diameter_mm=10, flutes=2, helix_deg=0), cut=cut)


def predicted(immersion: float, along_feed: bool, rpm: FloatArray, depth_mm: FloatArray) -> FloatArray:
    cutter = Cutter.of(benchmark_job(immersion))
    assert cutter
    mode = np.array([FREQUENCY_HZ, DAMPING, MASS_KG**-0.5]).reshape(3, 1, 1)
    return growth_rate(cutter, Dynamics(*mode, along_feed=(along_feed,)), rpm, depth_mm / 1e3)[0]


def chatters(immersion: float, along_feed: bool, rpm: float, depth_mm: float) -> bool:
    long_block = Wall(length_mm=1000, height_mm=100, thickness_mm=100)
    job = benchmark_job(immersion, rpm, depth_mm).model_copy(update={"wall": long_block})
    mode = ExtraMode(FREQUENCY_HZ, DAMPING, MASS_KG**-0.5, (1.0,), along_feed)
    scenario = Scenario(job, job, 16000, modes=(), extra_modes=(mode,), process=Process(force_noise=1e-3))
    return excerpt(scenario, np.random.default_rng(0), SIMULATED_S, progress=0.9).regeneration > CHATTER_ABOVE


def best_time_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def map_time_s(job: Job, **options: object) -> float:
    update = Update(1, 0.1, 0, State.AIR, belief=Belief.of(job))
    return best_time_s(lambda: chatter_map(job, update, **options))


def print_agreement() -> None:
    print(f"Agreement with time-domain simulation on {len(RPM)} speeds x {len(DEPTH_MM)} depths")
    for immersion, along_feed in product((1.0, 0.05), (True, False)):
        simulated = np.array([[chatters(immersion, along_feed, rpm, depth) for depth in DEPTH_MM] for rpm in RPM])
        agreement = np.mean(simulated == (predicted(immersion, along_feed, RPM, DEPTH_MM) > 0))
        print(
            f"  immersion {immersion:4.0%}, mode along the {'feed  ' if along_feed else 'normal'}: {agreement:.1%}"
            f" ({simulated.mean():.0%} of the points chatter)"
        )


def print_times() -> None:
    print(f"Processor time for 100 speeds x {DRAWS} draws x {DEPTHS} depths")
    stiffness = MASS_KG * (math.tau * FREQUENCY_HZ) ** 2 / 1e6
    mode = Mode(frequency_hz=FREQUENCY_HZ, damping_ratio=DAMPING, stiffness_n_per_um=stiffness)
    for immersion in (1.0, 0.05):
        job = benchmark_job(immersion).model_copy(update={"mode": (mode,)})
        print(f"  922 Hz, immersion {immersion:4.0%}: {map_time_s(job, rpm=(5000, 25000), max_depth_mm=10):.2f} s")
    for family in ("fast-rib", "finishing", "titanium", "slow-wall", "no-flight"):
        print(f"  {family}: {map_time_s(random_scenario(np.random.default_rng(0), family=family).job):.2f} s")


def main() -> None:
    parts = {"agreement": print_agreement, "time": print_times}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=parts, help="only this; default: both")
    chosen = parser.parse_args().part
    for name in [chosen] if chosen else parts:
        parts[name]()


if __name__ == "__main__":
    main()
