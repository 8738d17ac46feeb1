"""One pass over a time column: its step, its gaps, and whether it is even. Times are in the column's own unit."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from engine.arrays import BoolArray, FloatArray, IntArray
from engine.formats.table import Table

BLOCK_ROWS = 1 << 14
# Stamps that stray less than this share of a step, beyond their rounding, are even.
EVEN_WITHIN = 0.02
# If more stamps than this repeat, they date packets of samples and say nothing of single ones.
PACKET_SHARE = 0.2
# A dropped sample doubles a step, while rounding to half a step stretches one by half.
GAP_STEPS = 1.6


@dataclass(frozen=True)
class Clock:
    """The column as pieces of bounded length. A run is a sequence of pieces without a gap."""

    first_row: IntArray
    last_row: IntArray  # Inside a run, also the next piece's first.
    first_time: FloatArray
    last_time: FloatArray
    opens_run: BoolArray
    step: float  # Not positive if the stamps do not rise.
    error: float  # The relative uncertainty of the step.
    even: bool
    packets: bool


def scan_clock(column: Table) -> Clock | None:
    """None if fewer than two rows have a time."""
    pieces, repeats, opens = [], 0, True
    edges = np.linspace(0, column.rows - 1, -(-(column.rows - 1) // BLOCK_ROWS) + 1).round().astype(int)
    for start, last in pairwise(edges.tolist()):
        raw = column.read(start, last + 1, [0])[:, 0]
        times = filled(raw)
        if len(times) < 2:
            opens = True
            continue
        rounding = _resolution(raw[np.isfinite(raw)])
        repeats += int(np.sum(np.diff(times) == 0))
        for first, stop in pairwise([0, *(_breaks(times, rounding) + 1).tolist(), len(times)]):
            part = times[first:stop]
            pieces.append(
                (start + first, start + stop - 1, part[0], part[-1], opens or first > 0, rounding, *_line(part))
            )
        opens = len(times) < len(raw)
    if not pieces:
        return None
    first_row, last_row, first_time, last_time, opens_run, resolution, middle, slope, stray = map(
        np.array, zip(*pieces, strict=True)
    )

    # Least squares with one slope for all runs and an intercept for each, put together from the pieces' own lines.
    run, count, centre = np.cumsum(opens_run) - 1, last_row - first_row + 1.0, (first_row + last_row) / 2
    origin = first_time[opens_run][run]
    run_row, run_time = (
        np.bincount(run, count * x)[run] / np.bincount(run, count)[run] for x in (centre, middle - origin)
    )
    spread = count * (count**2 - 1) / 12
    moment = np.sum(spread + count * (centre - run_row) ** 2)
    step = np.sum(slope * spread + count * (centre - run_row) * (middle - origin - run_time)) / max(moment, 0.5)
    for row, time in ((first_row, first_time), (last_row, last_time)):
        stray = np.maximum(stray, np.abs(time - origin - run_time - step * (row - run_row)))
    longest = np.max(np.bincount(run, count - 1)) * step
    return Clock(
        first_row,
        last_row,
        first_time,
        last_time,
        opens_run,
        step=float(step),
        error=float(np.max(stray) / longest) if longest > 0 else np.inf,
        even=bool(np.all(stray <= _allowance(resolution, step))),
        packets=repeats > PACKET_SHARE * column.rows,
    )


def filled(times: FloatArray) -> FloatArray:
    """Stamps up to the last one given, with missing ones put in their rows' places."""
    known = np.flatnonzero(np.isfinite(times))
    if len(known) == len(times) or len(known) < 2:
        return times[known]
    rows = np.arange(known[-1] + 1)
    step = np.median(np.diff(times[known]) / np.diff(known))
    return np.interp(rows, known, times[known]) + step * np.minimum(rows - known[0], 0)


def _allowance(resolution: FloatArray | float, step: float) -> FloatArray | float:
    return 0.65 * resolution + EVEN_WITHIN * step


def _line(times: FloatArray) -> tuple[float, float, float]:
    """The middle and slope of the best line, and the furthest a stamp lies from it."""
    rows = np.arange(len(times)) - (len(times) - 1) / 2
    since = times - times[0]
    mean, slope = float(since.mean()), float(rows @ since / max(rows @ rows, 0.5))
    return times[0] + mean, slope, float(np.max(np.abs(since - mean - slope * rows)))


def _resolution(times: FloatArray) -> float:
    """What the stamps were rounded to. The largest tell, since a fixed count of digits leaves them coarsest."""
    largest = np.unique(np.abs(times))[-32:]
    single = np.array_equal(largest, largest.astype(np.float32))
    finest = float(np.spacing(np.float32(largest[-1])) if single else 2 * np.spacing(largest[-1]))
    for decimals in range(13):
        if np.all(np.abs(largest - largest.round(decimals)) <= 4 * np.spacing(largest)):
            return 1.0 if decimals == 0 and finest < 1 else max(10.0**-decimals, finest)
    return finest


def _breaks(times: FloatArray, resolution: float) -> IntArray:
    """The rows after which samples are missing or the clock starts again."""
    steps = np.diff(times)
    if not np.any(steps > 0):
        return np.flatnonzero(steps < 0)
    low, usual, high = np.percentile(steps[steps > 0], [25, 50, 90], method="lower")
    limit = max(GAP_STEPS * usual, GAP_STEPS * resolution, high + 3 * (high - low))
    breaks = np.flatnonzero((steps > limit) | (steps < -limit))
    if len(breaks) > 3 or np.any(steps == 0):
        # Rounding alone makes long steps too, but many, and so regularly that all stamps stay on one line.
        _, slope, stray = _line(times)
        if stray <= _allowance(resolution, slope):
            return breaks[:0]
    return breaks
