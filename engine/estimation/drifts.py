"""A Kalman filter for quantities that drift smoothly, seen through readings whose errors persist."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from engine.arrays import FloatArray, IntArray
from engine.estimation.posterior import Sightings

# A reading this many deviations out pulls no harder than one that far out would.
OUTLIER = 3.0
# The recent mean of the standardised innovations above which a quantity is outrunning its filter.
LAGGING = 1.1
# One bias lasts while the tool stays near, and another through the cut, as a room's echo or a hidden mode does.
BIAS_MEMORY_S = np.array([1.5, 40.0])
# The least and most of a reading's variance that is noise, new in every window.
WHITE_SHARE = (0.28, 0.95)
# The share of a reading's deviation that no number of readings is trusted to remove: the less of the deviation that
# noise explains, the more. The rest comes from an echo, a hidden mode or the contact, and is the same in every window.
NOISE_SHARES, FLOOR_SHARES = (0.1, 0.62), (0.95, 0.1)
NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Readings:
    """A row per candidate."""

    value: FloatArray
    white_variance: FloatArray
    probes: FloatArray  # How each depends on a quantity's value, rate and biases.
    floor: FloatArray

    @staticmethod
    def of(sightings: Sightings, column: int, *, overlap: float, age_s: float) -> "Readings":
        """The posterior as a tempered likelihood: what white noise does not explain of its width is taken as bias.

        There has been `age_s` of cutting since the instant that it describes.
        """
        variance = sightings.sd[:, column] ** 2
        white = np.clip(sightings.noise_sd[:, column] ** 2 / variance, *WHITE_SHARE)
        probes = np.empty((len(variance), 2 + len(BIAS_MEMORY_S)))
        probes[:, :2], probes[:, 2:] = (1, -age_s), np.sqrt((1 - white) * variance / len(BIAS_MEMORY_S))[:, None]
        floor = np.interp(sightings.noise_sd[:, 0] / sightings.sd[:, 0], NOISE_SHARES, FLOOR_SHARES) * np.sqrt(variance)
        return Readings(sightings.mean[:, column], overlap * white * variance, probes, floor)


class Drifts:
    """The state is `shared` common unknowns, then the quantities' values, their rates of change and their biases.

    A bias is in units of each reading's own deviation. Since it persists, many readings do not average it away.
    """

    def __init__(self, count: int, shared: int = 0, *, calmest: float = 1.0) -> None:
        """`calmest` is how far the expected rate of a quantity that is found to be steady may shrink."""
        self._shared, self._calmest = shared, calmest
        self._own = shared + np.arange((2 + len(BIAS_MEMORY_S)) * count).reshape(-1, count).T
        self._value, self._rate, self._biases = self._own[:, 0], self._own[:, 1], self._own[:, 2:]
        self.mean = np.zeros(shared + self._own.size)
        self.covariance = np.zeros((len(self.mean), len(self.mean)))
        self._agility, self._lag, self._floor = np.ones(count), np.zeros(count), np.zeros(count)

    @property
    def value(self) -> FloatArray:
        return self.mean[self._value]

    @property
    def rate(self) -> FloatArray:
        return self.mean[self._rate]

    @property
    def sd(self) -> FloatArray:
        return np.sqrt(np.abs(self.covariance[self._value, self._value]) + self._floor**2)

    def begin(self, index: int, value: float, sd: float, rate_sd: float) -> None:
        """Forget all that was known of one quantity."""
        own = self._own[index]
        self.covariance[own, :] = self.covariance[:, own] = self.mean[own] = 0
        self.mean[own[0]], self.covariance[own, own] = value, (sd**2, rate_sd**2, *np.ones(len(BIAS_MEMORY_S)))
        self._agility[index], self._lag[index], self._floor[index] = 1, 0, 0

    def replace(self, mean: FloatArray, covariance: FloatArray) -> None:
        """Take a new belief about the shared unknowns and the first values."""
        size = len(mean)
        self.mean[:size] = mean
        self.covariance[:size] = self.covariance[:, :size] = 0
        self.covariance[:size, :size] = covariance

    def couple(self, change: FloatArray, slopes: FloatArray) -> None:
        """Move the first values by `change`, which errs by `slopes` times the errors of the shared unknowns."""
        rows = slice(self._shared, self._shared + len(change))
        self.mean[rows] += change
        self.covariance[rows] += slopes @ self.covariance[: self._shared]
        self.covariance[:, rows] += self.covariance[:, : self._shared] @ slopes.T

    def wander(self, unknown: int, variance: float, slopes: FloatArray) -> None:
        """Let a shared unknown take a random step, which moves the first values by `slopes` times as much."""
        step = np.zeros(len(self.mean))
        step[unknown], step[self._value[: len(slopes)]] = 1, slopes
        self.covariance += variance * np.outer(step, step)

    def restate(self, unknown: int, mean: float, sd: float) -> None:
        """Give a shared unknown a new, independent value."""
        self.covariance[unknown] = self.covariance[:, unknown] = 0
        self.mean[unknown], self.covariance[unknown, unknown] = mean, sd**2

    def loosen(self, variance: FloatArray) -> None:
        rows = self._value[: len(variance)]
        self.covariance[rows, rows] += variance

    def advance(self, seconds: float, *, rate_sd: float, rate_memory_s: float) -> None:
        """Rates and biases are Ornstein-Uhlenbeck processes. The values also wander a little by themselves."""
        rate_keeps, bias_keeps = np.exp(-seconds / rate_memory_s), np.exp(-seconds / BIAS_MEMORY_S)
        transition = np.eye(len(self.mean))
        transition[self._value, self._rate] = rate_memory_s * (1 - rate_keeps)
        transition[self._rate, self._rate], transition[self._biases, self._biases] = rate_keeps, bias_keeps
        self.mean[:] = transition @ self.mean
        self.covariance = transition @ self.covariance @ transition.T
        rate_variance = (rate_sd * self._agility) ** 2
        self.loosen(rate_variance * seconds * 0.1)
        self.covariance[self._rate, self._rate] += rate_variance * (1 - rate_keeps**2)
        self.covariance[self._biases, self._biases] += 1 - bias_keeps**2

    def compare(self, readings: Readings, moved: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Innovations and their variances, as (quantities, readings). `moved` is the known change since then."""
        probes = readings.probes
        blocks = self.covariance[self._own[:, :, None], self._own[:, None, :]]
        variance = ((probes @ blocks) * probes).sum(axis=2) + readings.white_variance
        return readings.value + moved[:, None] - self.mean[self._own] @ probes.T, variance

    def learn(self, index: int, readings: Readings, shares: FloatArray, moved: float) -> None:
        """Update by all readings at once, each being this quantity's with its share of probability.

        This is probabilistic data association (Bar-Shalom and Tse, 1975).
        """
        value = readings.value + moved
        surprise, gain = _update(
            self.mean, self.covariance, self._own[index], readings.probes, value, readings.white_variance, shares
        )
        seen = shares.sum()
        self._lag[index] += 0.35 * (surprise - seen * self._lag[index])
        quicker = 1.4 if abs(self._lag[index]) > LAGGING else 0.97
        self._agility[index] = min(max(self._agility[index] * quicker**seen, self._calmest), 100)
        if seen > 0.5:
            floor, before = shares @ readings.floor / seen, self._floor[index]
            # A good reading lowers the floor at once. Poor ones raise it only as they come to carry the estimate.
            pace = 0.3 if floor < before else min(abs(gain), 0.5)
            self._floor[index] += pace * (floor - before)


