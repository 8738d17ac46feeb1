"""Random values for the parts of a scenario that a job does not describe."""

import math
from collections.abc import Sequence, Set
from typing import TypeVar

import numpy as np

from engine.job import Job, Sensor
from engine.physics.plate import Build
from engine.physics.ranges import Ranges
from engine.physics.simulator.families import Trait
from engine.physics.simulator.scenario import (
    Channel,
    Converter,
    ExtraMode,
    Hold,
    Knocks,
    Override,
    Process,
    Room,
    Spindle,
    WallMode,
)

T = TypeVar("T")
WALL_MODES = 6
DAMPING_DRIFT = 0.35
MAINS_HZ = (50, 60)


class Draws:
    def __init__(self, rng: np.random.Generator, ranges: Ranges, traits: Set[Trait]) -> None:
        self.rng, self.ranges, self.traits = rng, ranges, traits

    def log(self, low: float, high: float) -> float:
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def peaked(self, span: tuple[float, float], usual: float) -> float:
        """Log-triangular, so that a wide span is still mostly the usual case."""
        low, high = np.log(span)
        if high - low < 1:
            return self.log(*span)
        return math.exp(self.rng.triangular(low, np.clip(math.log(usual), low, high), high))

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.rng.integers(len(options)))]

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def sign(self) -> int:
        return self.pick((-1, 1))

    def build(self) -> Build:
        normal = self.rng.normal
        return Build(self.log(20, 300), 1 + normal(0, 0.018), 1 + normal(0, 0.04), normal(0, 0.01))

    def wall_modes(self) -> tuple[WallMode, ...]:
        if Trait.NOT_A_PLATE in self.traits:
            return ()
        # With no spindle, as on a test rig, a moving support or heat shifts all the modes together.
        no_spindle = bool({Trait.TAPS, Trait.SHAKER} & self.traits)
        drift = self.rng.uniform(-0.05, 0.05) * (no_spindle and self.chance(0.5))
        return tuple(
            WallMode(
                damping_ratio=self.log(*self.ranges.damping_ratio),
                damping_drift=self.rng.uniform(-DAMPING_DRIFT, DAMPING_DRIFT),
                frequency_scale=1 + self.rng.normal(0, 0.004),
                frequency_drift=drift,
                radiation=self.rng.lognormal(0, 0.6),
            )
            for _ in range(WALL_MODES)
        )

    def extra_modes(self, job: Job, wall_hz: Sequence[float], shape: float) -> tuple[ExtraMode, ...]:
        """`shape` is a typical mass-normalised shape of the wall."""
        rng, modes = self.rng, []

        def add(hz: float, damping: float, strength: float) -> None:
            """Strength is the mode's share of the response beside a wall mode's. Most of a weak one is elsewhere."""
            at_tool = shape * strength**0.5 * rng.lognormal(0, 0.3) * self.sign()
            at_sensors = shape * strength**0.5 * rng.lognormal(0, 0.4, len(job.sensor))
            modes.append(ExtraMode(hz, damping, at_tool, tuple(at_sensors * rng.choice((-1, 1), len(job.sensor)))))

        if Trait.NOT_A_PLATE in self.traits:
            for hz in wall_hz[0] * np.cumprod([1, self.log(1.1, 3), *(self.log(1.04, 1.5) for _ in range(3))]):
                add(float(hz), self.log(*self.ranges.damping_ratio), self.log(0.1, 0.6))
            wall_hz = [mode.frequency_hz for mode in modes]
        if Trait.CLUTTER in self.traits and self.ranges.clutter_modes:
            strongest = self.log(0.01, 0.3)
            for _ in range(rng.integers(self.ranges.clutter_modes // 6, self.ranges.clutter_modes + 1)):
                twin = self.chance(0.12)
                hz = self.pick(wall_hz) * (1 + self.sign() * self.log(0.004, 0.06))
                # Real structures have more modes per octave the higher one goes.
                hz = hz if twin else 0.2 * wall_hz[0] + 2.2 * wall_hz[4] * rng.random() ** 1.2
                damping = self.log(*self.ranges.damping_ratio) if self.chance(0.7) else self.log(0.005, 0.06)
                add(hz, damping, strongest * self.log(0.01, 1) * (0.4 if twin else 1))
        for column, sensor in enumerate(job.sensor):
            if sensor.kind == "accelerometer" and Trait.PLAIN_CHAIN not in self.traits and self.chance(0.3):
                mount = tuple(shape * self.log(1, 10) * (i == column) for i in range(len(job.sensor)))
                modes.append(ExtraMode(self.log(5e3, 30e3), self.log(0.01, 0.1), 0.1 * shape, mount))
        return (*modes, *self._tool_modes(job))

    def _tool_modes(self, job: Job) -> list[ExtraMode]:
        if not job.cut.spindle_rpm:
            return []
        typed = [(m.frequency_hz, m.damping_ratio, m.stiffness_n_per_um) for m in job.tool.mode]
        modes = []
        for hz, damping, stiffness in typed or [(self.log(900, 5000), None, None)]:
            shape = math.tau * hz / math.sqrt(1e6 * (stiffness or self.log(8, 60)))
            for along_feed in (False, True):
                heard = tuple(shape * self.log(0.05, 0.6) * (s.kind == "microphone") for s in job.sensor)
                modes.append(ExtraMode(hz, damping or self.log(0.02, 0.05), shape, heard, along_feed))
        return modes

    def process(self, job: Job) -> Process:
        flutes, heavy = job.tool.flutes or 1, Trait.RUNOUT in self.traits
        runout_m = self.log(8e-6, 30e-6) if heavy else self.log(0.3e-6, 4e-6)
        angles = self.rng.uniform(0, math.tau) + np.arange(flutes) * math.tau / flutes
        return Process(
            force_scale=self.rng.lognormal(0, 0.15),
            edge_scale=self.log(0.4, 2),
            damping_scale=self.log(0.4, 2.5),
            runout_m=tuple(runout_m * np.cos(angles)),
            force_noise=self.log(0.01, 0.15),
            force_noise_hz=self.log(500, 20000),
            arc_ends=self.chance(0.7),
            amplitude_damping=self.rng.uniform(0.3, 1.5) * (Trait.AMPLITUDE_DAMPING in self.traits),
        )

    def spindle(self, passes: int) -> Spindle:
        rng, overrides, holds = self.rng, [], []
        scale = 1 + rng.uniform(-0.008, 0.008)
        if Trait.OVERRIDE in self.traits:
            scale = 1 + self.sign() * rng.uniform(0.02, 0.06)
            in_air = passes > 1 and self.chance(0.6)
            overrides.append(
                Override(passes // 2, 0 if in_air else rng.uniform(0.3, 0.7), self.pick((0.85, 0.9, 1.15)))
            )
        for trait in (Trait.FEED_HOLD, Trait.SPINDLE_STOP):
            if trait in self.traits:
                where = int(rng.integers(passes)), rng.uniform(0.4, 0.7)
                holds.append(Hold(*where, rng.uniform(1, 2), spindle_stops=trait is Trait.SPINDLE_STOP))
        return Spindle(
            scale, self.log(3e-5, 2e-4 if Trait.PLAIN_CHAIN in self.traits else 1e-3), (*overrides,), (*holds,)
        )

    def knocks(self, first_hz: float, force_n: float) -> Knocks:
        """`force_n` is about the peak cutting force."""
        position = (self.rng.uniform(0.85, 1), self.rng.uniform(0.85, 1))
        if Trait.TAPS in self.traits:
            return Knocks(self.log(0.7, 2), 2e-3, self.log(0.05, 0.25) / first_hz, 0.0, position)
        if Trait.SHAKER in self.traits:
            return Knocks(random_n=1.0, position=position)
        return Knocks(
            per_s=self.log(3, 40) * (Trait.CHIPS in self.traits),
            impulse_n_s=force_n * self.log(0.01, 0.2) / first_hz,
            duration_s=self.log(2e-5, 1e-4),
            random_n=force_n * self.log(0.002, 0.03) * (Trait.COOLANT in self.traits),
            position=(self.rng.uniform(0, 1), self.rng.uniform(0.6, 1)),
        )

    def channel(self, sensor: Sensor, rate_hz: int) -> Channel:
        rng = self.rng
        if sensor.kind in ("force", "tachometer"):
            return Channel(hiss=self.log(0.002, 0.02))
        microphone, wet = sensor.kind == "microphone", Trait.COOLANT in self.traits
        hiss = 10 ** (-rng.uniform(*self.ranges.snr_db) / 20)
        hiss = max(hiss, self.log(0.03, 0.15)) if wet else hiss
        mains = self.pick(MAINS_HZ)
        tones = [(float(mains * order), hiss * self.log(0.3, 3) / order) for order in (1, 3)]
        room = self._room() if microphone else None
        if Trait.PLAIN_CHAIN in self.traits:
            return Channel(hiss, tones=tuple(tones), room=room)

        def beside_hiss(low: float, high: float) -> float:
            return min(hiss * self.log(low, high), 0.3)

        tones += [(self.log(20, 0.45 * rate_hz), beside_hiss(0.2, 10)) for _ in range(rng.integers(5))]
        coupling_hz = self.log(15, 120) if microphone else self.log(0.5, 20)
        return Channel(
            hiss=hiss,
            rumble=beside_hiss(0.3, 5) * self.chance(0.5),
            drift=beside_hiss(1, 30) * self.chance(0.4),
            tones=tuple(tones),
            spindle_tones=tuple(beside_hiss(0.2, 4) / order for order in range(1, 1 + rng.integers(4))),
            coupling_hz=coupling_hz * (microphone or (sensor.kind != "displacement" and self.chance(0.7))),
            room=room,
        )

    def _room(self) -> Room:
        reverberation_s = self.log(*self.ranges.reverberation_s)
        return Room(
            echoes=tuple(
                (self.log(4e-4, min(max(reverberation_s, 2e-3), 0.015)), self.sign() * self.log(0.08, 0.7))
                for _ in range(self.rng.integers(7))
            ),
            reverberation_s=reverberation_s,
            tail_gain=self.log(0.1, 2),
            cutting_noise=self.log(0.01, 0.5),
            seed=int(self.rng.integers(2**31)),
        )

    def converter(self) -> Converter:
        bits = self.pick((16, 16, 24))
        if Trait.PLAIN_CHAIN in self.traits:
            return Converter("fir", self.pick((20, 20, 32)), self.pick((0.45, 0.5)), bits, self.log(1.1, 2))
        bits, headroom = (12 if self.chance(0.08) else bits), self.log(1.1, 12)
        if self.chance(0.6):
            return Converter("fir", self.pick((12, 20, 32, 64)), self.pick((0.4, 0.45, 0.5)), bits, headroom)
        kind = self.pick(("butter", "butter", "ellip", "bessel"))
        return Converter(kind, self.pick((2, 4, 6, 8)), self.pick((0.3, 0.4, 0.45)), bits, headroom)  # type: ignore[arg-type]
