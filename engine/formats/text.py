"""CSV, TSV and instruments' text exports. Text is slow to parse, so that is done once, when it is opened."""

import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from tempfile import SpooledTemporaryFile, gettempdir
from typing import TextIO

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats.limits import MAX_TEXT_BYTES, check_shape, check_size
from engine.formats.table import Table
from engine.formats.text_header import Header, read_header
from engine.formats.text_layout import MISSING, Layout, cells, find_layout, is_value
from engine.formats.text_rows import RowParser

PIECE_CHARACTERS = 1 << 21
SPOOL_MEMORY_BYTES = 1 << 24
HEAD_LINES = 1500
MAX_LINE_CHARACTERS = 1 << 15
_TYPESET_MINUS = "\N{MINUS SIGN}"  # Phones set to a Nordic language write it.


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
    return [line.rstrip("\0").replace(_TYPESET_MINUS, "-") for line in lines]


class _Spool:
    """Parsed rows, in memory while they are few and then in a temporary file that goes with this object."""

    def __init__(self, path: Path, width: int) -> None:
        self.rows = 0
        self._path, self._width, self._lock = path, width, threading.Lock()
        self._file = SpooledTemporaryFile(SPOOL_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, values: FloatArray) -> None:
        try:
            self._file.write(values.tobytes())
            self._file.flush()
        except OSError as error:
            raise WallwatchError(
                f"{self._path} needs about its own size in the temporary folder, {gettempdir()}: {error.strerror}. "
                "Make room there."
            ) from error
        self.rows += len(values)

    def read(self, start: int, stop: int, columns: Sequence[int]) -> FloatArray:
        row_bytes = 8 * self._width
        with self._lock:
            self._file.seek(start * row_bytes)
            data = self._file.read((stop - start) * row_bytes)
        return np.frombuffer(data).reshape(-1, self._width)[:, list(columns)]


def text_table(path: Path, lines: list[str], layout: Layout, header: Header) -> Table:
    check_shape(path, 0, len(layout.columns) - 1)
    keys = (cells(line, layout.separator)[:1] for line in lines[: layout.first_line])
    parser = RowParser(
        path,
        layout,
        frozenset(key[0] for key in keys if key and key[0] not in MISSING and not is_value(key[0])),
        cells(lines[layout.first_line], layout.separator),
    )
    spool, notes, missing = _Spool(path, len(layout.columns)), {}, 0
    with _open(path) as file:
        for _ in range(layout.first_line):
            file.readline(MAX_LINE_CHARACTERS)
        line, text = layout.first_line, _next_piece(file)
        while text:
            following = _next_piece(file)
            last = not following.strip("\0")  # A power cut can leave zeros at the end.
            if not last and not text.endswith("\n"):
                raise WallwatchError(f"{path} has an endless line after line {line}. Export it again.")
            piece = parser.parse(text, line=line, last=last)
            spool.append(piece.values)
            notes.update(dict.fromkeys(piece.notes))
            missing += piece.values.size - int(np.count_nonzero(np.isfinite(piece.values)))
            line, text = line + text.count("\n"), "" if last else following

    remarks = list(notes)
    if missing:
        remarks.append(f"Cells that are empty or hold no finite number are kept as missing: {missing}.")
    if header.claimed_rows and header.claimed_rows > spool.rows + 1:
        remarks.append(f"The header promises {header.claimed_rows} rows, but the file holds {spool.rows}.")
    if header.unread:
        remarks.append(f"Columns with few or no numbers in their first rows are left out: {', '.join(header.unread)}.")
    return Table(header.channels, spool.rows, spool.read, header.rate_hz, tuple(remarks))


def _next_piece(file: TextIO) -> str:
    return (file.read(PIECE_CHARACTERS) + file.readline(MAX_LINE_CHARACTERS)).replace(_TYPESET_MINUS, "-")


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace")
