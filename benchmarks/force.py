"""Modal stiffness from a 1 kHz dynamometer on simulated cuts: `python -m benchmarks.force [CUTS PER FAMILY]`.

The route is given the true frequencies, dampings and ratios of shapes, so that the errors are its own.
"""

import sys
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from engine.dsp.ring import Ring
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.force_route import ForceResponse, ForceRoute
from engine.estimation.intervals import interval_around
from engine.job import Sensor
from engine.physics.simulator import Scenario, SimulatedCut, random_scenario, simulate
from engine.physics.simulator.structure import Structure

FAMILIES = ("slow-wall", "titanium", "override", "fast-rib", "thinning", "noisy")
SCORED_MODES = 3


def with_dynamometer(family: str, seed: int) -> Scenario:
    scenario = random_scenario(np.random.default_rng(seed), family=family)
    dynamometer = Sensor(channel=2, kind="force", bandwidth_hz=1000)
    job, actual = (
        each.model_copy(
            update={"sensor": (*each.sensor, dynamometer), "cut": each.cut.model_copy(update={"passes": 1})}
        )
        for each in (scenario.job, scenario.actual)
    )
    extras = tuple(replace(mode, at_sensors=(*mode.at_sensors, 0.0)) for mode in scenario.extra_modes)
    return replace(scenario, job=job, actual=actual, channels=2 * scenario.channels, extra_modes=extras)


def responses(scenario: Scenario, cut: SimulatedCut) -> Iterator[tuple[ForceResponse, list[float], float]]:
    """At each stable instant of the first pass: the response, the true stiffnesses and the seconds taken."""
    route, truth = ForceRoute.of(cut.job, rate_hz=cut.rate_hz), cut.truth
    assert route
    ring, structure = Ring(route.history_samples, 2), Structure(scenario, 0, 0, np.linspace(0, 1, 17))
    for row in np.flatnonzero((truth.state == "stable") & (truth.pass_number == 1)):
        ring.write(cut.signal[ring.count : round(truth.time_s[row] * cut.rate_hz)])
        wall = structure.at(truth.progress[[row]])
        frequency, at_tool = truth.frequency_hz[row], truth.shape_at_tool[row]
        order = np.argsort(wall.frequency_hz[0, : len(scenario.modes)])[: len(frequency)]
        modes = [
            ModeEstimate(n, Status.TRACKED, interval_around(hz, 1e-3), interval_around(damping, 0.05), shape)
            for n, (hz, damping, shape) in enumerate(zip(frequency, truth.damping_ratio[row], at_tool, strict=True), 1)
        ]
        start = time.process_time()
        response = route.measure(
            ring,
            samples=cut.rate_hz // 2,
            rpm=truth.spindle_rpm[row],
            pass_index=0,
            modes=modes,
            shape_at_sensor=np.abs(wall.at_sensors[0, 0, order]),
        )
        if response:
            yield response, list((2 * np.pi * frequency / at_tool) ** 2), time.process_time() - start


def main(cuts: int = 5) -> None:
    print("family      updates  dropped  mode  reported  median error  within 10 %  covered  ms (median, p95)")
    for family in FAMILIES:
        scenarios = [with_dynamometer(family, seed) for seed in range(cuts)]
        rows = [row for scenario in scenarios for row in responses(scenario, simulate(scenario))]
        dropped = np.mean([not response.used for response, _, _ in rows])
        ms = 1e3 * np.quantile([seconds for _, _, seconds in rows], (0.5, 0.95))
        for number in range(1, SCORED_MODES + 1):
            pairs = [(r.stiffness_n_per_m[number], k[number - 1]) for r, k, _ in rows if number in r.stiffness_n_per_m]
            if pairs:
                error = np.array([abs(interval.value / true - 1) for interval, true in pairs])
                covered = np.mean([interval.low <= true <= interval.high for interval, true in pairs])
                print(
                    f"{family:11} {len(rows):7} {dropped:8.0%} {number:5} {len(pairs) / len(rows):9.0%} "
                    f"{np.median(error):13.1%} {np.mean(error < 0.1):12.0%} {covered:8.0%}  {ms[0]:.2f}, {ms[1]:.2f}"
                )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
