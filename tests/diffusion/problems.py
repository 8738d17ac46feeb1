"""Posteriors known in closed form, and a small model for tests that need any."""

from functools import cache

import numpy as np
from scipy.stats import norm

from engine.diffusion.fit import fit
from engine.diffusion.settings import Architecture, Settings

TINY = Settings(architecture=Architecture(width=16, depth=1), steps=40, distil_steps=20, batch=64)
PEAK_WIDTH = 0.3


def gaussian_examples(count, seed):
    """x0 is standard normal. y holds x0 plus noise, and the logarithm of that noise's size, from 0.01 to 1."""
    rng = np.random.default_rng(seed)
    x0 = rng.normal(size=(count, 2))
    sigma = 10 ** rng.uniform(-2, 0, (count, 1))
    return x0, np.hstack([x0 + sigma * rng.normal(size=(count, 2)), np.log10(sigma)])


def gaussian_posterior(y):
    variance = 10 ** (2 * y[:, 2:])
    return y[:, :2] / (1 + variance), np.sqrt(variance / (1 + variance))


def two_peak_examples(count, seed):
    """x0 lies at (a, a) with probability w, and else at (-a, -a). y is (a, w)."""
    rng = np.random.default_rng(seed)
    a, w = rng.uniform(1, 2, count), rng.uniform(0.2, 0.8, count)
    centre = np.where(rng.random(count) < w, a, -a)
    return centre[:, None] + PEAK_WIDTH * rng.normal(size=(count, 2)), np.column_stack([a, w])


def two_peak_cdf(x, a, w):
    return w * norm.cdf(x, a, PEAK_WIDTH) + (1 - w) * norm.cdf(x, -a, PEAK_WIDTH)


@cache
def tiny_model():
    return fit(*gaussian_examples(4000, 0), TINY, compute="cpu")
