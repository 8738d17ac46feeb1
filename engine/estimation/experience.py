"""What the cut has done so far says how hard it really cuts, which a handbook knows only roughly."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.lobes import (
    TELLING_GROWTH_PER_S,
    Place,
    dynamics_of,
    force_spread,
    normal_scores,
    stacked,
    walls_at,
)
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 8
FACTORS = np.exp(np.linspace(-1.2, 1.2, 13))  # On the handbook's force.
PLACES = (0.1, 0.3, 0.5, 0.7, 0.9)
BUILD_UP = 0.08  # The share of a pass that the tool goes on before chatter shows.
SURPRISE = 0.05  # How often the model is wrong about a place for other reasons.
MEMORY = 0.95  # Per place.
SAME_SPEED = 0.008


class Experience:
    """A posterior over the true cutting force, from the places that were stable and those that chattered."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._log_likelihood = np.zeros(len(FACTORS))
        self._stretch = (0, 0)  # Part and pass.
        self._rpm = self._judged = 0.0  # The speed there, and the progress up to which it has been counted.
        self._chattered = False
        # For the last places that were stable at this speed, the chance that the model gave to chatter, per factor.
        self._feared: deque[FloatArray] = deque(maxlen=len(PLACES))

    def note(self, update: Update) -> None:
        belief, stretch = update.belief, (update.part, update.pass_number)
        rpm = (update.in_cut and update.spindle_rpm) or self._rpm
        if belief is None or not rpm or update.state == State.FAULT or update.suspended:
            return
        if stretch != self._stretch:
            self._stretch, self._judged, self._chattered = stretch, 0.0, False
        elif abs(self._rpm / rpm - 1) > SAME_SPEED:
            self._judged, self._chattered = belief.progress, False
        if abs(self._rpm / rpm - 1) > SAME_SPEED or update.state == State.CHATTER:
            self._feared.clear()
        self._rpm = rpm
        if self._chattered or not update.pass_number:
            return
        if update.state == State.CHATTER:
            self._chattered = True
            self._weigh(update, Place(update.pass_number, max(belief.progress - BUILD_UP, 0)), chattered=True)
        elif update.state != State.WARNING:
            for progress in PLACES:
                if self._judged < progress <= belief.progress - BUILD_UP:
                    self._judged = progress
                    self._weigh(update, Place(update.pass_number, progress), chattered=False)

    def _weigh(self, update: Update, place: Place, *, chattered: bool) -> None:
        job, cutter = self._job, Cutter.of(self._job, place.pass_number - 1)
        if not (cutter and job.cut.axial_depth_mm and (walls := walls_at(update, DRAWS, [place]))):
            return
        if dynamics := dynamics_of(job, stacked([walls] * len(FACTORS)), DRAWS, np.repeat(FACTORS, DRAWS)):
            growth = growth_rate(cutter, dynamics, self._rpm, job.cut.axial_depth_mm / 1e3).reshape(-1, DRAWS)
            agrees = (growth > 0 if chattered else growth < TELLING_GROWTH_PER_S).mean(axis=1)
            self._log_likelihood = MEMORY * self._log_likelihood + np.log(SURPRISE + agrees)
            if not chattered:
                self._feared.append((growth > 0).mean(axis=1))

    @property
    def _weights(self) -> FloatArray:
        log_weights = self._log_likelihood - (np.log(FACTORS) / force_spread(self._job)) ** 2 / 2
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.sum()

    @property
    def idle_risk(self) -> float | None:
        """The risk that the model still sees in places just cut stably at this speed. None if there are none."""
        return float(np.mean(self._feared, axis=0) @ self._weights) if self._feared else None

    def force_scales(self, count: int) -> FloatArray:
        """Evenly spread draws of the true force over the handbook's."""
        weights, ranks = self._weights, (np.argsort(np.argsort(normal_scores(count, 1))) + 0.5) / count
        return np.exp(np.interp(ranks, np.cumsum(weights) - weights / 2, np.log(FACTORS)))
