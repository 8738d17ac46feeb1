"""Sets a drawn job's speed and depth as a planner who knew the true wall would: mostly, so that it does not chatter."""

import math
from dataclasses import replace

import numpy as np

from engine.job import Job
from engine.physics.simulator.draws import Draws
from engine.physics.simulator.families import Trait
from engine.physics.simulator.scenario import Scenario
from engine.physics.simulator.structure import Structure
from engine.physics.stability import Dynamics, growth_rate

PLACES = np.array([0.0, 0.5, 1.0])
SPEED_SPREAD = 0.12
SPEEDS = 10
DEPTH_FACTORS = np.array([1, 0.75, 0.55, 0.4, 0.25, 0.15])
DEPTH_MARGIN = 1.25
# The share of places that chatter in a cut that goes in and out of chatter.
CHATTERING_SHARE = 0.5


def with_cut(job: Job, **values: float) -> Job:
    """The job with other values in [cut], and no more passes than the wall has levels."""
    cut = job.cut.model_copy(update=values)
    assert job.wall and cut.axial_depth_mm
    levels = max(math.floor(0.95 * job.wall.height_mm / cut.axial_depth_mm), 1)
    return job.model_copy(update={"cut": cut.model_copy(update={"passes": min(cut.passes or levels, levels)})})


def true_dynamics(scenario: Scenario, passes: list[int]) -> Dynamics:
    """The true structure at the start, middle and end of each of the passes."""
    places = [Structure(scenario, 0, index, PLACES[[0, -1]]).at(PLACES) for index in passes]
    frequency_hz, damping_ratio, shape = (
        np.vstack([getattr(modes, name) for modes in places]) for name in ("frequency_hz", "damping_ratio", "at_tool")
    )
    along_feed = (False,) * len(scenario.modes) + tuple(mode.along_feed for mode in scenario.extra_modes)
    return Dynamics(frequency_hz, damping_ratio, shape, along_feed)


def plan_cut(scenario: Scenario, draws: Draws) -> Scenario:
    cutter, cut, traits = scenario.cutter(0), scenario.actual.cut, draws.traits
    if cutter is None or not {Trait.STABLE, Trait.CHATTER} & traits:
        return scenario
    assert cut.spindle_rpm and cut.axial_depth_mm
    low, high = np.clip(cut.spindle_rpm * (1 + SPEED_SPREAD * np.array([-1, 1])), *draws.ranges.spindle_rpm)
    speeds = np.array([float(f"{rpm:.3g}") for rpm in draws.rng.uniform(low, high, SPEEDS)])
    factors = DEPTH_FACTORS[:1] if Trait.NO_FLIGHT in traits else DEPTH_FACTORS
    depths_mm = np.maximum(np.round(cut.axial_depth_mm * factors, 2), 0.01)
    dynamics = true_dynamics(scenario, sorted({0, scenario.passes - 1}))
    # The fixture's modes are too weak to matter and too many to be cheap.
    strong = np.sort(np.argsort(-dynamics.peak_compliance.max(axis=0))[:4])
    dynamics = Dynamics(
        dynamics.frequency_hz[:, strong],
        dynamics.damping_ratio[:, strong],
        dynamics.shape[:, strong],
        along_feed=tuple(dynamics.along_feed[i] for i in strong),
        force_scale=1.0 if Trait.CHATTER in traits else DEPTH_MARGIN,
    )
    scales = [1.0, *(override.scale for override in scenario.spindle.overrides)]
    true_rpm = np.outer(scales, speeds).ravel() * scenario.spindle.speed_scale
    growth = growth_rate(cutter, dynamics, true_rpm, depths_mm / 1e3).reshape(-1, SPEEDS, len(depths_mm))
    if Trait.CHATTER in traits:
        speed, depth = int(np.argmin(np.abs((growth[:, :, 0] > 20).mean(axis=0) - CHATTERING_SHARE))), 0
    else:
        worst = growth.max(axis=0)
        depth = next((d for d in range(len(depths_mm)) if worst[:, d].min() < 0), len(depths_mm) - 1)
        speed = int(np.argmin(np.maximum(worst[:, depth], 0)))
    actual = with_cut(scenario.actual, spindle_rpm=float(speeds[speed]), axial_depth_mm=float(depths_mm[depth]))
    return replace(scenario, job=actual, actual=actual)