@njit(cache=True, nogil=True)
def _update(
    mean: FloatArray,
    covariance: FloatArray,
    own: IntArray,
    probes: FloatArray,
    values: FloatArray,
    noise: FloatArray,
    shares: FloatArray,
) -> tuple[float, float]:
    """The moments of the mixture of each reading's Kalman update, in place. Returns the mean surprise and gain."""
    size = len(mean)
    move, change, link = np.zeros(size), np.zeros((size, size)), np.zeros(size)
    mean_surprise = mean_gain = 0.0
    for row, share in enumerate(shares):
        if share < NEGLIGIBLE:
            continue
        innovation, variance, link[:] = values[row], noise[row], 0
        for k, state in enumerate(own):
            innovation -= probes[row, k] * mean[state]
            for i in range(size):
                link[i] += probes[row, k] * covariance[state, i]
        for k, state in enumerate(own):
            variance += probes[row, k] * link[state]
        surprise = innovation / variance**0.5
        gain = 1 / (variance * max(1, abs(surprise) / OUTLIER))
        for i in range(size):
            move[i] += share * gain * innovation * link[i]
            for j in range(size):
                change[i, j] += share * ((gain * innovation) ** 2 - gain) * (link[i] * link[j])
        mean_surprise += share * min(max(surprise, -OUTLIER), OUTLIER)
        mean_gain += share * gain * link[own[0]]
    for i in range(size):
        mean[i] += move[i]
        for j in range(size):
            covariance[i, j] += change[i, j] - move[i] * move[j]
    return mean_surprise, mean_gain
