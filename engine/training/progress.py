"""How far training has come, and how long it will take."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum

from engine.diffusion.settings import Settings
from engine.training.recipe import Recipe

# Measured on one core of an AMD EPYC (Zen 5). They give the first guess at a stage, until its own pace is known.
CUT_S = 0.05
EXAMPLE_S = 5e-6
EXAMPLE_WEIGHT_S = 5e-11
DISTIL_STEP_S = 0.006
START_S = 4.0


class Stage(StrEnum):
    SIMULATING = "Simulating cuts"
    TRAINING = "Training"
    DISTILLING = "Making it fast"
    CHECKING = "Checking on held-back cuts"


@dataclass(frozen=True)
class Progress:
    """`fraction` and `seconds_left` are of the whole run. While training, `done` is the step."""

    stage: Stage
    done: int
    total: int
    fraction: float
    seconds_left: float
    loss: float | None = None
    bound: float | None = None
    message: str = ""

    @property
    def text(self) -> str:
        return f"{self.stage}: {self.done:,} of {self.total:,}. About {duration_text(self.seconds_left)} left."


Reporter = Callable[[Progress], None]
Work = dict[Stage, tuple[int, float]]
"""For each stage in order, its number of units and the seconds expected for one."""


def training_work(recipe: Recipe, cores: int) -> Work:
    settings = recipe.settings
    return {
        Stage.SIMULATING: (recipe.cuts, CUT_S / cores),
        Stage.TRAINING: (settings.steps, training_step_s(settings)),
        Stage.DISTILLING: (settings.distil_steps, DISTIL_STEP_S),
    } | checking_work(recipe.test_cuts, cores)


def training_step_s(settings: Settings) -> float:
    return settings.batch * (EXAMPLE_S + EXAMPLE_WEIGHT_S * settings.architecture.encoder_weights)


def checking_work(cuts: int, cores: int) -> Work:
    return {Stage.CHECKING: (cuts, CUT_S / cores)}


def expected_seconds(work: Work) -> float:
    return START_S + sum(units * unit_s for units, unit_s in work.values())


def duration_text(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} s"
    return f"{seconds / 60:.0f} min" if seconds < 2 * 3600 else f"{seconds / 3600:.1f} h"


class Meter:
    """Turns each stage's count into progress. Work that a resumed run finds done does not count towards the pace."""

    def __init__(self, work: Work, report: Reporter, clock: Callable[[], float] = time.monotonic) -> None:
        self._work, self._report, self._clock = work, report, clock
        self._first: dict[Stage, tuple[int, float]] = {}
        self._seconds: dict[Stage, tuple[float, float]] = {}  # Spent so far, and guessed for the same work.

    def __call__(
        self, stage: Stage, done: int, *, loss: float | None = None, bound: float | None = None, message: str = ""
    ) -> None:
        now = self._clock()
        total, unit_s = self._work[stage]
        first_done, started = self._first.setdefault(stage, (done, now))
        self._seconds[stage] = now - started, max(done - first_done, 0) * unit_s
        costs = [units * seconds for units, seconds in self._work.values()]
        later = sum(costs[list(self._work).index(stage) + 1 :])
        fraction = 1 - (later + (total - done) * unit_s) / sum(costs)
        left_s = (total - done) * unit_s * _slowness([self._seconds[stage]]) + later * _slowness(self._seconds.values())
        self._report(Progress(stage, done, total, fraction, left_s, loss, bound, message))


def _slowness(seconds: Collection[tuple[float, float]]) -> float:
    """Time spent over time guessed. The guess counts as a few seconds of evidence, so that early reports are calm."""
    return (START_S + sum(spent for spent, _ in seconds)) / (START_S + sum(guessed for _, guessed in seconds))
