"""What the cut has done so far says how hard it really cuts, which a handbook knows only roughly."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.estimation.forecast import BUILD_UP_S, progress_per_s
from engine.estimation.lobes import (
    TELLING_GROWTH_PER_S,
    Place,
    dynamics_of,
    force_spread,
    normal_scores,
    stacked,
    walls_at,
)
from engine.estimation.speed_risk import NEAR_CHATTER
from engine.job import Job
from engine.physics.cutter import Cutter
from engine.physics.stability import growth_rate

if TYPE_CHECKING:
    from engine.estimation.update import Update

DRAWS = 8
FACTORS = np.exp(np.linspace(-1.6, 1.2, 15))  # On the handbook's force.
# Now and then a handbook is far out, so the prior is Student's, scaled to hold 80 % where a normal one would.
FREEDOM, STUDENT_SCALE = 4, 0.84
PLACES = (0.03, 0.25, 0.5, 0.7, 0.9)
BUILD_UP = 0.05  # The least share of a pass that the tool goes on before chatter shows.
UNHEARD_GROWTH_PER_S = 2 * TELLING_GROWTH_PER_S  # Process damping can hold this to a murmur.
SURPRISE = 0.05  # How often the model is wrong about a place for other reasons.
INSTANT_WORTH = 2  # In places. A cut that is stable now has been so for a while.
MEMORY = 0.95  # Per place.
SAME_SPEED = 0.008
EXPLAINED = 0.35  # Chatter that is less likely than this in hindsight has a cause that the model lacks.


class Experience:
    """A posterior over the true cutting force, from the places that were stable and those that chattered."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._log_likelihood = np.zeros(len(FACTORS))
        self._stretch = (0, 0)  # Part and pass.
        self._rpm = self._judged = 0.0  # The speed there, and the progress up to which it has been counted.
        self._chattered = False
        self.explains_chatter = False  # The last that began.
        self._calm: dict[Place, float] = {}  # The places that were stable when last cut, and at what speed.

    @staticmethod
    def of(job: Job, calm: Update | None) -> Experience:
        """From one instant alone, if the cut was stable then."""
        experience = Experience(job)
        if calm and calm.state == State.STABLE and calm.spindle_rpm:
            experience._rpm = calm.spindle_rpm
            experience._note_calm(calm, None, INSTANT_WORTH)
        return experience

    def note(self, update: Update) -> None:
        belief, stretch = update.belief, (update.part, update.pass_number)
        rpm = (update.in_cut and update.spindle_rpm) or self._rpm
        if not rpm or update.state == State.FAULT or update.suspended:
            return
        if belief is None:  # A saved run knows only the wall at the tool.
            self._rpm = rpm
            if update.state == State.CHATTER:
                self._note_onset(update, [None])
            return
        moved = abs(self._rpm / rpm - 1) > SAME_SPEED
        if stretch != self._stretch:
            self._stretch, self._judged, self._chattered = stretch, 0.0, False
        elif moved:
            self._judged, self._chattered = belief.progress, False
        self._rpm = rpm
        if not update.pass_number:
            return
        behind = belief.progress - max(progress_per_s(self._job, rpm) * BUILD_UP_S, BUILD_UP)
        if update.state == State.CHATTER:
            # Chatter feeds itself well into places that would be stable, so only its onset tells anything.
            if not self._chattered:
                along = np.linspace(max(behind, 0), belief.progress, 3).tolist()
                self._note_onset(update, [Place(update.pass_number, progress) for progress in along])
            self._judged, self._chattered = belief.progress, True
            self._calm = {place: at for place, at in self._calm.items() if place.pass_number != update.pass_number}
        elif update.state != State.WARNING:
            for progress in PLACES:
                if self._judged < progress <= behind:
                    place = Place(update.pass_number, progress)
                    self._judged, self._calm[place] = progress, rpm
                    self._note_calm(update, place)

    def _note_calm(self, update: Update, place: Place | None, worth: int = 1) -> None:
        if (growth := self._growth(update, [place])) is not None:
            self._weigh((growth < UNHEARD_GROWTH_PER_S).mean(axis=1), worth)

    def _note_onset(self, update: Update, places: list[Place | None]) -> None:
        growth = self._growth(update, places)
        known_hz = [mode.frequency_hz.value for mode in update.modes] + [m.frequency_hz for m in self._job.tool.mode]
        hz, tooth_hz = update.chatter_hz, self._rpm / 60 * (self._job.tool.flutes or 1)
        self.explains_chatter = False
        if growth is not None and (not hz or any(abs(f - hz) < max(NEAR_CHATTER * hz, tooth_hz) for f in known_hz)):
            # A wall that is barely stable rings long enough to be heard too.
            agrees = (growth > -TELLING_GROWTH_PER_S).mean(axis=1)
            self._weigh(agrees)
            self.explains_chatter = bool(agrees @ self._weights > EXPLAINED)

    def _growth(self, update: Update, places: list[Place | None]) -> FloatArray | None:
        """The fastest at any of these places, as (factors, draws)."""
        job, cutter = self._job, Cutter.of(self._job, update.pass_number - 1)
        if not (cutter and job.cut.axial_depth_mm and (walls := walls_at(update, DRAWS, places))):
            return None
        dynamics = dynamics_of(job, stacked([walls] * len(FACTORS)), DRAWS, np.repeat(FACTORS, len(places) * DRAWS))
        if dynamics is None:
            return None
        growth = growth_rate(cutter, dynamics, self._rpm, job.cut.axial_depth_mm / 1e3)
        return growth.reshape(len(FACTORS), len(places), DRAWS).max(axis=1)

    def _weigh(self, agrees: FloatArray, worth: int = 1) -> None:
        self._log_likelihood = MEMORY * self._log_likelihood + worth * np.log(SURPRISE + agrees)

    @property
    def _weights(self) -> FloatArray:
        scores = np.log(FACTORS) / (STUDENT_SCALE * force_spread(self._job))
        log_weights = self._log_likelihood - (FREEDOM + 1) / 2 * np.log1p(scores**2 / FREEDOM)
        weights = np.exp(log_weights - log_weights.max())
        return weights / weights.sum()

    def calm_places(self, passes: set[int]) -> list[Place]:
        """Those in these passes, of this part or an earlier one, that were stable at the present speed."""
        at_speed = (place for place, rpm in self._calm.items() if abs(self._rpm / rpm - 1) < SAME_SPEED)
        return [place for place in at_speed if place.pass_number in passes]

    def force_scales(self, count: int) -> FloatArray:
        """Evenly spread draws of the true force over the handbook's."""
        weights, ranks = self._weights, (np.argsort(np.argsort(normal_scores(count, 1))) + 0.5) / count
        return np.exp(np.interp(ranks, np.cumsum(weights) - weights / 2, np.log(FACTORS)))
