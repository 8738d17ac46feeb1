"""Modal stiffness from a 1 kHz dynamometer on simulated cuts: `python -m benchmarks.force`."""

import argparse
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.cuts import Cut
from benchmarks.scoring import MARKED_MODES, follow, pair
from benchmarks.tables import print_header, print_row
from engine.dsp.ring import Ring
from engine.estimation.estimates import ModeEstimate, Status
from engine.estimation.force_route import ForceResponse, ForceRoute
from engine.estimation.intervals import interval_around
from engine.estimation.posterior import Posterior
from engine.job import Sensor
from engine.physics.simulator import Scenario, SimulatedCut, random_scenario, simulate
from engine.physics.simulator.structure import Structure

FAMILIES = ("slow-wall", "titanium", "override", "fast-rib", "thinning", "noisy")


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


def responses(scenario: Scenario, cut: SimulatedCut) -> Iterator[tuple[ForceResponse, list[float]]]:
    """At each stable instant of the first pass: the response given the true modes, and the true stiffnesses."""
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
        response = route.measure(
            ring,
            samples=cut.rate_hz // 2,
            rpm=truth.spindle_rpm[row],
            pass_index=0,
            modes=modes,
            shape_at_sensor=np.abs(wall.at_sensors[0, 0, order]),
        )
        if response:
            yield response, list((2 * np.pi * frequency / at_tool) ** 2)


def monitored(cut: SimulatedCut, posterior: Posterior) -> Iterator[tuple[ForceResponse, list[float]]]:
    """As a user gets it: each response from the job and the signal alone, numbered like the true modes."""
    truth = cut.truth
    for row, (update, _) in zip(range(len(truth.time_s)), follow(Cut.of("", cut), posterior), strict=False):
        if update.response and truth.state[row] == "stable":
            frequency, found = truth.frequency_hz[row], update.modes
            partners = pair(frequency, np.array([mode.frequency_hz.value for mode in found]))
            paired = {n: found[i].stiffness_n_per_m for n, i in enumerate(partners, 1) if i >= 0}
            response = replace(update.response, stiffness_n_per_m={n: k for n, k in paired.items() if k})
            yield response, list((2 * np.pi * frequency / truth.shape_at_tool[row]) ** 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--families", nargs="+", default=FAMILIES)
    parser.add_argument("--seeds", type=int, default=3, help="cuts of each family")
    parser.add_argument("--true-modes", action="store_true", help="give the route the true modes: its own error")
    options = parser.parse_args()
    posterior = None if options.true_modes else Posterior.load(None, "cpu")
    print_header(
        "family", "updates", "dropped, %", "mode", "reported, %", "error median / p90, %", "within 10 %", "cover"
    )
    for family in options.families:
        rows: list[tuple[ForceResponse, list[float]]] = []
        for seed in range(options.seeds):
            scenario = with_dynamometer(family, seed)
            cut = simulate(scenario)
            rows += monitored(cut, posterior) if posterior else responses(scenario, cut)
        dropped = 100 * np.mean([not response.used for response, _ in rows])
        for number in range(1, MARKED_MODES + 1):
            pairs = [(r.stiffness_n_per_m[number], k[number - 1]) for r, k in rows if number in r.stiffness_n_per_m]
            if pairs:
                error = np.array([100 * abs(interval.value / true - 1) for interval, true in pairs])
                covered = np.mean([interval.low <= true <= interval.high for interval, true in pairs])
                marks = tuple(np.quantile(error, (0.5, 0.9))), 100 * np.mean(error < 10), 100 * covered
                print_row(family, len(rows), dropped, number, 100 * len(pairs) / len(rows), *marks)


if __name__ == "__main__":
    main()
