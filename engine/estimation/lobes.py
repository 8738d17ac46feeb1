"""Stability lobes with their uncertainty: the cut's growth rate for each possible wall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.estimation.estimates import Interval, ModalDraws, ModeEstimate, Status
from engine.estimation.speed_dial import speed_range
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import Dynamics, growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 32
DEPTHS = 24
# Growth is smooth in depth, so it is worked out at these rows of a map and interpolated between them.
SOLVED_ROWS = (0, 1, 2, 4, 6, 8, 10, 12, 14, 17, 20, 23)
# Standard deviations of logarithms.
HANDBOOK_FORCE_SPREAD = 0.3
TYPED_FORCE_SPREAD = 0.08
PROCESS_DAMPING_SPREAD = 0.5
TOOL_FREQUENCY_SPREAD = 0.01
TOOL_DAMPING_SPREAD = 0.15
USUAL_TOOL_DAMPING = 0.03
MAP_DEPTH_IN_CUTS = 3
DEFAULT_MAP_DEPTH_MM = 10.0
FASTEST_RPM = 450_000  # The widest range around the fastest spindle that a job may name.
MOST_CYCLES_PER_TOOTH = 2000
# Slower growth than this is not chatter yet when the tool has moved on.
TELLING_GROWTH_PER_S = 10.0
Z_90 = NormalDist().inv_cdf(0.95)


class Place(NamedTuple):
    pass_number: int
    progress: float


@dataclass(frozen=True)
class Lobes:
    rpm: FloatArray
    depth_mm: FloatArray
    probability: FloatArray  # Of chatter, (speeds, depths).

    def limit_mm(self, risk: float) -> FloatArray:
        """At each speed, the depth at which the probability first passes `risk`; or else the map's greatest."""
        rising = np.maximum.accumulate(np.pad(self.probability, ((0, 0), (1, 0))), axis=1)
        return np.array([np.interp(risk, row, np.append(0, self.depth_mm)) for row in rising])


def normal_scores(count: int, salt: int = 0) -> FloatArray:
    """Evenly spaced quantiles of the normal distribution in a fixed shuffle: few draws, and no flicker."""
    scores = np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])
    return np.random.default_rng(salt).permutation(scores)


def walls_at(update: Update, count: int, places: Sequence[Place | None] = (None,)) -> ModalDraws | None:
    """`count` possible walls, the same ones at each place in turn. None is now. A replayed run knows only now."""
    if update.belief is None:
        known = [mode for mode in update.modes if mode.status != Status.LOST]
        draws = [_from_intervals(known, count)] * len(places) if known else []
    else:
        where = [place._asdict() if place else {} for place in places] if update.belief.numbers else []
        draws = [update.belief.draws(count, np.random.default_rng(0), **place) for place in where]
    return stacked(draws) if draws else None


def stacked(draws: Sequence[ModalDraws]) -> ModalDraws:
    shapes = [draw.shape_at_tool for draw in draws if draw.shape_at_tool is not None]
    return ModalDraws(
        np.vstack([draw.frequency_hz for draw in draws]),
        np.vstack([draw.damping_ratio for draw in draws]),
        np.nan_to_num(np.vstack(shapes)) if len(shapes) == len(draws) else None,
    )


def _from_intervals(modes: Sequence[ModeEstimate], count: int) -> ModalDraws:
    def drawn(intervals: list[Interval], salt: int) -> FloatArray:
        value, low, high = np.maximum(np.transpose(intervals), 1e-9)
        scores = np.transpose([normal_scores(count, salt + i) for i in range(len(intervals))])
        return value * np.where(scores > 0, high / value, value / low) ** (scores / Z_90)

    shapes = [mode.shape_at_tool for mode in modes]
    return ModalDraws(
        drawn([mode.frequency_hz for mode in modes], 100),
        drawn([mode.damping_ratio for mode in modes], 200),
        np.tile([shape or 0.0 for shape in shapes], (count, 1)) if any(shapes) else None,
    )


def force_spread(job: Job) -> float:
    return TYPED_FORCE_SPREAD if job.cut.tangential_coefficient_mpa else HANDBOOK_FORCE_SPREAD


