"""Time in chatter when the speed follows the advice, against a tap test and the usual rule.

python -m benchmarks.closed_loop [--walls 50] [--first-seed 0] [--range 20] [--no-tap] [--no-wall]

The walls are the first of the "chatter-prone" family that chatter at their programmed speed. Every strategy cuts the
same walls at the same depth, and changes speed only between passes. A tap test chooses one fixed speed that keeps the
cycle time within 10 %, and another from the whole range. Advice is also followed on walls that are stable as
programmed, to see whether it upsets them.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice

import numpy as np
from scipy.ndimage import binary_opening

from benchmarks.tables import print_header, print_row
from engine.arrays import BoolArray, FloatArray
from engine.dsp.condition import State
from engine.dsp.frontend import FrontEnd
from engine.dsp.ring import Ring
from engine.estimation.advisor import Advisor
from engine.estimation.belief import Belief
from engine.estimation.lobes import TELLING_GROWTH_PER_S
from engine.estimation.posterior import Posterior
from engine.estimation.speed_risk import by_lobes
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.job import Job, Machine, Mode
from engine.monitor import Monitor
from engine.physics.cutter import Cutter
from engine.physics.simulator import Scenario, SimulatedCut, Simulation, Truth, random_scenario
from engine.physics.simulator.structure import Structure
from engine.physics.simulator.truth import CHATTER_ABOVE, TRUTH_INTERVAL_S
from engine.physics.stability import Dynamics, growth_rate

SPEEDS = 81
CHATTERS = 0.1  # Of a job's or a pass's cutting time.
TAP_MODES = 4
LONGEST_LEAD_S = 3.0
STABLE_FAMILIES = ("fast-rib", "alternate", "finishing")
TAP = "fixed speed from a tap test, within 10 %"
FREE_TAP = "fixed speed from a tap test, whole range"
SAME_TIME = (1 / 1.1, 1 / 0.9)  # The fixed speeds that change the cutting time by at most 10 %.
ADVICE = "advice"


class Strategy:
    """Keeps one speed."""

    def __init__(self, rpm: float) -> None:
        self.rpm = rpm

    def hear(self, cut: SimulatedCut) -> None:
        pass


class AllKnowing(Strategy):
    """For each pass the speed at which the least of it is unstable, from the true wall, tool and cutting force."""

    def __init__(self, scenario: Scenario) -> None:
        super().__init__(scenario.job.cut.spindle_rpm)
        self._scenario, self._passes = scenario, iter(range(scenario.passes))
        self.hear(None)

    def hear(self, cut: SimulatedCut | None) -> None:
        scenario, index = self._scenario, next(self._passes, None)
        if index is None:
            return
        modes = Structure(scenario, 0, index, np.linspace(0, 1, 5)).at(np.linspace(0, 1, 13))
        along_feed = (False,) * len(scenario.modes) + tuple(mode.along_feed for mode in scenario.extra_modes)
        dynamics = Dynamics(modes.frequency_hz, modes.damping_ratio, modes.at_tool, along_feed)
        for speeds in (np.array([self.rpm]), speeds_of(scenario.job)):
            true_rpm, depth_m = speeds * scenario.spindle.speed_scale, scenario.job.cut.axial_depth_mm / 1e3
            growth = growth_rate(scenario.cutter(index), dynamics, true_rpm, depth_m)[:, :, 0]
            self.rpm = float(speeds[np.lexsort([growth.max(axis=0), (growth > 0).sum(axis=0)])[0]])
            if growth.max() < -2 * TELLING_GROWTH_PER_S:
                break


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


class Watched(Strategy):
    """Keeps one speed under the real monitor."""

    def __init__(self, job: Job, rate_hz: int, posterior: Posterior) -> None:
        super().__init__(job.cut.spindle_rpm)
        self._monitor = Monitor(job, rate_hz=rate_hz, posterior=posterior)
        self.states: list[State] = []

    def hear(self, cut: SimulatedCut) -> None:
        for update in self._monitor.feed(cut.signal):
            self.states.append(update.state)
            self.see(update)

    def see(self, update: Update) -> None:
        pass


class FollowAdvice(Watched):
    """Takes the advice that stands between passes. Where a smaller depth is advised, it takes only the speed."""

    def __init__(self, job: Job, rate_hz: int, posterior: Posterior) -> None:
        super().__init__(job, rate_hz, posterior)
        self._advisor = Advisor(job)
        self.see(Update(0, 0, 0, State.AIR, belief=Belief.of(job)))
        self.rpm = self._advice.rpm or self.rpm

    def hear(self, cut: SimulatedCut) -> None:
        super().hear(cut)
        self.rpm = self._advice.rpm or self.rpm

    def see(self, update: Update) -> None:
        self._advice = self._advisor.advise(update)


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

    @property
    def cycle_s(self) -> float:
        return TRUTH_INTERVAL_S * sum(map(len, self.cutting))

    def chattered(self, index: int) -> bool:
        return self.chatter[index].sum() > CHATTERS * self.cutting[index].sum()


def chattering(truth: Truth) -> BoolArray:
    """One rough tenth of a second alone is the tool's entry or exit, which a stable cut shows too."""
    return binary_opening(truth.in_cut & (truth.regeneration > CHATTER_ABOVE), np.ones(2))


