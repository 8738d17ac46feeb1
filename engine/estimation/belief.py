"""A frozen copy of what the tracker believes, for lobes, advice and drawings to work from on any thread."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.estimation.estimates import ModalDraws
from engine.estimation.wall_model import AHEAD, Place, Solution, WallModel
from engine.job import Job
from engine.physics.plate import Patch, PlateModes

# The share by which the plate's forecast of a change errs, and by which damping moves in a whole job.
FORECAST_SD, DAMPING_FORECAST_SD = 0.08, 0.25
SHAPE_SD = 0.04
GRID = np.linspace(0, 1, 21)


@dataclass(frozen=True)
class Belief:
    job: Job
    numbers: tuple[int, ...]
    log_frequency: FloatArray  # (2, modes): means and deviations.
    log_damping: FloatArray
    place: Place
    passes: int | None
    stiffness_n_per_m: FloatArray  # At the tool, typed or measured; NaN where unknown.
    shape_scale: FloatArray  # What a force channel has measured of each shape, over the plate's.
    model: WallModel | None = None
    solution: Solution | None = None
    modes: PlateModes | None = None  # With the learnt shapes.

    @staticmethod
    def of(job: Job) -> "Belief":
        """The prior, from the job alone."""
        from engine.estimation.tracker import Tracker

        return Tracker(job).belief()

    @property
    def pass_number(self) -> int:
        return self.place.pass_index + 1

    @property
    def progress(self) -> float:
        return min(self.place.progress, 1.0)

    @property
    def removed(self) -> tuple[Patch, ...]:
        return self.model.removed(self.place, self.solution.unknowns[AHEAD]) if self.model and self.solution else ()

    def shapes(self, u: FloatArray, v: FloatArray) -> FloatArray | None:
        """Mass-normalised, as (modes, len(v), len(u))."""
        return self.modes.at(*np.meshgrid(u, v)) if self.modes else None

    @property
    def sensor_strength(self) -> FloatArray | None:
        """Each shape at each sensor over its largest value, as (sensors, modes). NaN for a sensor not on the wall."""
        if self.modes is None:
            return None
        largest = np.abs(self.modes.at(*np.meshgrid(GRID, GRID))).max(axis=(1, 2))
        unplaced = np.full(len(largest), np.nan)
        return np.abs([self.modes.at(*s.position) if s.position else unplaced for s in self.job.sensor]) / largest

    def draws(
        self, count: int, rng: np.random.Generator, *, pass_number: int | None = None, progress: float | None = None
    ) -> ModalDraws:
        """Possible walls now, or at another place in the job."""
        place = Place(
            self.place.pass_index if pass_number is None else pass_number - 1,
            self.place.progress if progress is None else progress,
        )
        change, shape = self._forecast(place)
        passes_on = abs(place.pass_index + place.progress - self.place.pass_index - self.place.progress)
        (frequency, frequency_sd), (damping, damping_sd) = self.log_frequency, self.log_damping
        noise = rng.standard_normal((3, count, len(self.numbers)))
        frequency_hz = np.exp(frequency + change + np.hypot(frequency_sd, FORECAST_SD * change) * noise[0])
        damping_sd = np.hypot(damping_sd, DAMPING_FORECAST_SD * min(passes_on / (self.passes or 10), 1))
        if shape is None and np.isfinite(self.stiffness_n_per_m).any():
            shape = np.nan_to_num(2 * np.pi * np.exp(frequency) / np.sqrt(self.stiffness_n_per_m))
        shapes = None if shape is None else shape * self.shape_scale * (1 + SHAPE_SD * noise[2])
        return ModalDraws(frequency_hz, np.exp(damping + damping_sd * noise[1]), shapes)

    def _forecast(self, place: Place) -> tuple[FloatArray, FloatArray | None]:
        """The change in log frequency from here to there, and the shapes at the tool there."""
        if not (self.model and self.solution and self.modes):
            return np.zeros(len(self.numbers)), None
        now, unknowns = self.solution.modes, self.solution.unknowns
        modes = self.modes if place == self.place else self.model.modes(unknowns, place, now)
        position = self.model.tool_position(place, unknowns[AHEAD])
        return np.log(modes.frequency_hz / now.frequency_hz), modes.at(*position) if position else None