def dynamics_of(
    job: Job, walls: ModalDraws | None, count: int, force_scale: ArrayLike | None = None
) -> Dynamics | None:
    """The walls with the tool's modes and the cut's own uncertainty, or None if the stiffness is not known.

    The walls are whole sets of `count` draws, and each set meets the same cutting coefficients.
    """
    tool = [mode for mode in job.tool.mode if mode.stiffness_n_per_um]
    if (walls.shape_at_tool is None) if walls else not tool:
        return None
    sets = len(walls.frequency_hz) // count if walls else 1

    def spread(size: float, salt: int) -> FloatArray:
        return np.tile(np.exp(size * normal_scores(count, salt)), sets)

    columns = [(walls.frequency_hz, walls.damping_ratio, walls.shape_at_tool)] if walls else []
    for i, mode in enumerate(tool):
        hz = mode.frequency_hz * spread(TOOL_FREQUENCY_SPREAD, 10 + i)
        damping = (mode.damping_ratio or USUAL_TOOL_DAMPING) * spread(TOOL_DAMPING_SPREAD, 50 + i)
        # A round tool bends alike along the normal and along the feed.
        columns += [(hz, damping, math.tau * hz / math.sqrt(1e6 * (mode.stiffness_n_per_um or 0)))] * 2
    frequency_hz, damping_ratio, shape = (np.column_stack(values) for values in zip(*columns, strict=True))
    return Dynamics(
        frequency_hz,
        damping_ratio,
        shape,
        along_feed=(False,) * (shape.shape[1] - 2 * len(tool)) + (False, True) * len(tool),
        force_scale=spread(force_spread(job), 1) if force_scale is None else np.resize(force_scale, count * sets),
        process_damping_scale=spread(PROCESS_DAMPING_SPREAD, 2),
    )


def chatter_map(
    job: Job,
    update: Update,
    *,
    rpm: tuple[float | None, float | None] = (None, None),
    max_depth_mm: float | None = None,
    speeds: int = 100,
    force_scale: FloatArray | None = None,
) -> Lobes:
    """The probability of chatter over speed and depth, at the tool's position. Raises if the job says too little.

    `force_scale` holds `DRAWS` draws of the true cutting force over the job's, where the cut has shown something of it.
    """
    if job.cut.spindle_rpm == 0:
        raise WallwatchError("Lobes need a spindle, and the speed is 0. Give the programmed speed.")
    cutter = Cutter.of(job, max(update.pass_number - 1, 0))
    if cutter is None:
        raise WallwatchError("Lobes need the cutter. Give the job's diameter_mm, flutes and radial_depth_mm.")
    dynamics = dynamics_of(job, walls_at(update, DRAWS), DRAWS, force_scale)
    if dynamics is None:
        raise WallwatchError(
            "Lobes need the wall's stiffness. Give the job a wall and an axial depth, or modes with stiffness_n_per_um."
        )
    running = update.spindle_rpm or job.cut.spindle_rpm
    usual: Sequence[float | None] = job.machine.min_rpm, job.machine.max_rpm
    if running:
        low, high = speed_range(job, running)
        usual = min(low, 0.97 * running), max(high, 1.03 * running)
    lowest, highest = rpm[0] or usual[0], rpm[1] or usual[1]
    if not lowest or not highest:
        raise WallwatchError("Lobes need a range of speeds. Give a spindle speed, or a lowest and a highest.")
    if not lowest < highest <= FASTEST_RPM:
        raise WallwatchError(
            f"{lowest:g} to {highest:g} rpm is no range of speeds. Give a lowest below a highest, up to {FASTEST_RPM}."
        )
    if np.median(dynamics.frequency_hz.min(axis=1)) * 60 / (lowest * cutter.flutes) > MOST_CYCLES_PER_TOOTH:
        raise WallwatchError(f"At {lowest:g} rpm the lobes are too close to tell apart. Raise the lowest speed.")
    deepest_mm = max_depth_mm or MAP_DEPTH_IN_CUTS * (job.cut.axial_depth_mm or 0) or DEFAULT_MAP_DEPTH_MM
    if cutter.contact_share(deepest_mm / 1e3) > 4 * cutter.flutes:
        raise WallwatchError(f"At {deepest_mm:g} mm the helix winds round the tool many times. Give a smaller depth.")
    grid, depth_mm = np.linspace(lowest, highest, speeds), np.arange(1, DEPTHS + 1) * deepest_mm / DEPTHS
    solved = growth_rate(cutter, dynamics, grid, depth_mm[list(SOLVED_ROWS)] / 1e3)
    spread = np.array([np.interp(np.arange(DEPTHS), SOLVED_ROWS, row) for row in np.eye(len(SOLVED_ROWS))])
    return Lobes(grid, depth_mm, (solved @ spread > 0).mean(axis=0))
