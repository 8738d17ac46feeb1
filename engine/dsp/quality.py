"""Whether one channel's newest samples can be trusted."""

from enum import Enum

import numpy as np
from numba import njit

from engine.arrays import FloatArray

STUCK_S = 0.05  # No live sensor holds one value for this long.
DROPOUT_SAMPLES = 24  # Nor does it jump to exactly zero for this many samples.
CLIPPED_SAMPLES = 3  # A file normalised to its peak touches full scale once, and is not clipped.
REPEAT_SAMPLES = 128  # Noise makes it impossible for this many samples to come twice.
LARGEST = 1e30  # Past any physical quantity: a corrupt sample.


class Flaw(Enum):
    """The value is the cause and the fix, in the operator's words."""

    MISSING = "samples are missing or are not numbers. Check the input device and its cable"
    NOT_FINITE = "the signal holds infinite values. Check the input device and its driver"
    SILENT = "the input is silent. Check the sensor's cable, power and gain"
    FROZEN = "the input is frozen. Check the input device and its driver"
    DROPOUT = "samples were dropped and filled with zeros. Check the input device and the computer's load"
    CLIPPED = "the input is overloaded and clips. Lower the gain or use a less sensitive sensor"


def find_flaw(signal: FloatArray, fresh: int, *, rate_hz: float, clip_level: float | None) -> Flaw | None:
    """What is wrong with the last `fresh` samples. Those before them show whether the input repeats itself."""
    block = signal[-fresh:]
    low, high = float(block.min()), float(block.max())
    if np.isnan(high):
        return Flaw.MISSING
    if max(high, -low) > LARGEST:
        return Flaw.NOT_FINITE
    ceiling = 0.999 * clip_level if clip_level else np.inf
    step, run, run_value, dropout, railed, flat = _scan(block, low, high, ceiling)
    if run >= min(STUCK_S * rate_hz, len(block)) and abs(run_value) < ceiling:
        return Flaw.SILENT if run_value == 0 else Flaw.FROZEN
    if railed >= CLIPPED_SAMPLES:
        return Flaw.CLIPPED
    if high - low < 2.5 * step and len(np.unique(block)) <= 3:
        return Flaw.SILENT  # Nothing but the converter's last bit.
    if flat:
        return Flaw.CLIPPED
    if dropout:
        return Flaw.DROPOUT
    return Flaw.FROZEN if _repeats(signal, 20 * step) else None


@njit(cache=True, nogil=True)
def _scan(block: FloatArray, low: float, high: float, ceiling: float) -> tuple[float, int, float, bool, int, bool]:
    """The smallest step, the longest constant run and its value, a dropout, samples at the rails, and flat tops."""
    step, run, longest, value, railed = np.inf, 1, 1, block[0], 0
    jump = dropout_jump = 0.0
    near = 0.02 * (high - low)
    at_high = at_low = near_high = near_low = 0
    for i in range(1, len(block)):
        x = block[i]
        change = abs(x - block[i - 1])
        if change == 0:
            run += 1
            if run > longest:
                longest, value = run, x
            if run == DROPOUT_SAMPLES and x == 0:
                dropout_jump = max(dropout_jump, jump)
        else:
            run, jump, step = 1, change, min(step, change)
        railed += abs(x) >= ceiling
        at_high += x == high
        at_low += x == low
        near_high += high - near < x < high
        near_low += low < x < low + near
    # An amplifier can saturate below the converter's full scale. Samples then pile up at the extreme itself.
    flat = near > step and (at_high > 5 + 2 * near_high or at_low > 5 + 2 * near_low)
    return step, longest, value, dropout_jump > 10 * step, railed, flat


@njit(cache=True, nogil=True)
def _repeats(signal: FloatArray, least_swing: float) -> bool:
    """A stalled driver hands over the same buffer again and again, which looks just like a stable cut."""
    tail = signal[-REPEAT_SAMPLES:]
    if tail.max() - tail.min() < least_swing or np.count_nonzero(tail[1:] != tail[:-1]) < REPEAT_SAMPLES // 2:
        return False
    for start in range(len(signal) - REPEAT_SAMPLES):
        same = 0
        while same < REPEAT_SAMPLES and signal[start + same] == tail[same]:
            same += 1
        if same == REPEAT_SAMPLES:
            return True
    return False
