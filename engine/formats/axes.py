"""Which columns of a table are time, a row counter or frequency, and which are signals."""

import re
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.formats.recording import Channel
from engine.formats.table import Table
from engine.formats.units import hertz_per, plain, seconds_per, words

HEAD_ROWS = 8192
# A column without a unit that rises by more than this a row may be milliseconds, a count or hertz.
MAX_PLAIN_STEP_S = 0.025

_TIME_WORDS = {"time", "times", "timestamp", "timestamps", "datetime", "elapsed", "epoch", "tout", "zeitstempel"}
_TIME_WORDS |= {"zeit", "temps", "tiempo", "tempo", "tijd", "tid", "czas", "zaman", "время"}
_TIME_WORDS |= {"时间", "時間", "時刻", "시간"}
_COUNTER_WORDS = {"index", "idx", "sample", "samples", "sequence", "counter", "count", "n", "no", "nr", "i", "row"}
_COUNTER_WORDS |= {"id", "number", "point", "points", "scan", "unnamed"}
_FREQUENCY_WORDS = {"f", "freq", "freqs", "frequency", "frequencies", "frequenz", "fréquence", "frecuencia", "频率"}
_SCOPE_DECIBELS = ("dbv", "dbm", "dbu")
_UNTITLED = re.compile(r"x|x-axis|(.*\D)?\d+|", re.IGNORECASE)


@dataclass(frozen=True)
class Signals:
    """Channels that share a clock."""

    values: Table
    time: Table | None = None  # One column.
    counter: bool = False  # `time` only numbers the samples.


def is_time_name(name: str) -> bool:
    parts = words(name)
    in_time_unit = all(seconds_per(part) for part in parts) and any(len(part) > 2 for part in parts)
    return bool(_TIME_WORDS & set(parts)) or parts[:1] in (["t"], ["ts"]) or in_time_unit


def time_unit_s(channel: Channel) -> float | None:
    """Seconds per unit of a time column, from its unit or from a name like time_ms."""
    return (
        seconds_per(channel.unit) if channel.unit else next(filter(None, map(seconds_per, words(channel.name))), None)
    )


def frequency_column(table: Table) -> int | None:
    """The rising column that is named as a frequency."""
    head = table.head(HEAD_ROWS)
    for column, channel in enumerate(table.channels):
        parts = words(channel.name)
        named = bool(_FREQUENCY_WORDS & set(parts[:1] + parts[-1:])) and (not channel.unit or hertz_per(channel.unit))
        if (named or "hz" in parts or plain(channel.unit) in ("hz", "hertz", "khz")) and rises(head[:, column]):
            return column
    return None


def rises(values: FloatArray) -> bool:
    """Whether a column climbs as a clock does, allowing for rounding, jitter, gaps and restarts."""
    steps = np.diff(values[np.isfinite(values)])
    return bool(np.any(steps > 0) and np.sum(steps < 0) <= 0.1 * np.sum(steps > 0))


def find_signals(table: Table, *, rate_given: bool) -> list[Signals]:
    """The table's signals, in one group for each clock. A spectrum comes back with `values.spectrum` set.

    Whoever gives a rate says that the table is time, which outranks its looks but not its titles.
    """
    head = table.head(HEAD_ROWS)
    head[~np.isfinite(head)] = np.nan
    columns = range(len(table.channels))
    times = [column for column in columns if _is_time(table.channels[column], head[:, column])]
    if not times and (axis := frequency_column(table)) is not None:
        name = table.channels[axis].name
        table = replace(table, spectrum=f'its column "{name}" is a frequency' if name else "its axis is in hertz")
    elif not times and any(plain(channel.unit) in _SCOPE_DECIBELS for channel in table.channels):
        table = replace(table, spectrum="it holds decibels, and no time")
    if table.spectrum:
        return [Signals(table)]
    others = [] if table.waveform or len(columns) == 1 else [column for column in columns if column not in times]
    counters = [column for column in others if _is_counter(table.channels[column], head[:, column])]
    times = times or _untitled_time(table, head, [column for column in others if column not in counters])
    values = [column for column in columns if column not in times + counters]
    axis = next(iter(times + counters), None)
    timed = rate_given or table.rate_hz
    if axis is not None and not table.channels[axis].name and not timed and _looks_spectral(head, axis, values):
        evidence = "an untitled column steps like hertz beside what looks like a response (if it is time, give --rate)"
        return [Signals(replace(table, spectrum=evidence))]
    if not times:
        return [Signals(table.select(values), table.select(counters[:1]) if counters else None, counter=True)]
    return [
        Signals(table.select(members), table.select([time]))
        for time, members in _share_out(table, head, times, values).items()
    ]


