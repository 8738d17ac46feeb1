"""Numbers as they appear on screen and in reports: never more digits than the interval supports."""

import math

from engine.estimation.estimates import Interval

UNKNOWN = "–"
MOST_DIGITS = 6


def _decimals(interval: Interval, most: int) -> int:
    """The decimal place of the half-width's first digit, or its second when the first is a 1."""
    least = max(abs(interval.value), 1e-12) * 10.0 ** (1 - most)
    return -math.floor(math.log10(max((interval.high - interval.low) / 4, least)))


def _rounded(number: float, decimals: int) -> str:
    return f"{round(number, decimals):.{max(decimals, 0)}f}"


def _texts(interval: Interval, scale: float, most: int = MOST_DIGITS) -> tuple[str, str, str]:
    scaled = Interval(*(number * scale for number in interval))
    if not all(map(math.isfinite, scaled)):
        return UNKNOWN, UNKNOWN, UNKNOWN
    decimals = _decimals(scaled, most)

    def text(number: float) -> str:
        first_digit = -math.floor(math.log10(abs(number))) if number else 0  # A small bound is never shown as 0.
        return _rounded(number, max(decimals, first_digit))

    return text(scaled.value), text(scaled.low), text(scaled.high)


def value_text(interval: Interval, scale: float = 1.0, *, most: int = MOST_DIGITS) -> str:
    """The median alone, as in 1860.3, in at `most` digits. `scale` is 100 for a ratio shown in percent."""
    return _texts(interval, scale, most)[0]


def range_text(interval: Interval, scale: float = 1.0) -> str:
    """The bounds alone, as in 1859.9–1860.8."""
    value, low, high = _texts(interval, scale)
    return UNKNOWN if value == UNKNOWN else f"{low}–{high}"


def clock_text(seconds: float) -> str:
    """A time in a run, as in 2:05.3 or 1:02:05.3."""
    minutes, tenths = divmod(round(max(seconds, 0) * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02d}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"
