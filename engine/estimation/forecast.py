"""The modes and the risk of chatter over what is left of the job."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.estimates import Interval, Status
from engine.estimation.lobes import TELLING_GROWTH_PER_S, Place, dynamics_of, walls_at
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 16
PLACES = (0.1, 0.5, 0.9)
MOST_PASSES = 16  # Of a longer job, evenly spread ones are forecast.

LOOK_AHEAD_S = 1.0
REFRESH_S = 2.0
SPEED_CHANGE = 0.005
WATCHED_PLACES = 4
WARNING_RISK = 0.6


@dataclass(frozen=True)
class PassForecast:
    pass_number: int
    frequency_hz: dict[int, Interval]  # By mode number, in the middle of the pass.
    risk: float | None  # The share of the pass expected to chatter at the present speed.


def forecast(job: Job, update: Update) -> tuple[PassForecast, ...]:
    """From the pass being cut, or the next, to the last. Empty where the belief cannot look ahead."""
    belief, rpm = update.belief, update.spindle_rpm or job.cut.spindle_rpm
    if belief is None or not belief.passes:
        return ()
    first = min(next_pass(update), belief.passes)
    passes = []
    for number in np.unique(np.linspace(first, belief.passes, MOST_PASSES).round().astype(int)).tolist():
        places = [Place(number, progress) for progress in PLACES]
        if (walls := walls_at(update, DRAWS, places)) is None:
            return ()
        middle = np.quantile(np.split(walls.frequency_hz, len(PLACES))[len(PLACES) // 2], (0.5, 0.05, 0.95), axis=0)
        frequency_hz = {n: Interval(*values) for n, values in zip(belief.numbers, middle.T.tolist(), strict=True)}
        cutter, dynamics, risk = Cutter.of(job, number - 1), dynamics_of(job, walls, DRAWS), None
        if cutter and dynamics and rpm and job.cut.axial_depth_mm:
            risk = float((growth_rate(cutter, dynamics, rpm, job.cut.axial_depth_mm / 1e3) > 0).mean())
        passes.append(PassForecast(number, frequency_hz, risk))
    return tuple(passes)


def next_pass(update: Update) -> int:
    """The pass being cut or, in the air, the one to come. After the job's last comes a new part's first."""
    belief = update.belief
    if update.pass_number and (update.in_cut or (belief and 0 < belief.progress < 1)):
        return update.pass_number  # Also in a feed hold.
    return update.pass_number % belief.passes + 1 if belief and belief.passes else update.pass_number + 1


class ChatterWatch:
    """Warns when a cut that is stable now is about to run into an unstable part of the wall.

    Only the possible walls that are stable here count, since the signal shows that the real one is. So a model that
    is merely too gloomy raises no warning.
    """

    def __init__(self, job: Job) -> None:
        self._job = job
        self._made = (-math.inf, 0, 0, 0.0)  # Time, part, pass and speed.
        self._progress: FloatArray = np.zeros(1)
        self._growth: FloatArray | None = None  # (places, draws)

    def warning(self, update: Update) -> str:
        """The cause of a warning, or nothing. Call it with every update: it does real work once in two seconds."""
        job, belief, rpm = self._job, update.belief, update.spindle_rpm
        if update.state != State.STABLE or not (belief and belief.passes and rpm and job.wall):
            return ""
        cutter, progress = Cutter.of(job, update.pass_number - 1), belief.progress
        tracked = any(mode.status == Status.TRACKED for mode in update.modes)
        if not (cutter and tracked and job.cut.axial_depth_mm and job.cut.feed_per_tooth_mm and update.pass_number):
            return ""
        per_s = job.cut.feed_per_tooth_mm * cutter.flutes * rpm / 60 / job.wall.length_mm
        time_s, part, number, speed = self._made
        same = (part, number) == (update.part, update.pass_number) and abs(speed / rpm - 1) < SPEED_CHANGE
        if not same or update.time_s - time_s >= REFRESH_S:
            self._made = update.time_s, update.part, update.pass_number, rpm
            self._progress = np.linspace(
                progress, min(progress + per_s * (REFRESH_S + LOOK_AHEAD_S), 1), WATCHED_PLACES
            )
            walls = walls_at(update, DRAWS, [Place(update.pass_number, float(p)) for p in self._progress])
            dynamics = dynamics_of(job, walls, DRAWS)
            self._growth = None
            if dynamics:
                self._growth = growth_rate(cutter, dynamics, rpm, job.cut.axial_depth_mm / 1e3).reshape(-1, DRAWS)
        if self._growth is None:
            return ""
        # Chatter takes a moment to build up, so the cut is known to have been stable only a little way back.
        when = progress + per_s * LOOK_AHEAD_S * np.array([-0.5, 1])
        before, ahead = np.transpose([np.interp(when, self._progress, draw) for draw in self._growth.T])
        credible = before < TELLING_GROWTH_PER_S
        if credible.sum() >= DRAWS / 4 and (ahead[credible] > TELLING_GROWTH_PER_S).mean() >= WARNING_RISK:
            return "Chatter is likely further along this pass"
        return ""