def _is_time(channel: Channel, values: FloatArray) -> bool:
    if plain(channel.unit) in ("sequence", "counter"):
        return False
    if (seconds_per(channel.unit) or (is_time_name(channel.name) and not _other_unit(channel))) and (
        rises(values) or rises(-values)
    ):
        return True
    # So plainly titled that it is no signal even if it stands still or falls; the clock's scan then says what is wrong.
    return plain(channel.name) in _TIME_WORDS


def _other_unit(channel: Channel) -> bool:
    """T (°C) is no time."""
    return bool(channel.unit) and not _TIME_WORDS & set(words(channel.name))


def _is_counter(channel: Channel, values: FloatArray) -> bool:
    titled = set(words(channel.name)) & _COUNTER_WORDS or _UNTITLED.fullmatch(channel.name)
    steps = np.diff(values)
    return bool(titled and len(steps) >= 2 and np.mean(steps == 1) > 0.9 and rises(values))


def _untitled_time(table: Table, head: FloatArray, candidates: list[int]) -> list[int]:
    """A column without a telling title that climbs evenly."""
    for column in candidates:
        channel, values = table.channels[column], head[np.isfinite(head[:, column]), column]
        if channel.unit or (column and not _UNTITLED.fullmatch(channel.name)) or len(values) < 4:
            continue
        strides = np.diff(values[:: max(len(values) // 32, 1)])
        if rises(values) and np.mean(np.abs(strides - np.median(strides)) < 0.25 * np.median(strides)) >= 0.75:
            return [column]
    return []


def _looks_spectral(head: FloatArray, axis: int, values: list[int]) -> bool:
    """A magnitude, or a driving point's imaginary part, keeps its sign while it spans decades. Vibration does not."""
    if not head[0, axis] >= 0 or not np.median(np.diff(head[:, axis])) > MAX_PLAIN_STEP_S or len(head) < 32:
        return False
    body = np.nan_to_num(head[len(head) // 50 :, values])  # An integrated response is huge near 0 Hz.
    low, high = np.percentile(np.abs(body), [25, 99], axis=0)
    one_sign = np.maximum(np.mean(body > 0, axis=0), np.mean(body < 0, axis=0)) > 0.8
    smooth = np.mean(np.abs(np.diff(body, axis=0)), axis=0) < 0.25 * np.mean(np.abs(body), axis=0)
    return bool(np.any(one_sign & smooth & (high > 8 * low))) or (len(values) >= 2 and _is_causal(body))


def _is_causal(parts: FloatArray) -> bool:
    """Whether two columns are the real and imaginary parts of something that rings after a blow, and not before."""
    curve = parts[:, 0] + 1j * parts[:, 1]
    power = np.abs(np.fft.ifft(np.diff(curve) * np.hanning(len(curve) - 1))) ** 2
    for reach in (len(power) // 8, max(len(power) // 64, 16)):  # Further lags hold mostly noise.
        before, after = sorted((power[-reach:], power[1 : reach + 1]), key=np.sum)
        # A circular orbit is one-sided too, but in a single line.
        if after.sum() > 20 * before.sum() and after.max() < 0.2 * after.sum():
            return True
    return False


def _share_out(table: Table, head: FloatArray, times: list[int], values: list[int]) -> dict[int, list[int]]:
    """Gives each signal the time column of its own group or struct, or else the nearest on its left."""

    def merit(column: int) -> tuple[int, bool]:
        return len(np.unique(head[:, column])), time_unit_s(table.channels[column]) is not None

    # Neighbours, such as a wall clock and the seconds elapsed, tell the same time; the finer one is kept.
    neighbours = np.split(np.array(times), np.flatnonzero(np.diff(times) > 1) + 1)
    clocks = [max(run.tolist(), key=merit) for run in neighbours]
    groups: dict[int, list[int]] = {} if values else {clocks[0]: []}
    for column in values:
        folder = table.channels[column].name.rpartition("/")[0]
        kin = [time for time in clocks if table.channels[time].name.rpartition("/")[0] == folder] or clocks
        own = max((time for time in kin if time < column), default=kin[0])
        same = (time for time in groups if np.allclose(head[:, time], head[:, own], rtol=1e-12, atol=0, equal_nan=True))
        groups.setdefault(next(same, own), []).append(column)
    return groups
