"""CSV, TSV and instruments' text exports. One pass checks and indexes the file; rows are then parsed on demand."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TextIO

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats.errors import reading
from engine.formats.limits import MAX_TEXT_BYTES, check_shape, check_size
from engine.formats.table import Table
from engine.formats.text_header import Header, read_header
from engine.formats.text_layout import MISSING, Layout, cells, find_layout, is_value
from engine.formats.text_rows import RowParser

PIECE_CHARACTERS = 1 << 21
HEAD_LINES = 1500
MAX_LINE_CHARACTERS = 1 << 15


def read_text(path: Path) -> list[Table]:
    lines = head_lines(path)
    layout = find_layout(path, lines)
    return [text_table(path, lines, layout, read_header(lines, layout))]


def head_lines(path: Path) -> list[str]:
    check_size(path, path.stat().st_size, MAX_TEXT_BYTES)
    with _open(path) as file:
        lines = [line for _ in range(HEAD_LINES) if (line := file.readline(MAX_LINE_CHARACTERS))]
    if "\0" in "".join(lines[:20]).rstrip("\0"):
        raise WallwatchError(
            f"{path} is not UTF-8 text, nor another format that Wallwatch reads. If it is UTF-16 (Unicode text), "
            "save it as CSV UTF-8; otherwise export it as WAV, CSV, TDMS, UFF, MAT or HDF5."
        )
    if any(len(line.strip("\0")) == MAX_LINE_CHARACTERS for line in lines):
        raise WallwatchError(
            f"{path} has a line of more than {MAX_LINE_CHARACTERS} characters. Save it with one row for each sample."
        )
    return [line.rstrip("\0") for line in lines]


def text_table(path: Path, lines: list[str], layout: Layout, header: Header) -> Table:
    check_shape(path, 0, len(layout.columns) - 1)
    keys = (cells(line, layout.separator)[:1] for line in lines[: layout.first_line])
    parser = RowParser(
        path,
        layout,
        frozenset(key[0] for key in keys if key and key[0] not in MISSING and not is_value(key[0])),
        cells(lines[layout.first_line], layout.separator),
    )
    places: list[tuple[int, int]] = []  # Of each piece: its position, and the lines before it.
    first_rows, notes, missing = [0], {}, 0

    def read_piece(file: TextIO, line: int) -> tuple[FloatArray, int, bool]:
        text = file.read(PIECE_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)
        last = len(text) < PIECE_CHARACTERS or not text.endswith("\n")
        if last and file.read(PIECE_CHARACTERS).strip("\0"):
            raise WallwatchError(
                f"{path} has an endless line after line {line + text.count(chr(10))}. Export it again."
            )
        piece = parser.parse(text, line=line, last=last)
        notes.update(dict.fromkeys(piece.notes))
        return piece.values, text.count("\n"), last

    with _open(path) as file:
        for _ in range(layout.first_line):
            file.readline(MAX_LINE_CHARACTERS)
        line, last = layout.first_line, False
        while not last:
            places.append((file.tell(), line))
            values, count, last = read_piece(file, line)
            line += count
            first_rows.append(first_rows[-1] + len(values))
            missing += int(np.sum(~np.isfinite(values)))

    @lru_cache(maxsize=3)
    def piece(index: int) -> FloatArray:
        if index == len(places) - 1:
            return values
        with reading(path, "text"), _open(path) as file:
            file.seek(places[index][0])
            again = read_piece(file, places[index][1])[0]
        if len(again) != first_rows[index + 1] - first_rows[index]:
            raise WallwatchError(f"{path} changed while it was read. Open it again.")
        return again

    def read(start: int, stop: int, columns: Sequence[int]) -> FloatArray:
        indices = range(bisect_right(first_rows, start) - 1, bisect_right(first_rows, stop - 1))
        parts = [piece(i)[max(start - first_rows[i], 0) : stop - first_rows[i], list(columns)] for i in indices]
        return np.concatenate(parts) if parts else np.empty((0, len(columns)))

    remarks = list(notes)
    if missing:
        remarks.append(f"Cells that are empty or hold no finite number are kept as missing: {missing}.")
    if header.claimed_rows and header.claimed_rows > first_rows[-1] + 1:
        remarks.append(f"The header promises {header.claimed_rows} rows, but the file holds {first_rows[-1]}.")
    if header.unread:
        remarks.append(f"Columns with few or no numbers in their first rows are left out: {', '.join(header.unread)}.")
    return Table(header.channels, first_rows[-1], read, header.rate_hz, tuple(remarks))


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")
