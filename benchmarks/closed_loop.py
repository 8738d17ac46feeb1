"""Time in chatter when the speed follows the advice, against a tap test and the usual rule.

python -m benchmarks.closed_loop [--walls 50] [--first-seed 0] [--no-tap]

The walls are the first of the "chatter-prone" family that chatter at their programmed speed. Every strategy cuts the
same walls at the same depth, chooses from the same speeds, and changes speed only between passes.
"""

import argparse
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.dsp.frontend import FrontEnd
from engine.dsp.ring import Ring
from engine.estimation.advisor import Advisor
from engine.estimation.belief import Belief
from engine.estimation.posterior import Posterior
from engine.estimation.speed_risk import by_lobes
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.job import Job, Machine, Mode
from engine.monitor import Monitor
from engine.physics.cutter import Cutter
from engine.physics.simulator import Scenario, SimulatedCut, Simulation, random_scenario
from engine.physics.simulator.planning import true_dynamics
from engine.physics.simulator.structure import Structure
from engine.physics.simulator.truth import CHATTER_ABOVE, TRUTH_INTERVAL_S
from engine.physics.stability import Dynamics

SPEED_RANGE = (1 / 1.1, 1 / 0.9)  # No pass's time changes by more than 10 %.
SPEEDS = 41
CHATTERS = 0.1  # Of a job's or a pass's cutting time.
TAP_MODES = 4
LONGEST_LEAD_S = 3.0


class Strategy:
    """Keeps one speed."""

    def __init__(self, rpm: float) -> None:
        self.rpm = rpm

    def hear(self, cut: SimulatedCut) -> None:
        pass


