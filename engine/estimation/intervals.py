"""Intervals from standard errors."""

import math

from engine.estimation.estimates import Interval

Z90 = 1.645


def interval_around(value: float, relative_error: float) -> Interval:
    """For a positive quantity whose logarithm has this standard error."""
    factor = math.exp(Z90 * relative_error)
    return Interval(float(value), float(value / factor), float(value * factor))
