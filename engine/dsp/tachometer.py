"""Spindle speed and phase from a pulse train."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray

MAX_JITTER = 0.2  # One interval differs from the next by less than this even on a hard ramp; noise does not.


@dataclass(frozen=True)
class Rotation:
    spindle_hz: float
    phase: float  # Revolutions since the newest pulse, at the newest sample.


def read_tachometer(signal: FloatArray, *, rate_hz: float, pulses_per_rev: int) -> Rotation | None:
    """The mean speed over the pulses in the signal, or None when they are absent, irregular or have stopped."""
    low, high = signal.min(), signal.max()
    if not np.isfinite(high - low) or high == low:
        return None
    # A Schmitt trigger, so that noise on an edge counts once.
    upper, lower = low + 0.6 * (high - low), low + 0.4 * (high - low)
    rising = np.flatnonzero((signal[:-1] <= upper) & (signal[1:] > upper))
    falling = np.flatnonzero((signal[:-1] >= lower) & (signal[1:] < lower))
    rising = rising[np.diff(np.searchsorted(falling, rising), prepend=-1 if signal[0] < lower else 0) > 0]
    if len(rising) < 3:
        return None
    edges = rising + (upper - signal[rising]) / (signal[rising + 1] - signal[rising])
    intervals = np.diff(edges)
    since = len(signal) - 1 - edges[-1]
    if np.any(np.abs(np.diff(intervals)) > MAX_JITTER * intervals[1:]) or since > 1.5 * intervals[-1]:
        return None
    count = np.arange(len(edges)) - (len(edges) - 1) / 2
    samples_per_rev = float(count @ edges / (count @ count)) * pulses_per_rev
    return Rotation(rate_hz / samples_per_rev, float(since / (intervals[-1] * pulses_per_rev)) % 1)
