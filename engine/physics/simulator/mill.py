"""The simulated machine: it keeps the kernel's state from one stretch of motion to the next."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.physics.cutter import Cutter
from engine.physics.simulator.chain import Chain
from engine.physics.simulator.kernel import Frames, Memory, Teeth, advance
from engine.physics.simulator.motion import Motion, stroke
from engine.physics.simulator.scenario import TRUTH_MODES, Scenario
from engine.physics.simulator.structure import Structure, TrueModes

STEPS_PER_FRAME = 256
FRAMES_PER_CHUNK = 512
STEPS_PER_CYCLE = (16, 7, 3.5)  # Of the first mode, the third and the fifth.
STEPS_PER_ARC = 10
STEP_HZ = (32e3, 250e3)
HIGHEST_MODE = 0.42  # As a share of the step rate. Higher modes are left out rather than aliased.
SLICES_PER_ARC = 12
MOST_SLICES = 32
SOFTENING_AMPLITUDE_M = 10e-6  # Where joints have gained half of the damping that they gain by slipping.
DERIVATIVE = {"displacement": 0, "velocity": 1}
NO_CUTTER = Cutter(1, (math.tau,), 0, 0, True, 0, 0)


@dataclass(frozen=True)
class Stretch:
    clean: FloatArray  # (sensors, samples), in SI units and without noise.
    turns: FloatArray  # The spindle's angle at each sample.
    cutting: BoolArray  # Per frame, like the rest.
    regeneration: FloatArray  # The kernel's three sums.
    damping_ratio: FloatArray  # In effect.


class Mill:
    def __init__(self, scenario: Scenario, modes: TrueModes, rng: np.random.Generator) -> None:
        """`modes` are any of the cut's, to choose the step by."""
        self._scenario, self._rng = scenario, rng
        cutter = scenario.cutter(0) or NO_CUTTER
        rpm = scenario.actual.cut.spindle_rpm or 0.0
        listed = np.sort(modes.frequency_hz[0, :TRUTH_MODES])
        by_modes = np.max(listed[np.minimum([0, 2, 4], len(listed) - 1)] * STEPS_PER_CYCLE)
        by_arc = STEPS_PER_ARC * rpm / 60 * math.tau / cutter.arc_rad if rpm else 0
        oversampling = max(2, math.ceil(np.clip(max(by_modes, by_arc), *STEP_HZ) / scenario.rate_hz))
        self._step_hz = oversampling * scenario.rate_hz
        self.frame_samples = math.ceil(STEPS_PER_FRAME / oversampling)
        self.frame_s = self.frame_samples / scenario.rate_hz
        self._frame_steps = self.frame_samples * oversampling
        self._chain = Chain(scenario, oversampling, rng)
        self._teeth = self._teeth_of(cutter, rpm)

        # The ring holds a whole turn down to half the programmed speed.
        ring = 1 << math.ceil(math.log2(2 * 60 / rpm * self._step_hz + 8)) if rpm else 8
        count, angle = modes.frequency_hz.shape[1], rng.uniform(0, math.tau)
        self._memory = Memory(
            real=np.zeros(count),
            imag=np.zeros(count),
            history=np.zeros((3, ring)),
            missed=np.zeros((ring, cutter.flutes, self._teeth.slices), np.float32),
            stale=np.zeros(ring, bool),
            cursors=np.array([0] * (cutter.flutes + 1) + [ring]),
            carry=np.array([angle, 0.0]),
        )
        self._along_feed = np.array([False] * len(scenario.modes) + [m.along_feed for m in scenario.extra_modes])
        self._derivatives = np.array([DERIVATIVE.get(sensor.kind, 2) for sensor in scenario.actual.sensor])
        peak_shape = np.abs(modes.at_tool).max() + np.abs(modes.at_sensors).max()
        self._softening = (float(scenario.process.amplitude_damping), float(2 * SOFTENING_AMPLITUDE_M / peak_shape))
        self._until_knock_s = 0.3

    def _teeth_of(self, cutter: Cutter, rpm: float) -> Teeth:
        process, depth_m = self._scenario.process, (self._scenario.actual.cut.axial_depth_mm or 0.0) / 1e3
        lag = cutter.lag_rad_per_m * depth_m
        finest = max(cutter.arc_rad / SLICES_PER_ARC, rpm / 60 * math.tau / self._step_hz, 1e-3)
        slices = min(max(math.ceil(lag / finest), 1), MOST_SLICES)
        pitch, runout = np.array(cutter.pitch_rad), np.array(process.runout_m or (0.0,) * cutter.flutes)
        return Teeth(
            pitch=pitch,
            lead=np.cumsum(pitch) - pitch,
            runout_step=runout - np.roll(runout, -1),
            slices=slices,
            slice_lag=lag / slices,
            slice_height=depth_m / slices,
            radius=cutter.diameter_m / 2,
            stock=float(cutter.radial_depth_m),
            tangential=float(cutter.tangential_pa),
            normal=float(cutter.normal_pa),
            edge=float(cutter.edge_n_per_m),
            process_damping=float(cutter.process_damping_n_per_m),
            noise=float(process.force_noise),
            noise_memory=math.exp(-math.tau * process.force_noise_hz / self._step_hz),
        )

    def run(
        self, motion: Motion, progress: FloatArray, structure: Structure, pass_index: int, *, fade_s: float = 0.0
    ) -> Stretch:
        """`fade_s` raises the force gently from nothing, to reach a steady cut without ringing the wall."""
        cutter = self._scenario.cutter(pass_index) or NO_CUTTER
        entry, leave = self._engagement(cutter, motion.travel_m)
        gain = np.sin(np.minimum(np.arange(len(entry) + 1) * self.frame_s / max(fade_s, 1e-9), 1) * math.pi / 2) ** 2
        spin, feed = motion.rpm * math.tau / 60, motion.feed_share * cutter.feed_m
        cutting = (leave > entry) & (feed > 0)
        # The other face is pushed the other way.
        side = -1 if self._scenario.path and pass_index % self._scenario.path.passes_per_level else 1
        turns = (self._memory.carry[0] + np.append(0, np.cumsum(spin)) * self.frame_s) / math.tau
        clean, regeneration, damping = [], [], []
        for first in range(0, len(entry), FRAMES_PER_CHUNK):
            rows, edges = slice(first, first + FRAMES_PER_CHUNK), slice(first, first + FRAMES_PER_CHUNK + 1)
            modes = structure.at(progress[rows])
            at_tool = side * modes.at_tool * (modes.frequency_hz[0] < HIGHEST_MODE * self._step_hz)
            frames = Frames(
                spin=spin[rows],
                feed=feed[rows],
                entry=entry[rows],
                exit=leave[rows],
                gain=gain[edges],
                omega=math.tau * modes.frequency_hz,
                damping=modes.damping_ratio.copy(),
                along_x=at_tool * self._along_feed,
                along_y=at_tool * ~self._along_feed,
                at_knocks=modes.at_knocks * (modes.frequency_hz[0] < HIGHEST_MODE * self._step_hz),
                at_sensors=modes.at_sensors.copy(),
            )
            knocks = self._knocks(cutting[rows])
            sensed, force, sums = advance(
                self._teeth,
                frames,
                self._memory,
                knocks,
                self._derivatives,
                self._softening,
                1 / self._step_hz,
                self._rng,
            )
            clean.append(self._chain.sample(sensed, side * force if self._scenario.path else knocks, turns[edges]))
            regeneration.append(sums)
            damping.append(frames.damping)
        sample_turns = np.interp(
            np.arange(len(entry) * self.frame_samples) / self.frame_samples, range(len(turns)), turns
        )
        heard = self._chain.colour(np.hstack(clean))
        return Stretch(heard, sample_turns, cutting, np.vstack(regeneration), np.vstack(damping))

    def _engagement(self, cutter: Cutter, travel_m: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The angles at which a tooth enters and leaves the metal. The wall's ends cut the arc short."""
        if self._scenario.path is None:
            return np.zeros(len(travel_m)), np.zeros(len(travel_m))
        first, last = stroke(self._scenario)
        thin, thick = np.zeros(len(travel_m)), np.full(len(travel_m), cutter.arc_rad)
        if self._scenario.process.arc_ends:
            radius = cutter.diameter_m / 2
            thin = np.arcsin(np.clip(-travel_m / radius, 0, 1))
            ahead = (last - travel_m) / radius
            thick = np.where(ahead < 1, np.minimum(thick, np.arcsin(np.clip(ahead, 0, 1))), thick)
        thick = np.where((travel_m > first) & (travel_m < last), thick, thin)
        return (math.pi - thick, math.pi - thin) if cutter.down else (thin, thick)

    def _knocks(self, cutting: BoolArray) -> FloatArray:
        """Half-sine blows, which are chips only while there is a cut, on a steady random force."""
        knocks, rng, steps = self._scenario.knocks, self._rng, len(cutting) * self._frame_steps
        force = np.zeros(steps)
        if knocks.random_n:
            force += rng.standard_normal(steps, np.float32) * (knocks.random_n * math.sqrt(self._step_hz / 20e3))
        if not knocks.per_s:
            return force
        width = min(max(round(knocks.duration_s * self._step_hz), 1), steps)
        pulse = np.sin(np.pi * (np.arange(width) + 0.5) / width)
        pulse *= knocks.impulse_n_s * self._step_hz / pulse.sum()
        chips = self._scenario.path is not None
        while (step := int(self._until_knock_s * self._step_hz)) < steps:
            if not chips or cutting[step // self._frame_steps]:
                start = min(step, steps - width)
                force[start : start + width] += pulse * rng.lognormal(0, 0.8 if chips else 0.2)
            self._until_knock_s += (rng.exponential() if chips else rng.uniform(0.8, 1.2)) / knocks.per_s
        self._until_knock_s -= steps / self._step_hz
        return force