class UsualRule(Strategy):
    """After chatter, the nearest speed in range that puts a tooth harmonic on the chatter frequency."""

    def __init__(self, job: Job, rate_hz: int) -> None:
        super().__init__(job.cut.spindle_rpm)
        self._job, self._front = job, FrontEnd(job, rate_hz=rate_hz, clip_level=None)
        self._ring, self._step = Ring(self._front.history_samples, 1), round(UPDATE_INTERVAL_S * rate_hz)

    def hear(self, cut: SimulatedCut) -> None:
        heard = []
        for block in np.split(cut.signal, range(-self._ring.count % self._step, len(cut.signal), self._step)):
            self._ring.write(block)
            if len(block) and self._ring.count % self._step == 0:
                condition = self._front.assess(self._ring)
                heard += [condition.chatter_hz] if condition.state == State.CHATTER and condition.chatter_hz else []
        if heard:
            speeds = 60 * np.sort(heard)[len(heard) // 2] / (self._job.tool.flutes * np.arange(1, 100))
            allowed = np.clip(speeds, self._job.machine.min_rpm, self._job.machine.max_rpm)
            self.rpm = float(allowed[np.argmin(100 * np.abs(allowed - speeds) + np.abs(allowed - self.rpm))])


class FollowAdvice(Strategy):
    """The real monitor and advisor. Where a smaller depth is advised, the depth stays and the speed is taken."""

    def __init__(self, job: Job, rate_hz: int, posterior: Posterior) -> None:
        self._monitor, self._advisor = Monitor(job, rate_hz=rate_hz, posterior=posterior), Advisor(job)
        super().__init__(
            self._advisor.advise(Update(0, 0, 0, State.AIR, belief=Belief.of(job))).rpm or job.cut.spindle_rpm
        )
        self.states: list[State] = []

    def hear(self, cut: SimulatedCut) -> None:
        for update in self._monitor.feed(cut.signal):
            advice = self._advisor.advise(update)
            self.states.append(update.state)
        self.rpm = advice.rpm or self.rpm


@dataclass
class Outcome:
    rpm: list[float] = field(default_factory=list)
    cutting: list[np.ndarray] = field(default_factory=list)  # Per pass, each tenth of a second.
    chatter: list[np.ndarray] = field(default_factory=list)

    @property
    def chatter_s(self) -> float:
        return TRUTH_INTERVAL_S * np.concatenate(self.chatter).sum()

    @property
    def cutting_s(self) -> float:
        return TRUTH_INTERVAL_S * np.concatenate(self.cutting).sum()

    def chattered(self, index: int) -> bool:
        return self.chatter[index].sum() > CHATTERS * self.cutting[index].sum()


def run(scenario: Scenario, strategy: Strategy, seed: int) -> Outcome:
    simulation, outcome = Simulation(scenario, seed), Outcome()
    while not simulation.finished:
        outcome.rpm.append(strategy.rpm)
        cut = simulation.next_pass(strategy.rpm)
        strategy.hear(cut)
        outcome.cutting.append(cut.truth.in_cut)
        outcome.chatter.append(cut.truth.in_cut & (cut.truth.regeneration > CHATTER_ABOVE))
    return outcome


def walls(first_seed: int) -> Iterator[tuple[int, Scenario, Outcome]]:
    for seed in count(first_seed):
        scenario = random_scenario(np.random.default_rng(seed), family="chatter-prone")
        rpm = scenario.job.cut.spindle_rpm
        machine = Machine(min_rpm=math.ceil(SPEED_RANGE[0] * rpm), max_rpm=math.floor(SPEED_RANGE[1] * rpm))
        scenario = replace(scenario, job=scenario.job.model_copy(update={"machine": machine}), longest_s=None)
        programmed = run(scenario, Strategy(rpm), seed)
        if programmed.chatter_s > CHATTERS * programmed.cutting_s:
            yield seed, scenario, programmed


def tap_test(scenario: Scenario) -> Dynamics:
    """A perfect one: the uncut wall's true modes at nine places along its top."""
    modes = Structure(scenario, 0, 0, np.array([0.0, 1e-6])).at(np.zeros(1))
    uncut = scenario.plate.modes(build=scenario.build, count=len(scenario.modes))
    shapes = uncut.at(np.linspace(0, 1, 9), scenario.path.position(0, 0)[1]).T
    return Dynamics(
        *np.broadcast_arrays(
            modes.frequency_hz[:, : shapes.shape[1]], modes.damping_ratio[:, : shapes.shape[1]], shapes
        )
    )


def best_fixed(job: Job, cutter: Cutter, dynamics: Dynamics, scale: float) -> float:
    """By the advisor's own measure of a good speed, with the spindle's error known."""
    speeds = np.linspace(job.machine.min_rpm, job.machine.max_rpm, SPEEDS)
    return float(speeds[by_lobes(cutter, dynamics, speeds * scale, job.cut.axial_depth_mm / 1e3).cost.argmin()])


def lead_times_s(outcome: Outcome, states: list[State]) -> list[float]:
    """For each chatter that begins after half a second or more of stable cutting, how long WARNING came before it."""
    cutting, chatter = np.concatenate(outcome.cutting), np.concatenate(outcome.chatter)
    calm, leads = cutting & ~chatter, []
    for onset in np.flatnonzero(chatter[:-1] & chatter[1:]):
        if onset >= 5 and calm[onset - 5 : onset].all():
            back = range(onset - 1, max(onset - 1 - round(LONGEST_LEAD_S / TRUTH_INTERVAL_S), -1), -1)
            run_up = next((i for i in back if not calm[i]), back[-1] - 1) + 1
            first = next((i for i in range(run_up, onset) if states[i] == State.WARNING), onset)
            leads.append((onset - first) * TRUTH_INTERVAL_S)
    return leads


def upset(scenario: Scenario, advised: Outcome, seed: int) -> FloatArray:
    """Changes of speed made when the old one would have been stable, and how many of those passes then chattered."""
    lagging, tally = Simulation(scenario, seed), np.zeros(2)
    for index, (old, new) in enumerate(zip([advised.rpm[0], *advised.rpm], advised.rpm, strict=False)):
        truth = lagging.next_pass(old).truth
        stable = (truth.regeneration[truth.in_cut] > CHATTER_ABOVE).mean() <= CHATTERS
        tally += np.array([1, advised.chattered(index) and old != new]) * stable
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--walls", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-tap", action="store_true", help="Keep the tap test from Wallwatch.")
    options = parser.parse_args()
    posterior = Posterior.load(None, compute="cpu")
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    leads, upsets, warned = [], np.zeros(2), []
    for seed, scenario, programmed in islice(walls(options.first_seed), options.walls):
        job, tap, scale = scenario.job, tap_test(scenario), scenario.spindle.speed_scale
        tapped = zip(tap.frequency_hz[0, :TAP_MODES], tap.damping_ratio[0, :TAP_MODES], strict=True)
        modes = () if options.no_tap else tuple(Mode(frequency_hz=hz, damping_ratio=z) for hz, z in tapped)
        advice = FollowAdvice(job.model_copy(update={"mode": modes}), scenario.rate_hz, posterior)
        whole_job = true_dynamics(scenario, list(range(scenario.passes)))
        strategies = {
            "best fixed speed from a tap test": Strategy(best_fixed(job, Cutter.of(job), tap, scale)),
            "best fixed speed in hindsight": Strategy(best_fixed(job, scenario.cutter(0), whole_job, scale)),
            "harmonic on the chatter frequency": UsualRule(job, scenario.rate_hz),
            "advice": advice,
        }
        results = {"programmed speed": programmed} | {name: run(scenario, s, seed) for name, s in strategies.items()}
        for name, outcome in results.items():
            outcomes[name].append(outcome)
        advised = results["advice"]
        leads += lead_times_s(advised, advice.states)
        upsets += upset(scenario, advised, seed)
        for index, states in enumerate(np.split(advice.states, np.cumsum([len(c) for c in advised.cutting])[:-1])):
            if not advised.chatter[index].any():
                warned += [
                    s == State.WARNING for s, cutting in zip(states, advised.cutting[index], strict=False) if cutting
                ]
        print(f"seed {seed:3}:", *(f"{outcome.chatter_s:5.1f}" for outcome in results.values()), "s", flush=True)

    print(f"\n{'':36}chatter, s   of the cut   cutting time against programmed")
    for name, results in outcomes.items():
        chatter_s, cutting_s = np.transpose([(outcome.chatter_s, outcome.cutting_s) for outcome in results])
        change = cutting_s / [outcome.cutting_s for outcome in outcomes["programmed speed"]] - 1
        print(
            f"{name:36}{chatter_s.sum():10.1f}{chatter_s.sum() / cutting_s.sum():13.1%}"
            f"   {change.mean():+.1%} (walls from {change.min():+.1%} to {change.max():+.1%})"
        )
    print(f"Advice upset {upsets[1]:.0f} of {upsets[0]:.0f} passes that would have been stable at the speed before.")
    early = [lead for lead in leads if lead > 0]
    print(
        f"WARNING came before {len(early)} of {len(leads)} onsets of chatter within a pass,"
        f" by a median of {np.median(early or 0):.1f} s.\n"
        f"WARNING showed in {np.mean(warned):.1%} of the time in stable passes."
    )


if __name__ == "__main__":
    main()
