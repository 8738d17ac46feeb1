"""A whole simulated recording, pass by pass."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from engine.arrays import BoolArray, FloatArray
from engine.job import Job, save_job
from engine.physics.simulator.chain import Background, Noise, digitise, quiet_level
from engine.physics.simulator.mill import Mill, Stretch
from engine.physics.simulator.motion import Motion, Wander, at_rest, plan_pass, progress_at, stroke
from engine.physics.simulator.scenario import TRUTH_MODES, Scenario
from engine.physics.simulator.structure import Structure
from engine.physics.simulator.truth import CHATTER_ABOVE, STABLE_BELOW, TRUTH_INTERVAL_S, Truth, regeneration

KNOTS = np.linspace(0, 1, 17)
# A label needs the same condition for this long before it, and for a moment after.
SETTLED_S = 0.5
AHEAD_S = 0.1
FIRST_SCORED_S = 1.5  # After the first touch.


@dataclass(frozen=True)
class SimulatedCut:
    signal: FloatArray  # (samples, sensors)
    rate_hz: int
    job: Job  # As typed, with the full scale of each calibrated sensor.
    truth: Truth


class Simulation:
    """A cut that is made one pass at a time, so that the speed can answer what the last pass showed."""

    def __init__(self, scenario: Scenario, seed: int = 0, *, backgrounds: Sequence[Background] = ()) -> None:
        self._scenario = scenario
        rng = np.random.default_rng(seed)
        self._mill = Mill(scenario, Structure(scenario, 0, 0, KNOTS[:2]).at(KNOTS[:1]), rng)
        self._noise = Noise(scenario, rng, backgrounds)
        self._wander = Wander(scenario.spindle.wander, rng)
        self._level: FloatArray | None = None
        self._rpm = scenario.actual.cut.spindle_rpm or 0.0
        self._total = scenario.passes * (1 + len(scenario.parts))
        self._passes = self._frames = 0
        self._last_cut_s = -math.inf

    @property
    def finished(self) -> bool:
        remaining_s = (self._scenario.longest_s or math.inf) - self._frames * self._mill.frame_s
        return self._passes == self._total or remaining_s < TRUTH_INTERVAL_S

    def next_pass(self, rpm: float | None = None) -> SimulatedCut:
        """The next pass with half of the air on each side, in SI units and not quantised. `rpm` is a new set speed."""
        scenario, mill = self._scenario, self._mill
        part, pass_index = divmod(self._passes, scenario.passes)
        motion = self._plan(pass_index, rpm)
        progress = progress_at(scenario, motion.travel_m) if scenario.path else np.linspace(0, 1, len(motion.time_s))
        structure = Structure(scenario, part, pass_index, KNOTS if scenario.path else KNOTS[[0, -1]])
        stretch = mill.run(motion, progress, structure, pass_index)
        if self._level is None:
            self._level = quiet_level(scenario, stretch.clean, stretch.cutting)
        signal = stretch.clean + self._level[:, None] * self._noise(stretch.turns)
        truth = self._truth(motion, progress, structure, stretch)
        self._passes += 1
        self._frames += len(progress)
        return SimulatedCut(signal.T, scenario.rate_hz, calibrated(scenario.job, np.ones(len(signal))), truth)

    def _plan(self, pass_index: int, rpm: float | None) -> Motion:
        scenario, frame_s = self._scenario, self._mill.frame_s
        if scenario.path is None:
            assert scenario.longest_s
            return at_rest((np.arange(math.ceil(scenario.longest_s / frame_s)) + 0.5) * frame_s)
        programmed = scenario.actual.cut.spindle_rpm or 0.0
        turned = sorted((o.progress, o.scale) for o in scenario.spindle.overrides if o.pass_index == pass_index)
        if rpm is None:
            rpm = programmed * turned[0][1] if turned and turned[0][0] == 0 else self._rpm
        first, last = self._passes == 0, self._passes == self._total - 1
        motion = plan_pass(
            scenario,
            pass_index,
            speeds=(rpm if first else self._rpm, rpm),
            air_s=(scenario.air_s / (2 - first), scenario.air_s / (2 - last)),
            start_s=self._frames * frame_s,
            frame_s=frame_s,
            wander=self._wander,
        )
        self._rpm = programmed * turned[-1][1] if turned and turned[-1][0] > 0 else rpm
        return motion

    def _truth(self, motion: Motion, progress: FloatArray, structure: Structure, stretch: Stretch) -> Truth:
        scenario, frame_s = self._scenario, self._mill.frame_s
        first, last = ((self._frames + n) * frame_s / TRUTH_INTERVAL_S + 1e-6 for n in (0, len(progress)))
        time_s = np.round(np.arange(math.floor(first) + 1, math.floor(last) + 1) * TRUTH_INTERVAL_S, 6)
        now = np.minimum(np.searchsorted(motion.time_s, time_s - frame_s / 2), len(progress) - 1)

        def total(values: np.ndarray, before_s: float, after_s: float = 0.0) -> FloatArray:
            running = np.concatenate([np.zeros((1, *values.shape[1:])), np.cumsum(values, axis=0)])
            start, stop = (np.clip(now + 1 + round(s / frame_s), 0, len(values)) for s in (-before_s, after_s))
            return running[stop] - running[start]

        def throughout(condition: BoolArray) -> BoolArray:
            return total(~condition, SETTLED_S, AHEAD_S) == 0

        span_s = max(TRUTH_INTERVAL_S, 60 / (scenario.actual.cut.spindle_rpm or math.inf))
        recent = regeneration(scenario, total(stretch.regeneration, span_s))
        state, scored = np.full(len(now), "", "U7"), time_s >= FIRST_SCORED_S
        if scenario.path:
            touch, leave = stroke(scenario)
            inside = (motion.travel_m > 0) & (motion.travel_m < leave + touch)
            settled = throughout(inside & motion.steady)
            earlier = [regeneration(scenario, total(stretch.regeneration, span_s + s, -s)) for s in (0.1, 0.2, 0.3)]
            state[settled & (np.max([recent, *earlier], axis=0) < STABLE_BELOW)] = "stable"
            state[settled & (np.min([recent, *earlier], axis=0) > CHATTER_ABOVE)] = "chatter"
            state[throughout(~stretch.cutting) & (time_s > self._last_cut_s + SETTLED_S)] = "air"
            scored = settled & (time_s >= scenario.air_s + FIRST_SCORED_S - 1e-6)
            self._last_cut_s = motion.time_s[stretch.cutting].max(initial=self._last_cut_s)

        modes, count = structure.at(progress[now]), len(scenario.modes) or TRUTH_MODES
        damping = stretch.damping_ratio[now]
        if scenario.process.amplitude_damping:
            damping = total(stretch.damping_ratio, span_s) / total(np.ones((len(progress), 1)), span_s)
        # A microphone's gain on each mode is positive, so its signs are those of the shapes at its position.
        sensor = next(iter(scenario.actual.vibration_columns), 0)
        shape = modes.at_tool * np.where(modes.at_sensors[:, sensor] < 0, -1, 1) * (1 if scenario.modes else np.nan)
        order = np.argsort(modes.frequency_hz[:, :count], axis=1)[:, :TRUTH_MODES]
        part, pass_index = divmod(self._passes, scenario.passes)
        return Truth(
            time_s=time_s,
            scored=scored,
            state=state,
            spindle_rpm=motion.rpm[now],
            frequency_hz=np.take_along_axis(modes.frequency_hz, order, axis=1),
            damping_ratio=np.take_along_axis(damping, order, axis=1),
            shape_at_tool=np.take_along_axis(shape, order, axis=1),
            part=np.full(len(now), part + 1),
            pass_number=np.full(len(now), pass_index + 1),
            progress=progress[now],
            in_cut=stretch.cutting[now],
            regeneration=recent,
        )


def calibrated(job: Job, full_scale: FloatArray) -> Job:
    """The job with the full scale of every sensor that has a unit."""
    sensors = (
        sensor.model_copy(update={"full_scale": None if sensor.kind in ("microphone", "tachometer") else float(scale)})
        for sensor, scale in zip(job.sensor, full_scale, strict=True)
    )
    return job.model_copy(update={"sensor": tuple(sensors)})


def simulate(scenario: Scenario, seed: int = 0, *, backgrounds: Sequence[Background] = ()) -> SimulatedCut:
    """The whole recording as its converter would give it, with samples between -1 and 1."""
    simulation, passes = Simulation(scenario, seed, backgrounds=backgrounds), []
    while not simulation.finished:
        passes.append(simulation.next_pass())
    signal, full_scale = digitise(
        np.hstack([p.signal.T for p in passes]), scenario.converter, np.random.default_rng([seed, 1])
    )
    truth = Truth.join([p.truth for p in passes])
    return SimulatedCut(signal, scenario.rate_hz, calibrated(scenario.job, full_scale), truth)


def save_cut(cut: SimulatedCut, folder: Path) -> None:
    """Write cut.flac, job.toml and truth.csv."""
    folder.mkdir(parents=True, exist_ok=True)
    soundfile.write(folder / "cut.flac", (cut.signal * 2**31).astype(np.int32), cut.rate_hz, subtype="PCM_24")
    save_job(cut.job, folder / "job.toml")
    columns = cut.truth.columns()
    with (folder / "truth.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        for row in zip(*columns.values(), strict=True):
            writer.writerow(f"{value:.7g}" if isinstance(value, float) else value for value in row)
