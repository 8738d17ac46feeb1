"""How much stronger a mode is than the plate says, followed from update to update by a Kalman filter.

Every measurement counts, however noisy. Keeping only those with a small relative error would keep the high ones.
"""

import math

WANDER = 0.1  # Of the scale in a second: the plate's error changes as the tool moves on.
OVERLAP = 2.5  # So many updates share each sample.
FILTER_SHARE = 0.6  # Of the filter's variance, the rest of which is counted as shared.
SHARED = 0.2  # Of a fit's error. It comes from the force model, and does not average out.
LEAST_ERROR = 0.02


class Scale:
    def __init__(self) -> None:
        self.value, self._variance, self._time_s = 0.0, math.inf, 0.0

    def observe(self, time_s: float, measured: float, deviation: float, shape_error: float) -> float:
        """Returns the relative error of the new `value`. `shape_error` is relative too."""
        if math.isinf(self._variance):
            self.value, self._variance = measured, OVERLAP * (deviation**2 + (shape_error * measured) ** 2)
        else:
            variance = self._variance + (WANDER * self.value) ** 2 * (time_s - self._time_s)
            gain = variance / (variance + OVERLAP * (deviation**2 + (shape_error * self.value) ** 2))
            self.value, self._variance = self.value + gain * (measured - self.value), (1 - gain) * variance
        self._time_s = time_s
        if self.value <= 0:
            return math.inf
        own = math.sqrt(FILTER_SHARE * self._variance + (SHARED * deviation) ** 2) / self.value
        return math.hypot(own, shape_error, LEAST_ERROR)
