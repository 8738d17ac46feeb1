"""The spindle's speed and the tool's travel, frame by frame."""

import math
from dataclasses import dataclass

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.physics.simulator.scenario import Scenario

SPEED_RAMP_S = 0.25
FEED_RAMP_S = 0.05
SPIN_DOWN_S = 0.6
WANDER_HZ = (0.05, 2.0)


@dataclass(frozen=True)
class Motion:
    time_s: FloatArray  # The middle of each frame.
    rpm: FloatArray
    feed_share: FloatArray  # 0 in a feed hold.
    travel_m: FloatArray  # Of the tool's centre, from the end of the wall at which the pass starts.
    steady: BoolArray  # Neither speed nor feed is being changed.


class Wander:
    """The slow, small unsteadiness of a spindle, as a factor on its speed."""

    def __init__(self, size: float, rng: np.random.Generator, tones: int = 6) -> None:
        low, high = np.log(WANDER_HZ)
        self._omega = math.tau * np.exp(rng.uniform(low, high, tones))
        self._phase = rng.uniform(0, math.tau, tones)
        self._size = size * math.sqrt(2 / tones)

    def __call__(self, time_s: FloatArray) -> FloatArray:
        return 1 + self._size * np.sin(time_s[:, None] * self._omega + self._phase).sum(axis=1)


def stroke(scenario: Scenario) -> tuple[float, float]:
    """The travel at which the tool first and last touches the wall."""
    cutter = scenario.cutter(0)
    assert cutter and scenario.path
    reach_m = cutter.diameter_m / 2 * math.sin(min(cutter.arc_rad, math.pi / 2))
    return -reach_m * scenario.process.arc_ends, scenario.path.length_m


def progress_at(scenario: Scenario, travel_m: FloatArray) -> FloatArray:
    """Where the middle of the engaged arc is, from 0 to 1 along the pass."""
    first, last = stroke(scenario)
    return (np.clip(travel_m, 0, last) + np.clip(travel_m - first, 0, last)) / (2 * last)


def feed_m_per_s(scenario: Scenario, rpm: float) -> float:
    cutter = scenario.cutter(0)
    return cutter.feed_m * cutter.flutes * rpm / 60 if cutter else 0.0


def duration_s(scenario: Scenario) -> float:
    """About how long the recording is, leaving out holds and overrides."""
    longest_s = scenario.longest_s or math.inf
    if scenario.path is None:
        return longest_s
    first, last = stroke(scenario)
    pass_s = (last - first) / feed_m_per_s(scenario, scenario.actual.cut.spindle_rpm or 0) + scenario.air_s
    return min(pass_s * scenario.passes * (1 + len(scenario.parts)) + scenario.air_s, longest_s)


def plan_pass(
    scenario: Scenario,
    pass_index: int,
    *,
    speeds: tuple[float, float],
    air_s: tuple[float, float],
    start_s: float,
    frame_s: float,
    wander: Wander,
) -> Motion:
    """One pass with the air before and after it. The set speed goes from the first of `speeds` to the second."""
    first, last = stroke(scenario)
    spindle, programmed = scenario.spindle, scenario.actual.cut.spindle_rpm or 0.0
    per_rpm = feed_m_per_s(scenario, spindle.speed_scale)
    rpm = speeds[1]
    corners = [(0.0, speeds[0], 1.0), (min(SPEED_RAMP_S, air_s[0]), rpm, 1.0)]  # Time, set speed, share of the feed.
    now_s, done = air_s[0], 0.0
    overrides = [o for o in spindle.overrides if o.pass_index == pass_index and o.progress > 0]
    holds = [hold for hold in spindle.holds if hold.pass_index == pass_index]
    for progress, scale, hold in sorted(
        [*((o.progress, o.scale, None) for o in overrides), *((h.progress, 0.0, h) for h in holds)], key=lambda e: e[0]
    ):
        now_s = max(now_s + (progress - done) * (last - first) / (per_rpm * rpm), corners[-1][0])
        done = progress
        corners.append((now_s, rpm, 1.0))
        if hold is None:
            rpm = programmed * scale
            corners.append((now_s + SPEED_RAMP_S, rpm, 1.0))
            continue
        dwell = [(SPEED_RAMP_S, rpm), (SPIN_DOWN_S, 0), (hold.seconds, 0), (SPIN_DOWN_S, rpm), (SPEED_RAMP_S, rpm)]
        for seconds, speed in [(FEED_RAMP_S, rpm), *(dwell if hold.spindle_stops else [(hold.seconds, rpm)])]:
            now_s += seconds
            corners.append((now_s, speed, 0.0))
        corners.append((now_s + FEED_RAMP_S, rpm, 1.0))
    length_s = now_s + 1.1 * (1 - done) * (last - first) / (per_rpm * rpm) + air_s[1] + 1
    if scenario.longest_s:
        length_s = min(length_s, scenario.longest_s - start_s)

    time_s = (np.arange(max(math.ceil(length_s / frame_s), 2)) + 0.5) * frame_s
    times, set_speeds, shares = np.transpose(corners)
    set_rpm, feed_share = np.interp(time_s, times, set_speeds), np.interp(time_s, times, shares)
    actual_rpm = set_rpm * wander(start_s + time_s)
    travel_m = np.cumsum(actual_rpm * feed_share) * per_rpm * frame_s
    travel_m += first - np.interp(air_s[0], time_s, travel_m)
    end = np.searchsorted(travel_m, last) + round(air_s[1] / frame_s)
    steady = (np.diff(set_rpm, prepend=set_rpm[0]) == 0) & (feed_share == 1)
    values = start_s + time_s, actual_rpm * spindle.speed_scale, feed_share, travel_m
    return Motion(values[0][:end], values[1][:end], values[2][:end], values[3][:end], steady[:end])


def at_rest(time_s: FloatArray) -> Motion:
    still = np.zeros(len(time_s))
    return Motion(time_s, still, still, still, still == 0)
