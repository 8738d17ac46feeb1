"""Columns of numbers as a file stores them, before any is known to be time."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import FloatArray
from engine.formats.recording import Channel

Rows = Callable[[int, int, Sequence[int]], FloatArray]


@dataclass(frozen=True)
class Table:
    channels: tuple[Channel, ...]  # A column that the file does not name has an empty name.
    rows: int
    read: Rows  # (start, stop, columns) -> (stop - start, columns), with 0 <= start <= stop <= rows.
    rate_hz: float | None = None  # As stated.
    notes: tuple[str, ...] = ()
    spectrum: str = ""  # How the file says that this is a function of frequency.
    waveform: bool = False  # The format says which column, if any, is time, so a ramp is a signal like another.

    def head(self, rows: int) -> FloatArray:
        return self.read(0, min(rows, self.rows), range(len(self.channels)))

    def select(self, columns: Sequence[int]) -> "Table":
        return replace(
            self,
            channels=tuple(self.channels[column] for column in columns),
            read=lambda start, stop, wanted: self.read(start, stop, [columns[column] for column in wanted]),
        )


def in_memory(values: FloatArray) -> Rows:
    return lambda start, stop, columns: values[start:stop, list(columns)].astype(float)


def join(tables: Sequence[Table]) -> Table:
    """Tables of one rate side by side. Shorter ones end in missing values."""
    owners = [(index, column) for index, table in enumerate(tables) for column in range(len(table.channels))]

    def read(start: int, stop: int, columns: Sequence[int]) -> FloatArray:
        block = np.full((stop - start, len(columns)), np.nan)
        for index in {owners[column][0] for column in columns}:
            table = tables[index]
            places = [place for place, column in enumerate(columns) if owners[column][0] == index]
            if start < table.rows:
                part = table.read(start, min(stop, table.rows), [owners[columns[place]][1] for place in places])
                block[: len(part), places] = part
        return block

    return Table(
        channels=tuple(channel for table in tables for channel in table.channels),
        rows=max(table.rows for table in tables),
        read=read,
        rate_hz=next((table.rate_hz for table in tables if table.rate_hz), None),
        notes=tuple(dict.fromkeys(note for table in tables for note in table.notes)),
        spectrum=next((table.spectrum for table in tables if table.spectrum), ""),
        waveform=all(table.waveform for table in tables),
    )


def join_alike(tables: Sequence[Table]) -> list[Table]:
    """Joins the tables that have the same length and rate. One without a rate goes with the first of its length."""
    groups: dict[tuple[int, float | None], list[Table]] = {}
    rates = {table.rows: table.rate_hz for table in reversed(tables) if table.rate_hz}
    for table in tables:
        groups.setdefault((table.rows, table.rate_hz or rates.get(table.rows)), []).append(table)
    return [join(group) for group in groups.values()]


def short_names(paths: Sequence[Sequence[str]]) -> list[str]:
    """The last part of each path, or all of it where that would be ambiguous."""
    counts = Counter(path[-1] for path in paths)
    return [path[-1] if counts[path[-1]] == 1 else "/".join(path) for path in paths]
