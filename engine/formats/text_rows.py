"""The rows of a text table, parsed a piece at a time."""

import io
import math
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats.text_layout import CLOCK, MISSING, NUMBER, SPACES, Layout, bad_cell, cell_at, cells, used_width

_DAY_S = 86400
_EARLY_S = 3600  # A stamp this much before the first is out of order; an earlier one is from the next day.


@dataclass
class Piece:
    values: FloatArray
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RowParser:
    path: Path
    layout: Layout
    header_keys: frozenset[str]  # The first cell of each line above the data. Some loggers repeat those lines.
    first_row: list[str]

    def parse(self, text: str, *, line: int, last: bool) -> Piece:
        """`line` is the number of lines before the text, and `last` says that the file ends with it."""
        notes = []
        if last:
            text = text.rstrip("\0\x1a")
            whole, _, tail = text.rpartition("\n")
            if self._is_cut(tail, whole[-4000:].split("\n")[1:]):
                text = whole
                notes.append("The file is cut short in its last line, which is left out.")
        if len(self.layout.columns) == 1 and re.search(r'\n(""| *)\n', f"\n{text.rstrip()}"):
            notes.append("Blank lines among the numbers are passed over. To mark a missing sample, write NaN.")
        values = self._regular(text)
        if values is None:
            values = self._line_by_line(text, line, last, notes)
        return Piece(values, notes)

    def _is_cut(self, tail: str, before: list[str]) -> bool:
        """A last line without a line end is cut if it has fewer cells or digits than all before it."""
        row, column = cells(tail, self.layout.separator), self.layout.columns[-1]
        if not NUMBER.match(cell_at(row, self.layout.columns[0])) and tail.strip() not in ("-", "+"):
            return False
        earlier = [cell_at(cells(line, self.layout.separator), column) for line in before]
        digits = {len(cell.partition(self.layout.decimal)[2]) for cell in earlier if cell}
        own = cell_at(row, column)
        if own in MISSING:
            return all(earlier) and own in ("", "-")
        return len(earlier) > 8 and len(digits) == 1 and len(own.partition(self.layout.decimal)[2]) < min(digits)

    def _regular(self, text: str) -> FloatArray | None:
        """The fast way. None if anything needs a closer look."""
        import pandas as pd

        layout = self.layout
        spaced = layout.separator == SPACES
        # A first row of the full width, one spare cell included, makes pandas refuse any longer one.
        ruler = layout.separator.join(["0"] * (layout.width + 1)) + "\n"
        if "\0" in text:
            return None
        try:
            frame = pd.read_csv(
                io.BytesIO((ruler + text).encode()),
                sep=r"\s+" if spaced else layout.separator,
                decimal=layout.decimal,
                header=None,
                dtype={c: object if c in layout.words | layout.clocks else float for c in range(layout.width + 1)},
                na_values=list(MISSING),
                keep_default_na=False,
                skipinitialspace=True,
                low_memory=False,
            ).iloc[1:]
            columns = [
                np.array([self._number(cell, column) for cell in frame[column].fillna("").str.strip()], dtype=float)
                if column in layout.clocks
                else frame[column].to_numpy()
                for column in layout.columns
            ]
        except ValueError:
            return None
        values = np.column_stack(columns)
        blank = np.isnan(values)
        stray_quote = '"' in text and len(frame) < text.count("\n")
        if stray_quote or frame[layout.width].notna().any() or (blank[:, -1] if spaced else blank.all(axis=1)).any():
            return None
        return values

    def _line_by_line(self, text: str, line: int, last: bool, notes: list[str]) -> FloatArray:
        layout = self.layout
        rows = []
        spoilt: tuple[int, WallwatchError] | None = None
        for index, content in enumerate(text.split("\n"), line):
            row = cells(content.replace("\0", "\ufffd"), layout.separator)
            if not any(row):
                continue
            if row[0] in self.header_keys:
                notes.append("The header is repeated inside the data; the parts are read one after another.")
            elif row[0] in MISSING or not row[0].startswith(("#", "%")):
                try:
                    rows.append(self._row(row, index))
                except WallwatchError as error:
                    spoilt = spoilt or (index, error)
                else:
                    if spoilt:
                        raise spoilt[1]
        if spoilt and not (last and (rows or line > layout.first_line)):
            raise spoilt[1]
        if spoilt:
            notes.append(f"The text from line {spoilt[0] + 1} to the end is not part of the table, and is left out.")
        return np.array(rows, dtype=float).reshape(-1, len(layout.columns))

    def _row(self, row: list[str], line: int) -> list[float]:
        layout = self.layout
        numbers = []
        for column in layout.columns:
            try:
                numbers.append(self._number(cell_at(row, column), column))
            except ValueError:
                raise bad_cell(self.path, line, column, row[column]) from None
        too_many = any(NUMBER.fullmatch(cell) for cell in row[layout.width :]) and layout.width - 1 not in layout.words
        if too_many or (layout.separator == SPACES and len(row) <= layout.columns[-1]):
            raise WallwatchError(
                f"{self.path}, line {line + 1} has {used_width(row)} cells where the other rows have "
                f"{layout.columns[-1] + 1}. Correct that line."
            )
        return numbers

    def _number(self, cell: str, column: int) -> float:
        if cell in MISSING:
            return math.nan
        if column in self.layout.clocks:
            # Dates are left aside, since 01/02 and 02/01 cannot be told apart.
            first = cell_at(self.first_row, column)
            since = _time_of_day_s(cell) - (_time_of_day_s(first) if CLOCK.fullmatch(first) else 0)
            return round((since + _EARLY_S) % _DAY_S - _EARLY_S, 9)
        if not NUMBER.fullmatch(cell) or ",."[self.layout.decimal == ","] in cell:
            raise ValueError(cell)
        return float(cell.replace(",", "."))


def _time_of_day_s(cell: str) -> float:
    match = CLOCK.fullmatch(cell)
    if not match:
        raise ValueError(cell)
    hours, minutes, seconds, fraction, half = match.groups()
    hour = int(hours or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hours or 0)
    return hour * 3600 + int(minutes) * 60 + int(seconds) + float(f"0.{fraction or 0}")
