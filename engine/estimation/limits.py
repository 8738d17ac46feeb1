"""Checks the estimates against the job's limits."""

import math
from collections.abc import Sequence

from engine.estimation.estimates import ModeEstimate, Status
from engine.job import Limit


def passed_limit(limits: Sequence[Limit], modes: Sequence[ModeEstimate]) -> str:
    """In the operator's words, the first limit that a mode has passed; empty if none has.

    A mode that the signal has not informed just now counts only when its whole interval is past the limit.
    """
    for limit in limits:
        for mode in (mode for mode in modes if mode.number == limit.mode and mode.status is not Status.LOST):
            checks = (
                ("frequency", mode.frequency_hz, limit.min_frequency_hz, limit.max_frequency_hz, 1, "Hz"),
                ("damping", mode.damping_ratio, limit.min_damping_ratio, limit.max_damping_ratio, 100, "%"),
            )
            for name, (value, low, high), least, most, scale, unit in checks:
                if mode.status is Status.TRACKED:
                    low = high = value
                if least and high < least:
                    return f"The {name} of mode {mode.number} is under its limit of {least * scale:g} {unit}."
                if low > (most or math.inf):
                    return f"The {name} of mode {mode.number} is over its limit of {(most or 0) * scale:g} {unit}."
    return ""