def run(scenario: Scenario, strategy: Strategy, seed: int, passes: int | None = None) -> Outcome:
    simulation, outcome = Simulation(scenario, seed), Outcome()
    while not simulation.finished and len(outcome.rpm) != passes:
        outcome.rpm.append(strategy.rpm)
        cut = simulation.next_pass(strategy.rpm)
        strategy.hear(cut)
        outcome.cutting.append(cut.truth.in_cut)
        outcome.chatter.append(chattering(cut.truth))
    return outcome


def walls(first_seed: int, share: float, *, stable: bool) -> Iterator[tuple[int, Scenario, Outcome]]:
    """With speeds allowed this share either side of the programmed one."""
    for seed in count(first_seed):
        family = STABLE_FAMILIES[seed % len(STABLE_FAMILIES)] if stable else "chatter-prone"
        scenario = random_scenario(np.random.default_rng(seed), family=family)
        rpm = scenario.job.cut.spindle_rpm
        machine = Machine(min_rpm=round((1 - share) * rpm), max_rpm=round((1 + share) * rpm))
        scenario = replace(scenario, job=scenario.job.model_copy(update={"machine": machine}), longest_s=None)
        programmed = run(scenario, Strategy(rpm), seed)
        calm = not any(map(programmed.chattered, range(scenario.passes)))
        if calm if stable else programmed.chatter_s > CHATTERS * programmed.cutting_s:
            yield seed, scenario, programmed


def speeds_of(job: Job) -> FloatArray:
    return np.linspace(job.machine.min_rpm, job.machine.max_rpm, SPEEDS)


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


def best_fixed(scenario: Scenario) -> dict[str, float]:
    """From the tap test, by the advisor's own measure of a good speed, with the spindle's error known."""
    job, speeds = scenario.job, speeds_of(scenario.job)
    risk = by_lobes(
        Cutter.of(job), tap_test(scenario), speeds * scenario.spindle.speed_scale, job.cut.axial_depth_mm / 1e3
    )
    in_time = np.clip(speeds, *np.multiply(SAME_TIME, job.cut.spindle_rpm)) == speeds
    return {TAP: speeds[in_time][risk.cost[in_time].argmin()], FREE_TAP: speeds[risk.cost.argmin()]}


def as_told(scenario: Scenario, options: argparse.Namespace) -> Job:
    """The job that Wallwatch gets: the drawing, and the frequencies and damping of the same tap test."""
    tap = tap_test(scenario)
    tapped = zip(tap.frequency_hz[0, :TAP_MODES], tap.damping_ratio[0, :TAP_MODES], strict=True)
    modes = () if options.no_tap else tuple(Mode(frequency_hz=hz, damping_ratio=z) for hz, z in tapped)
    return scenario.job.model_copy(update={"mode": modes, "wall": None if options.no_wall else scenario.job.wall})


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


def warned_in_stable_passes(outcome: Outcome, states: list[State]) -> list[bool]:
    by_pass = np.split(states, np.cumsum([len(cutting) for cutting in outcome.cutting])[:-1])
    return [
        state == State.WARNING
        for heard, cutting, chatter in zip(by_pass, outcome.cutting, outcome.chatter, strict=True)
        for state in compress(heard, cutting)
        if not chatter.any()
    ]


def upsets(scenario: Scenario, advised: Outcome, seed: int) -> list[bool]:
    """For each change of speed made when the old one would have been stable, whether that pass then chattered."""
    speeds = list(zip([scenario.job.cut.spindle_rpm, *advised.rpm], advised.rpm, strict=False))
    changes = [index for index, (old, new) in enumerate(speeds) if old != new]
    lagging, found = Simulation(scenario, seed), []
    for index, (old, _) in enumerate(speeds[: max(changes, default=-1) + 1]):
        truth = lagging.next_pass(old).truth
        if index in changes and chattering(truth)[truth.in_cut].mean() <= CHATTERS:
            found.append(advised.chattered(index))
    return found


