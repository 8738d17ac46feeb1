"""From a table's signals to an evenly sampled recording: the rate, gaps and jitter."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray, IntArray
from engine.errors import WallwatchError
from engine.formats.axes import MAX_PLAIN_STEP_S, Signals, time_unit_s
from engine.formats.clock import BLOCK_ROWS, Clock, filled, scan_clock
from engine.formats.errors import MissingRateError
from engine.formats.recording import Chunks, Recording
from engine.formats.stated import tidy_rate
from engine.formats.table import Table

RATES_AGREE = 1e-3
# Stamps that fix the rate no better than this give way to a stated rate, or have it asked for.
MAX_CLOCK_ERROR = 0.01
# Gaps this many times the data's length come from a wrong stamp, not from a pause.
MAX_GAP_RATIO = 1000
SPLINE_MARGIN_ROWS = 16  # A cubic spline forgets a row by a factor of 3.7 per row.
_UNIX_TIME_S = (6e8, 4.2e9)  # 1989 to 2103, and LabVIEW's count from 1904.
_DECIMAL_UNITS_S = (1.0, 1e-3, 1e-6, 1e-9)


def to_recording(path: Path, signals: Signals, given_hz: float | None) -> Recording:
    values, time = signals.values, signals.time
    known_hz = values.rate_hz or given_hz
    notes = list(values.notes)
    clock = scan_clock(time) if time else None
    if time and clock and not clock.step > 0 and np.any(clock.last_time[-1] < clock.first_time[0]):
        raise WallwatchError(f"{path}: its time column falls. Sort the rows with the earliest first.")
    if not time or not clock or not clock.step > 0 or (clock.packets and clock.error > MAX_CLOCK_ERROR):
        if not known_hz:
            raise (
                MissingRateError(path, "has time stamps too coarse to give its sample rate")
                if time
                else MissingRateError(path)
            )
        if time:
            notes.append("The time stamps are too coarse to use; the rows are taken as evenly spaced.")
        stream = _rows(values)
        return Recording(path, known_hz, values.rows, values.channels, stream, notes=tuple(notes))

    rate_hz = 1 / (clock.step * _unit_s(path, signals, time, clock, given_hz, notes))
    tolerance = 2 * clock.error if clock.even else min(clock.error, RATES_AGREE / 10)
    if values.rate_hz and abs(values.rate_hz / rate_hz - 1) > max(tolerance, RATES_AGREE):
        notes.append(f"The header says {values.rate_hz:g} Hz, but the time column gives {rate_hz:g} Hz, which is used.")
    agreeing = values.rate_hz and abs(values.rate_hz / rate_hz - 1) <= tolerance
    tidy_hz = values.rate_hz if values.rate_hz and agreeing else tidy_rate(rate_hz, min(tolerance, RATES_AGREE))
    clock = replace(clock, step=clock.step * rate_hz / tidy_hz)
    return _on_grid(path, values, time, clock, tidy_hz, notes)


def _unit_s(path: Path, signals: Signals, time: Table, clock: Clock, given_hz: float | None, notes: list[str]) -> float:
    """Seconds per unit of the time column."""
    channel, stated_hz = time.channels[0], signals.values.rate_hz
    title = f'The time column "{channel.name}"' if channel.name else "A column that rises evenly is taken as time. It"
    if not signals.counter:
        if unit_s := time_unit_s(channel):
            return unit_s
        for unit_s in _DECIMAL_UNITS_S:
            dated = _UNIX_TIME_S[0] < clock.first_time[0] * unit_s < _UNIX_TIME_S[1] and clock.step * unit_s < 1
            if dated or abs(clock.step * unit_s * (given_hz or stated_hz or 0) - 1) < 0.05:
                return unit_s
        # "Time (ticks)" has a unit, only not one we know.
        if clock.step <= MAX_PLAIN_STEP_S and not given_hz and not channel.unit and "(" not in channel.name:
            notes.append(f"{title} states no unit, and is read as seconds. If that is wrong, give the rate.")
            return 1.0
    if known_hz := (stated_hz or given_hz) if signals.counter else (given_hz or stated_hz):
        return 1 / (clock.step * known_hz)
    if signals.counter:
        raise MissingRateError(path)
    raise MissingRateError(path, f"has a time column that rises by {clock.step:g} a row, in no known unit")


def _rows(values: Table) -> Callable[[int], Chunks]:
    def stream(start: int) -> Chunks:
        for first in range(start, values.rows, BLOCK_ROWS):
            yield _finite(values, first, min(first + BLOCK_ROWS, values.rows))

    return stream


def _finite(values: Table, start: int, stop: int) -> FloatArray:
    block = values.read(start, stop, range(len(values.channels)))
    return np.where(np.isinf(block), np.nan, block)


def _on_grid(path: Path, values: Table, time: Table, clock: Clock, rate_hz: float, notes: list[str]) -> Recording:
    resample = not clock.even and not clock.packets
    opens, closes = clock.opens_run, np.append(clock.opens_run[1:], True)
    run = np.cumsum(opens) - 1
    run_row, run_last_row, run_time = clock.first_row[opens], clock.last_row[closes], clock.first_time[opens]
    jumps = run_time[1:] - clock.last_time[closes][:-1]
    if resample:
        offset = np.ceil((clock.first_time - run_time[run]) / clock.step)
        length = np.maximum(np.floor((clock.last_time[closes] - run_time) / clock.step + 0.01), 0) + 1
    else:
        offset, length = clock.first_row - run_row[run], run_last_row - run_row + 1
    missing = np.maximum(np.round(jumps / clock.step) - 1, 1)
    if not missing.sum() + length.sum() <= MAX_GAP_RATIO * values.rows:
        row = run_row[np.argmax(missing) + 1] + 1 if len(missing) else 1
        raise WallwatchError(f"{path}: the time leaps at data row {row}. Correct that stamp, or split the file there.")
    run_sample = np.append(0, np.cumsum(length[:-1] + missing))
    run_stop = (run_sample + length).astype(int)
    begin: IntArray = np.maximum.accumulate(np.minimum(run_sample[run] + offset, run_stop[run])).astype(int)
    end = np.where(closes, run_stop[run], np.append(begin[1:], 0))

    def piece(index: int) -> FloatArray:
        first, count, own = int(clock.first_row[index]), int(end[index] - begin[index]), run[index]
        if not resample:
            return _finite(values, first, first + count)
        low = max(first - SPLINE_MARGIN_ROWS, int(run_row[own]))
        times = filled(
            time.read(low, int(min(clock.last_row[index] + SPLINE_MARGIN_ROWS, run_last_row[own])) + 1, [0])[:, 0]
        )
        grid = np.arange(begin[index], end[index]) - run_sample[own]
        return _resampled((times - run_time[own]) / clock.step, _finite(values, low, low + len(times)), grid)

    def stream(start: int) -> Chunks:
        for index in range(int(np.searchsorted(end, start, side="right")), len(end)):
            for first in range(start, begin[index], BLOCK_ROWS):
                yield np.full((min(BLOCK_ROWS, begin[index] - first), len(values.channels)), np.nan)
            yield piece(index)[max(start - begin[index], 0) :]
            start = int(end[index])

    if resample:
        notes.append(f"The time stamps are uneven, so the samples are resampled to {rate_hz:g} Hz.")
    elif not clock.even:
        notes.append("Many rows share a time stamp, so the rows are taken as evenly spaced.")
    for chosen, text in (
        (
            jumps > 0,
            f"Gaps in the time column are kept as missing samples, {missing[jumps > 0].sum() / rate_hz:.3g} s in all",
        ),
        (
            jumps <= 0,
            "Where the time column starts again, the parts follow one another with one missing sample between",
        ),
    ):
        if chosen.any():
            notes.append(f"{text}: {chosen.sum()}, the first at {run_stop[np.argmax(chosen)] / rate_hz:.6g} s.")
    return Recording(path, rate_hz, int(end[-1]), values.channels, stream, notes=tuple(notes))


def _resampled(times: FloatArray, values: FloatArray, grid: FloatArray) -> FloatArray:
    """Cubic interpolation, with times in steps. A missing value leaves its neighbourhood missing."""
    from scipy.interpolate import CubicSpline

    # Rows out of order, or nearly on top of the last, would throw a spline far off.
    kept = np.append(True, times[1:] - np.maximum.accumulate(times)[:-1] > 0.1)[: len(times)]
    times, values = times[kept], values[kept]
    result = np.full((len(grid), values.shape[1]), np.nan)
    for column, signal in enumerate(values.T):
        known = np.isfinite(signal)
        if known.sum() >= 2:
            whole = np.interp(grid, times, known.astype(float)) == 1
            result[whole, column] = CubicSpline(times[known], signal[known])(grid[whole])
    return result
