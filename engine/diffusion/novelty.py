"""How unlike the training data an input is."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray

CENTRES = 128
EXAMPLES = 30_000
# One input in 500 from the training distribution scores above 1.
FAMILIAR_SHARE = 0.998
# Added to the correlation matrix, so that directions with almost no variance do not rule the distance.
RIDGE = 0.05
# Stands in for the spread of a feature that never varied in training, so that any real change of it is flagged.
MIN_SCALE = 0.02


@dataclass(frozen=True)
class Novelty:
    """The Mahalanobis distance to the nearest k-means centre of the training inputs, in units of a familiar one's."""

    mean: FloatArray
    projection: FloatArray
    centres: FloatArray

    def __call__(self, y: FloatArray) -> FloatArray:
        finite = np.isfinite(y)
        points = np.where(finite, y - self.mean, 0.0) @ self.projection
        distance = np.sqrt(_squared_distances(points, self.centres).min(axis=1))
        return np.where(finite.all(axis=1), distance, np.inf)


def learn_novelty(training: FloatArray, held_back: FloatArray, rng: np.random.Generator) -> Novelty:
    mean = training.mean(axis=0, dtype=np.float64)
    rows = training[rng.permutation(len(training))[:EXAMPLES]] - mean
    scale = np.maximum(rows.std(axis=0), MIN_SCALE)
    standard = rows / scale
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    projection = axes / np.sqrt(variances + RIDGE) / scale[:, None]
    centres = _k_means((rows @ projection).astype(np.float32), min(CENTRES, math.isqrt(len(rows))))
    unit = max(float(np.quantile(Novelty(mean, projection, centres)(held_back), FAMILIAR_SHARE)), 1.0)
    return Novelty(*(array.astype(np.float32) for array in (mean, projection / unit, centres / unit)))


def _k_means(points: FloatArray, count: int, rounds: int = 6) -> FloatArray:
    centres = points[:count].copy()
    for _ in range(rounds):
        nearest = _squared_distances(points, centres).argmin(axis=1)
        for centre in np.unique(nearest):
            centres[centre] = points[nearest == centre].mean(axis=0)
    return centres


def _squared_distances(points: FloatArray, centres: FloatArray) -> FloatArray:
    return np.maximum((points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1), 0)
