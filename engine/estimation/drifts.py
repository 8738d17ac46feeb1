"""A Kalman filter for quantities that drift smoothly, seen through readings whose errors persist."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray

# A reading this many deviations out pulls no harder than one that far out would.
OUTLIER = 3.0
# The recent mean of the standardised innovations above which a quantity is outrunning its filter.
LAGGING = 1.25


@dataclass(frozen=True)
class Readings:
    """A row per candidate."""

    value: FloatArray
    white_variance: FloatArray
    bias_sd: FloatArray
    age_s: float  # How much cutting there has been since the instant that they describe.


class Drifts:
    """The state is `shared` common unknowns, then each quantity's value, its rate of change and its readings' bias.

    The bias is in units of each reading's own `bias_sd`. Since it persists, many readings do not average it away.
    """

    def __init__(self, count: int, shared: int = 0, *, calmest: float = 1.0) -> None:
        self.shared = shared
        self.values = slice(shared, shared + count)
        self._value, self._rate, self._bias = shared + np.arange(3 * count).reshape(3, count)
        self.mean = np.zeros(shared + 3 * count)
        self.covariance = np.zeros((len(self.mean), len(self.mean)))
        self._calmest = calmest
        self._agility, self._lag, self._floor = np.ones(count), np.zeros(count), np.zeros(count)

    @property
    def value(self) -> FloatArray:
        return self.mean[self.values]

    @property
    def sd(self) -> FloatArray:
        """With the floor: a share of the bias may be the same in every window."""
        return np.sqrt(self.covariance.diagonal()[self.values] + self._floor**2)

    def begin(self, index: int, value: float, sd: float, rate_sd: float) -> None:
        """Forget all that was known of one quantity."""
        own = [self._value[index], self._rate[index], self._bias[index]]
        self.covariance[own, :] = self.covariance[:, own] = 0
        self.mean[own], self.covariance[own, own] = (value, 0, 0), (sd**2, rate_sd**2, 1)
        self._agility[index], self._lag[index], self._floor[index] = 1, 0, 0

    def couple(self, change: FloatArray, slopes: FloatArray) -> None:
        """Move the first values by `change`, which errs by `slopes` times the errors of the shared unknowns."""
        rows = self._value[: len(change)]
        self.mean[rows] += change
        self.covariance[rows] += slopes @ self.covariance[: self.shared]
        self.covariance[:, rows] += self.covariance[:, : self.shared] @ slopes.T

    def replace(self, mean: FloatArray, covariance: FloatArray) -> None:
        """Take a new belief about the shared unknowns and the first values."""
        size = len(mean)
        self.mean[:size] = mean
        self.covariance[:size] = self.covariance[:, :size] = 0
        self.covariance[:size, :size] = covariance

    def wander(self, unknown: int, variance: float, slopes: FloatArray) -> None:
        """Let a shared unknown take a random step, which moves the first values by `slopes` times as much."""
        step = np.zeros(len(self.mean))
        step[unknown], step[self._value[: len(slopes)]] = 1, slopes
        self.covariance += variance * np.outer(step, step)

    def loosen(self, variance: FloatArray) -> None:
        self.covariance[self._value, self._value] += variance

    def advance(self, seconds: float, *, rate_sd: float, rate_memory_s: float, bias_memory_s: float) -> None:
        """Rates and biases are Ornstein-Uhlenbeck processes. The values also wander a little by themselves."""
        keeps = np.exp(-seconds / rate_memory_s), np.exp(-seconds / bias_memory_s)
        transition = np.eye(len(self.mean))
        transition[self._value, self._rate] = rate_memory_s * (1 - keeps[0])
        transition[self._rate, self._rate], transition[self._bias, self._bias] = keeps
        self.mean = transition @ self.mean
        self.covariance = transition @ self.covariance @ transition.T
        rate_variance = (rate_sd * self._agility) ** 2
        self.loosen(rate_variance * seconds * 0.1)
        self.covariance[self._rate, self._rate] += rate_variance * (1 - keeps[0] ** 2)
        self.covariance[self._bias, self._bias] += 1 - keeps[1] ** 2

    def compare(self, readings: Readings, moved: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Innovations and their variances as (quantities, readings). `moved` is the known change since the readings."""
        value, rate, bias, age, spread = self._value, self._rate, self._bias, readings.age_s, readings.bias_sd
        mean, cov = self.mean, self.covariance
        expected = (mean[value] - age * mean[rate] - moved)[:, None] + mean[bias][:, None] * spread
        own = cov[value, value] - 2 * age * cov[value, rate] + age**2 * cov[rate, rate]
        crossed = (cov[value, bias] - age * cov[rate, bias])[:, None]
        variance = own[:, None] + spread * (2 * crossed + spread * cov[bias, bias][:, None]) + readings.white_variance
        return readings.value - expected, variance

    def learn(self, index: int, readings: Readings, shares: FloatArray, moved: float, floor_share: float) -> None:
        """Update by all readings at once, each being this quantity's with its share of probability.

        This is probabilistic data association (Bar-Shalom and Tse, 1975).
        """
        probes = np.zeros((len(shares), len(self.mean)))
        probes[:, self._value[index]], probes[:, self._rate[index]] = 1, -readings.age_s
        probes[:, self._bias[index]] = readings.bias_sd
        links = probes @ self.covariance
        innovation = readings.value + moved - probes @ self.mean
        variance = np.einsum("ij,ij->i", links, probes) + readings.white_variance
        surprise = innovation / np.sqrt(variance)
        variance *= np.maximum(1, np.abs(surprise) / OUTLIER)
        moves = links * (innovation / variance)[:, None]
        move = shares @ moves
        self.mean += move
        self.covariance += (moves.T * shares) @ moves - np.outer(move, move) - (links.T * (shares / variance)) @ links
        self.covariance = (self.covariance + self.covariance.T) / 2

        seen = shares.sum()
        self._lag[index] += 0.4 * (shares @ surprise.clip(-2 * OUTLIER, 2 * OUTLIER) - seen * self._lag[index])
        quicker = 1.5 if abs(self._lag[index]) > LAGGING else 0.96
        self._agility[index] = min(max(self._agility[index] * quicker**seen, self._calmest), 100)
        if seen > 0.5:
            floor, before = floor_share * (shares @ readings.bias_sd) / seen, self._floor[index]
            # A good reading lowers the floor at once. Poor ones raise it only as they come to carry the estimate.
            gain = abs(shares @ (links[:, self._value[index]] / variance))
            self._floor[index] += (floor - before) * (0.5 if floor < before else min(gain, 0.5))
