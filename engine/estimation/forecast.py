"""The modes and the risk of chatter over what is left of the job."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.advice import is_measured
from engine.estimation.estimates import Interval
from engine.estimation.lobes import TELLING_GROWTH_PER_S, Place, dynamics_of, walls_at
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import growth_rate, load_kernels

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 20
PLACES = (0.03, 0.25, 0.5, 0.75, 0.97)
MOST_PASSES = 16  # Of a longer job, evenly spread ones are forecast.

LOOK_AHEAD_S = 1.0
BUILD_UP_S = 0.5  # From the loss of stability to chatter that is heard.
HOLD_S = 0.55
REFRESH_S = 4.0
SPEED_CHANGE = 0.005
WATCHED_PLACES = 6
CREDIBLE_SHARE = 0.25
WARNING_RISK = 0.6
CHATTER_AHEAD = "Chatter is likely further along this pass."


@dataclass(frozen=True)
class PassForecast:
    pass_number: int
    frequency_hz: dict[int, Interval]  # By mode number, in the middle of the pass.
    risk: float | None  # The share of the pass expected to chatter at the present speed.


def forecast(job: Job, update: Update, force_scale: FloatArray | None = None) -> tuple[PassForecast, ...]:
    """From the pass being cut, or the next, to the last. Empty where the belief cannot look ahead."""
    belief, rpm = update.belief, update.spindle_rpm or job.cut.spindle_rpm
    if belief is None or not (belief.passes and job.wall):
        return ()
    first = min(next_pass(update), belief.passes)
    passes = []
    for number in np.unique(np.linspace(first, belief.passes, MOST_PASSES).round().astype(int)).tolist():
        places = [Place(number, progress) for progress in PLACES]
        if (walls := walls_at(update, DRAWS, places)) is None:
            return ()
        middle = np.quantile(np.split(walls.frequency_hz, len(PLACES))[len(PLACES) // 2], (0.5, 0.05, 0.95), axis=0)
        frequency_hz = {n: Interval(*values) for n, values in zip(belief.numbers, middle.T.tolist(), strict=True)}
        cutter, dynamics, risk = Cutter.of(job, number - 1), dynamics_of(job, walls, DRAWS, force_scale), None
        if cutter and dynamics and rpm and job.cut.axial_depth_mm:
            risk = float(
                (growth_rate(cutter, dynamics, rpm, job.cut.axial_depth_mm / 1e3) > TELLING_GROWTH_PER_S).mean()
            )
        passes.append(PassForecast(number, frequency_hz, risk))
    return tuple(passes)


def next_pass(update: Update) -> int:
    """The pass being cut or, in the air, the one to come. After the job's last comes a new part's first."""
    belief = update.belief
    if update.pass_number and (update.in_cut or (belief and 0 < belief.progress < 1)):
        return update.pass_number  # Also in a feed hold.
    return update.pass_number % belief.passes + 1 if belief and belief.passes else update.pass_number + 1


def progress_per_s(job: Job, rpm: float) -> float:
    """The share of a pass that the tool travels in a second, or 0 if the job does not say."""
    return (job.cut.feed_per_tooth_mm or 0) * (job.tool.flutes or 0) * rpm / 60 / job.wall.length_mm if job.wall else 0


class ChatterWatch:
    """Warns when a cut that is stable now is about to run into an unstable part of the wall.

    Only the possible walls that are stable where the tool has been count, since the signal shows that the real one is.
    So a model that is merely too gloomy raises no warning.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._situation, self._rpm = (0, 0), 0.0  # Part and pass, and the speed, for which the rest holds.
        self._made_s = self._calm_since_s = self._raised_s = -math.inf
        self._progress: FloatArray = np.zeros(0)
        self._growth: FloatArray = np.zeros((0, DRAWS))
        self._survived = np.zeros((2, DRAWS))  # Each draw's fastest growth in the last pass and in this one.
        self._able = bool(
            Cutter.of(job) and job.cut.axial_depth_mm and progress_per_s(job, 1) and job.cut.spindle_rpm != 0
        )
        if self._able:
            load_kernels()  # Now, rather than in the middle of the first cut.

    def warning(self, update: Update) -> str:
        """The cause of a warning, or nothing. Call it with every update: it does real work once in a few seconds."""
        belief, rpm, situation = update.belief, update.spindle_rpm, (update.part, update.pass_number)
        if update.state == State.CHATTER:
            self._survived[:], self._calm_since_s = 0, update.time_s
        if not (self._able and update.state == State.STABLE and belief and rpm and update.pass_number):
            return ""
        if moved := abs(self._rpm / rpm - 1) > SPEED_CHANGE:
            self._calm_since_s = update.time_s if situation == self._situation else -math.inf
        if moved or situation != self._situation:
            self._survived = np.array([self._survived[1] * (not moved), np.zeros(DRAWS)])
            self._situation, self._rpm, self._made_s, self._raised_s = situation, rpm, -math.inf, -math.inf
        # Chatter takes a moment to build up, so the cut is known to have been stable only a little way back.
        per_s = progress_per_s(self._job, rpm)
        behind, ahead = belief.progress - per_s * BUILD_UP_S, belief.progress + per_s * LOOK_AHEAD_S
        if update.time_s - self._made_s >= REFRESH_S:
            if not is_measured(update):
                return ""
            self._survey(update, max(behind, 0), min(ahead + per_s * REFRESH_S, 1))
        places = np.linspace(behind, ahead, WATCHED_PLACES)
        growth = np.transpose([np.interp(places, self._progress, draw) for draw in self._growth.T])
        if update.time_s - self._calm_since_s > BUILD_UP_S:
            self._survived[1] = np.maximum(self._survived[1], growth[0])
        credible = self._survived.max(axis=0) < TELLING_GROWTH_PER_S
        threatened = growth[1:].max(axis=0) > TELLING_GROWTH_PER_S
        if credible.mean() >= CREDIBLE_SHARE and threatened[credible].mean() >= WARNING_RISK:
            self._raised_s = update.time_s
        # The warning must not end just as the tool reaches the unstable part, before the chatter can be heard.
        return CHATTER_AHEAD if update.time_s - self._raised_s < HOLD_S else ""

    def _survey(self, update: Update, first: float, last: float) -> None:
        job, number = self._job, update.pass_number
        self._made_s, self._progress = update.time_s, np.linspace(first, last, WATCHED_PLACES)
        walls = walls_at(update, DRAWS, [Place(number, float(progress)) for progress in self._progress])
        cutter, dynamics = Cutter.of(job, number - 1), dynamics_of(job, walls, DRAWS)
        assert cutter and dynamics and job.cut.axial_depth_mm
        self._growth = growth_rate(cutter, dynamics, self._rpm, job.cut.axial_depth_mm / 1e3).reshape(-1, DRAWS)
