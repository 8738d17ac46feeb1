"""Which candidate of a window belongs to which mode, as probabilities."""

import numpy as np

from engine.arrays import FloatArray

# How many other modes and strays there are per unit of log frequency, and the span of log damping that they cover.
STRAY_DENSITY = 2.5
DAMPING_SPAN = 4.6
TAIL_DEGREES = 5
ROUNDS = 4


def associate(
    frequency: tuple[FloatArray, FloatArray], damping: tuple[FloatArray, FloatArray], credit: FloatArray
) -> FloatArray:
    """Probabilities as (modes, candidates), from innovations and their variances of that shape.

    A mode has at most one candidate and a candidate one mode, which belief propagation enforces (Williams and Lau,
    2014). `credit` is each candidate's prior odds of being a mode that matters.
    """
    # Damping moves with the amplitude and the clamp, so it may weigh against a match but never forbid one.
    odds = credit * _student(*frequency) / STRAY_DENSITY * (0.15 + 0.85 * DAMPING_SPAN * _student(*damping))
    free = np.ones_like(odds)
    for _ in range(ROUNDS):
        wanted = odds * free
        claims = odds / (1 + wanted.sum(axis=1, keepdims=True) - wanted)
        free = 1 / (1 + claims.sum(axis=0) - claims)
    wanted = odds * free
    return wanted / (1 + wanted.sum(axis=1, keepdims=True))


def _student(innovation: FloatArray, variance: FloatArray) -> FloatArray:
    return 0.38 / np.sqrt(variance) * (1 + innovation**2 / (TAIL_DEGREES * variance)) ** (-(TAIL_DEGREES + 1) / 2)