def print_outcomes(outcomes: dict[str, list[Outcome]]) -> None:
    chatter_s = {name: np.array([outcome.chatter_s for outcome in results]) for name, results in outcomes.items()}
    resampled = np.random.default_rng(0).integers(len(outcomes[TAP]), size=(2000, len(outcomes[TAP])))
    print_header(
        "Strategy",
        "Chatter, s",
        "Of the cut, %",
        "Advice over it (90 % bootstrap)",
        "Cycle time, %: mean / least / most",
    )
    for name, results in outcomes.items():
        total_s, cutting_s = chatter_s[name].sum(), sum(outcome.cutting_s for outcome in results)
        ratios = chatter_s[ADVICE][resampled].sum(axis=1) / chatter_s[name][resampled].sum(axis=1).clip(
            TRUTH_INTERVAL_S
        )
        low, high = np.quantile(ratios, (0.05, 0.95))
        ratio = f"{chatter_s[ADVICE].sum() / max(total_s, TRUTH_INTERVAL_S):.2f} ({low:.2f} to {high:.2f})"
        change = [100 * (a.cycle_s / b.cycle_s - 1) for a, b in zip(results, outcomes["programmed speed"], strict=True)]
        spread = tuple(f"{figure(change):+.1f}" for figure in (np.mean, min, max))
        print_row(name, f"{total_s:.1f}", f"{100 * total_s / cutting_s:.1f}", ratio * (name != ADVICE), spread)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--walls", type=int, default=50)
    parser.add_argument("--stable-walls", type=int, default=15)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--range", type=float, default=20, help="per cent either side of the programmed speed")
    parser.add_argument("--no-tap", action="store_true", help="keep the tap test from Wallwatch")
    parser.add_argument("--no-wall", action="store_true", help="keep the drawing from Wallwatch")
    options = parser.parse_args()
    posterior = Posterior.load(None, compute="cpu")
    outcomes: dict[str, list[Outcome]] = defaultdict(list)
    leads, warned, upset = [], [], []
    for seed, scenario, programmed in islice(
        walls(options.first_seed, options.range / 100, stable=False), options.walls
    ):
        job = as_told(scenario, options)
        advice, watched = (kind(job, scenario.rate_hz, posterior) for kind in (FollowAdvice, Watched))
        strategies = {
            **{name: Strategy(float(rpm)) for name, rpm in best_fixed(scenario).items()},
            "tooth harmonic on the chatter frequency": UsualRule(scenario.job, scenario.rate_hz),
            ADVICE: advice,
            "each pass's best speed by the true lobes": AllKnowing(scenario),
        }
        results = {"programmed speed": programmed} | {name: run(scenario, s, seed) for name, s in strategies.items()}
        for name, outcome in results.items():
            outcomes[name].append(outcome)
        # Advice leaves few onsets to warn of, so they are taken from the programmed speed.
        last = max(filter(programmed.chattered, range(scenario.passes)))
        leads += lead_times_s(run(scenario, watched, seed, last + 1), watched.states)
        warned += warned_in_stable_passes(results[ADVICE], advice.states)
        upset += upsets(scenario, results[ADVICE], seed)
        seconds = " ".join(f"{outcome.chatter_s:5.1f}" for outcome in results.values())
        print(
            f"seed {seed:3}: {seconds} s; advice's cycle {results[ADVICE].cycle_s / programmed.cycle_s - 1:+.0%}",
            flush=True,
        )

    print_outcomes(outcomes)
    print(f"Advice changed a speed that would have been stable {len(upset)} times, and {sum(upset)} then chattered.")
    early = [lead for lead in leads if lead > 0]
    print(
        f"WARNING came before {len(early)} of {len(leads)} onsets of chatter within a pass,"
        f" by a median of {np.median(early or 0):.1f} s, and showed in {np.mean(warned):.1%} of stable passes' time."
    )
    moved = spoilt = 0
    for seed, scenario, _ in islice(walls(options.first_seed, options.range / 100, stable=True), options.stable_walls):
        advised = run(scenario, FollowAdvice(as_told(scenario, options), scenario.rate_hz, posterior), seed)
        moved += set(advised.rpm) != {scenario.job.cut.spindle_rpm}
        spoilt += any(map(advised.chattered, range(scenario.passes)))
    print(f"Of {options.stable_walls} stable walls, advice changed the speed on {moved}, and {spoilt} then chattered.")


if __name__ == "__main__":
    main()
