import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.estimation.estimates import Interval
from engine.runs.numbers import UNKNOWN, clock_text, range_text, value_text


@pytest.mark.parametrize(
    ("interval", "scale", "value", "bounds"),
    [
        (Interval(1860.3456, 1859.91, 1860.82), 1, "1860.3", "1859.9–1860.8"),
        (Interval(1863.3456, 1810.0, 1921.0), 1, "1860", "1810–1920"),
        (Interval(0.018349, 0.0176, 0.0191), 100, "1.83", "1.76–1.91"),
        (Interval(0.004, 0.0003, 0.06), 100, "0.4", "0.03–6"),
        (Interval(900.0, 900.0, 900.0), 1, "900.000", "900.000–900.000"),
        (Interval(math.nan, 1, 2), 1, UNKNOWN, UNKNOWN),
    ],
)
def test_digits_follow_the_interval(interval, scale, value, bounds):
    assert (value_text(interval, scale), range_text(interval, scale)) == (value, bounds)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.floats(1e-4, 1e5), st.floats(1e-4, 0.9))
def test_rounding_keeps_the_value_inside_its_interval(value, spread):
    interval = Interval(value, value * (1 - spread), value * (1 + spread))
    assert interval.low <= float(value_text(interval)) <= interval.high


def test_clock_carries_into_minutes_and_hours():
    assert [clock_text(s) for s in (5.3, 59.97, 3725.3)] == ["0:05.3", "1:00.0", "1:02:05.3"]
