"""Short, settled stretches of a cut with every true mode, for training."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.physics.simulator.chain import Background, Noise, digitise, quiet_level
from engine.physics.simulator.mill import Mill
from engine.physics.simulator.motion import Motion, Wander, at_rest, feed_m_per_s, progress_at, stroke
from engine.physics.simulator.scenario import Scenario
from engine.physics.simulator.structure import Structure
from engine.physics.simulator.truth import CHATTER_ABOVE, regeneration

SETTLE_S = 0.2
SETTLE_TEETH = 16
FADE_SHARE = 0.5


@dataclass(frozen=True)
class Excerpt:
    """Modes are as in the middle of it: the plate's `wall_modes` first, then those of the fixture, mounts and tool."""

    signal: FloatArray  # (samples, sensors), between -1 and 1.
    rate_hz: int
    tooth_hz: float | None  # None with no spindle.
    pass_index: int
    progress: float
    exit_sample: int | None  # Where the tool left the wall, if it did. Negative if that was before the first sample.
    regeneration: float  # Under 0.25 in a stable cut.
    frequency_hz: FloatArray
    damping_ratio: FloatArray
    shape_at_tool: FloatArray
    shape_at_sensors: FloatArray  # (sensors, modes)
    wall_modes: int

    @property
    def chatter(self) -> bool:
        return self.regeneration > CHATTER_ABOVE


def excerpt(
    scenario: Scenario,
    rng: np.random.Generator,
    seconds: float,
    *,
    ring_down_s: float = 0.0,
    pass_index: int | None = None,
    progress: float | None = None,
    backgrounds: Sequence[Background] = (),
) -> Excerpt:
    """A stretch that ends at a random place in the job, or at the given one, or `ring_down_s` after a pass's exit.

    Near the start of a pass it holds the entry. Feed holds and overrides are left out.
    """
    pass_index = int(rng.integers(scenario.passes)) if pass_index is None else pass_index
    progress = rng.uniform(0.02, 0.98) if progress is None else progress
    rpm = (scenario.actual.cut.spindle_rpm or 0.0) * scenario.spindle.speed_scale
    flutes = scenario.actual.tool.flutes or 1
    settle_s = max(SETTLE_S, SETTLE_TEETH * 60 / (rpm * flutes)) if scenario.path else rng.uniform(0.3, 1.3)
    length_s = settle_s + max(seconds, ring_down_s)
    if scenario.path:
        feed, last = feed_m_per_s(scenario, rpm), stroke(scenario)[1]
        end_m = last + feed * ring_down_s if ring_down_s else progress * last
        knots = progress_at(scenario, np.array([end_m - feed * length_s, end_m]))
    else:
        knots = np.array([progress - length_s / (scenario.longest_s or length_s), progress])
    knots[0] = min(knots[0], knots[1] - 1e-6)

    structure = Structure(scenario, 0, pass_index, knots)
    modes = structure.at(knots[1:])
    mill = Mill(scenario, modes, rng)
    time_s = (np.arange(math.ceil(length_s / mill.frame_s)) + 0.5) * mill.frame_s
    if scenario.path:
        speeds = rpm * Wander(scenario.spindle.wander, rng)(time_s)
        motion = Motion(time_s, speeds, np.ones(len(time_s)), end_m + feed * (time_s - time_s[-1]), time_s > 0)
        along = progress_at(scenario, motion.travel_m)
    else:
        motion, along = at_rest(time_s), np.linspace(knots[0], knots[1], len(time_s))
    stretch = mill.run(motion, along, structure, pass_index, fade_s=FADE_SHARE * settle_s)

    count = round(seconds * scenario.rate_hz)
    level = quiet_level(scenario, stretch.clean, stretch.cutting & (time_s > FADE_SHARE * settle_s))
    analogue = stretch.clean[:, -count:] + level[:, None] * Noise(scenario, rng, backgrounds)(stretch.turns[-count:])
    # The converter's range suits the cut, also where only its ring-down is kept.
    signal, _ = digitise(np.column_stack([np.abs(stretch.clean).max(axis=1), analogue]), scenario.converter, rng)
    kept = time_s > time_s[-1] - seconds
    modes = structure.at(along[kept].mean(keepdims=True))
    damping = stretch.damping_ratio[kept].mean(axis=0) if scenario.process.amplitude_damping else modes.damping_ratio[0]
    return Excerpt(
        signal=signal[1:],
        rate_hz=scenario.rate_hz,
        tooth_hz=float(motion.rpm[kept].mean()) / 60 * flutes if scenario.path else None,
        pass_index=pass_index,
        progress=float(knots[1]),
        exit_sample=count - round(ring_down_s * scenario.rate_hz) if ring_down_s and scenario.path else None,
        regeneration=float(regeneration(scenario, stretch.regeneration[kept].sum(axis=0))),
        frequency_hz=modes.frequency_hz[0],
        damping_ratio=damping,
        shape_at_tool=modes.at_tool[0],
        shape_at_sensors=modes.at_sensors[0],
        wall_modes=len(scenario.modes),
    )
