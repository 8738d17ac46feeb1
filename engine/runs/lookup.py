"""Finds one instant in a run's table by bisection, so that it costs the same after eight hours as after a second."""

import csv
import os
from bisect import bisect_left
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

Row = dict[str, str]
SAME_INSTANT_S = 1e-6


def rows_at(path: Path, time_s: float) -> list[Row]:
    """The rows of that time, in a table whose first column is a rising time. A last line may be unfinished."""
    with path.open("rb") as file:
        header = file.readline()
        offsets = range(len(header) - 1, file.seek(0, os.SEEK_END))
        place = bisect_left(offsets, time_s - SAME_INSTANT_S, key=lambda offset: _time(_line_after(file, offset)))
        _skip_line(file, offsets.start + place)
        lines = takewhile(lambda line: _time(line) <= time_s + SAME_INSTANT_S, file)
        return list(csv.DictReader(line.decode() for line in (header, *lines)))


def _skip_line(file: BinaryIO, offset: int) -> None:
    file.seek(offset)
    file.readline()


def _line_after(file: BinaryIO, offset: int) -> bytes:
    _skip_line(file, offset)
    return file.readline()


def _time(line: bytes) -> float:
    return float(line.partition(b",")[0]) if line.endswith(b"\n") else float("inf")
