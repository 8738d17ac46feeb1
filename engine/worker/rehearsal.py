"""Numba compiles a kernel at its first call, which takes seconds after an installation. That must not be in a cut."""

import numpy as np

from engine.estimation.posterior import Posterior
from engine.job import Cut, Job, Tool
from engine.monitor import Monitor

RATE_HZ, TOOTH_HZ = 24_000, 200
AIR_S, CUT_S = 0.5, 0.8
POLES = 2 * np.pi * np.array([1310, 2930]) * (-0.01 + 1j)


def rehearse(posterior: Posterior) -> None:
    """Takes a monitor of its own through a moment of air, cutting and ring-down."""
    rng = np.random.default_rng(0)
    air, cut = round(AIR_S * RATE_HZ), round(CUT_S * RATE_HZ)
    blows = np.zeros(2 * air + cut)
    teeth = blows[air : air + cut : RATE_HZ // TOOTH_HZ]
    teeth[:] = rng.normal(0.1, 0.002, len(teeth))
    ringing = np.exp(np.outer(np.arange(RATE_HZ // 10) / RATE_HZ, POLES)).real.sum(axis=1)
    signal = np.convolve(blows, ringing)[: len(blows)] + rng.normal(0, 1e-4, len(blows))
    job = Job(tool=Tool(flutes=2), cut=Cut(spindle_rpm=30 * TOOTH_HZ))
    Monitor(job, rate_hz=RATE_HZ, posterior=posterior, clip_level=1.0).feed(signal[:, None])
