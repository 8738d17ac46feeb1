"""The spindle speeds that an operator can set: override steps of the programmed one, or typed in between."""

import math

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.job import Job

# Without limits from the machine, speeds are those of an ordinary override knob.
OVERRIDE_RANGE = (0.8, 1.2)
WIDEST_RANGE = (0.5, 1.5)
TYPED_SPEEDS = 40
MOST_STEPS = 60
SPINDLE_ERROR = 0.012  # A speed this near an override step is taken to be that step.
ON_STEP = 1e-3


def speed_range(job: Job, rpm: float) -> tuple[float, float]:
    """The speeds that may be advised, around the programmed one or else around `rpm`."""
    rpm, least, most = job.cut.spindle_rpm or rpm, job.machine.min_rpm, job.machine.max_rpm
    low = rpm * (WIDEST_RANGE if least else OVERRIDE_RANGE)[0]
    high = rpm * (WIDEST_RANGE if most else OVERRIDE_RANGE)[1]
    low, high = np.clip([low, high], least or 0, most or math.inf)
    return float(low), float(high)


class SpeedDial:
    def __init__(self, job: Job) -> None:
        self._job, self._programmed = job, job.cut.spindle_rpm
        self._step = job.machine.override_step_percent / 100
        self._scale: float | None = None

    @property
    def scale(self) -> float:
        """The true speed over the set one."""
        return self._scale or 1.0

    def calibrate(self, measured_rpm: float) -> None:
        """The first speed that is measured shows the spindle's own error."""
        if self._programmed and self._scale is None:
            scale = (
                measured_rpm / self._programmed / max(self._nearest_step(measured_rpm / self._programmed), self._step)
            )
            self._scale = scale if abs(scale - 1) < SPINDLE_ERROR else 1.0

    def _nearest_step(self, share: float) -> float:
        return 1 + round((share - 1) / self._step) * self._step

    def percent(self, setting: float) -> float | None:
        """The override that gives this setting, if one does."""
        if not self._programmed:
            return None
        nearest = self._nearest_step(setting / self._programmed)
        return round(100 * nearest, 6) if abs(nearest * self._programmed / setting - 1) < ON_STEP else None

    def setting(self, true_rpm: float) -> float:
        """What the dial shows at this true speed."""
        setting = true_rpm / self.scale
        percent = self.percent(setting)
        return round(percent / 100 * self._programmed, 6) if percent and self._programmed else float(f"{setting:.4g}")

    def choices(self, rpm: float, also: float | None) -> tuple[FloatArray, BoolArray]:
        """The settings to consider, and which of them are override steps."""
        low, high = speed_range(self._job, rpm)
        settings = [*np.round(np.linspace(low, high, TYPED_SPEEDS), 2 - math.floor(math.log10(high))), also or low]
        if self._programmed:
            step = self._step * self._programmed
            step *= math.ceil((high - low) / step / MOST_STEPS + 1e-9)
            first, last = (math.floor((limit - self._programmed) / step) for limit in (low, high))
            settings += list(self._programmed + step * np.arange(first, last + 2))
        allowed = np.unique(np.clip([self.setting(each * self.scale) for each in settings], low, high))
        return allowed, np.array([self.percent(each) is not None for each in allowed])
