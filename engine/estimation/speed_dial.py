"""The spindle speeds that an operator can set: override steps of the programmed one, or typed in between."""

import math

import numpy as np

from engine.arrays import FloatArray
from engine.job import Job

# Without limits from the machine, speeds are those of an ordinary override knob.
OVERRIDE_RANGE = (0.8, 1.2)
WIDEST_RANGE = (0.5, 1.5)
TYPED_SPEEDS = 40
MOST_STEPS = 60
SPINDLE_ERROR = 0.012  # A speed this near an override step is taken to be that step.
ON_STEP = 1e-3
COARSEST_ROUNDING = 0.004  # Of a typed speed. A lobe at a low speed is only a few per cent wide.


def speed_range(job: Job, rpm: float) -> tuple[float, float]:
    """The speeds that may be advised, around the programmed one or else around `rpm`."""
    rpm, least, most = job.cut.spindle_rpm or rpm, job.machine.min_rpm, job.machine.max_rpm
    low = rpm * (WIDEST_RANGE if least else OVERRIDE_RANGE)[0]
    high = rpm * (WIDEST_RANGE if most else OVERRIDE_RANGE)[1]
    low, high = np.clip([low, high], least or 0, most or math.inf)
    return round(float(low), 6), round(float(high), 6)


class SpeedDial:
    def __init__(self, job: Job) -> None:
        self._job, self._programmed = job, job.cut.spindle_rpm
        self._step = job.machine.override_step_percent / 100
        self._first_rpm: float | None = None
        self.scale = 1.0  # The true speed over the set one.

    def calibrate(self, measured_rpm: float, advised_rpm: float | None = None) -> None:
        """The first speed that is measured shows the spindle's own error, or stands in for a programmed speed.

        It was set to the programmed speed or the advised one or, if it is near neither, to an override step.
        """
        if self._programmed and self._first_rpm is None:
            meant = min(self._programmed, advised_rpm or self._programmed, key=lambda rpm: abs(rpm - measured_rpm))
            step = self._programmed * max(self._nearest_step(measured_rpm / self._programmed), self._step)
            scales = measured_rpm / meant, measured_rpm / step
            self.scale = next((scale for scale in scales if abs(scale - 1) < SPINDLE_ERROR), 1.0)
        self._first_rpm = self._first_rpm or measured_rpm

    def _nearest_step(self, share: float) -> float:
        return 1 + round((share - 1) / self._step) * self._step

    def percent(self, setting: float) -> float | None:
        """The override that gives this setting, if one does."""
        if not self._programmed:
            return None
        nearest = self._nearest_step(setting / self._programmed)
        return round(100 * nearest, 6) if abs(nearest * self._programmed / setting - 1) < ON_STEP else None

    def choices(self, rpm: float) -> FloatArray:
        """Settings across the allowed range: the override's steps, and others to be typed."""
        low, high = self._range(rpm)
        settings = np.linspace(low, high, TYPED_SPEEDS)
        if self._programmed:
            step = self._step * self._programmed
            step *= max(math.ceil((high - low) / step / MOST_STEPS), 1)
            steps = np.arange(*(math.floor((limit - self._programmed) / step) + 1 for limit in (low, high)))
            settings = np.append(settings, self._programmed + step * steps)
        return self._settable(settings, low, high)

    def allows(self, setting: float) -> bool:
        low, high = self._range(setting)
        return low <= setting <= high

    def near(self, settings: FloatArray, rpm: float) -> FloatArray:
        """These settings, and those that `choices` passes over on either side of them."""
        low, high = self._range(rpm)
        return self._settable(settings[:, None] + np.linspace(-2, 2, 5) / 3 * (high - low) / TYPED_SPEEDS, low, high)

    def _range(self, rpm: float) -> tuple[float, float]:
        return speed_range(self._job, self._first_rpm or rpm)

    def _settable(self, settings: FloatArray, low: float, high: float) -> FloatArray:
        """Each on its override step, or else a round number."""
        digits, programmed = -math.floor(math.log10(COARSEST_ROUNDING * high)), self._programmed or 0.0
        rounded = np.round(settings.ravel(), digits)
        percents = [
            self.percent(each) or self.percent(other)
            for each, other in zip(settings.ravel().tolist(), rounded.tolist(), strict=True)
        ]
        stepped = np.array([round((percent or 0) * programmed / 100, 6) for percent in percents])
        return np.unique(np.clip(np.where(stepped > 0, stepped, rounded), low, high))
