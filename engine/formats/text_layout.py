"""How a text export is laid out, judged from its first lines: separator, decimal mark, columns, first data row."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

from engine.errors import WallwatchError
from engine.formats.limits import MAX_CHANNELS, check_shape

SPACES = " "  # As a separator: any run of white space.
_NO_VALUE = "- -- --- NaN -NaN NA N/A null None ∞ -∞ Inf -Inf +Inf Infinity -Infinity #N/A #DIV/0! #VALUE! #NUM! #REF!"
MISSING = frozenset(["", *_NO_VALUE.split(), *_NO_VALUE.lower().split(), *_NO_VALUE.upper().split()])
NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*|,[0-9]+)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
# A time of day, perhaps after a date. Some phone apps put a colon before the milliseconds.
CLOCK = re.compile(
    r"(?:(?:[0-9]{1,4}[-/.]\w{1,3}[-/.][0-9]{1,4}|[0-9]{1,2} \w{3,9} [0-9]{4}|\w{3,9} [0-9]{1,2},? [0-9]{4}),?[ T_]+)?"
    r"(?:([0-9]{1,2}):)?([0-9]{1,2}):([0-9]{2})(?:[.,:]([0-9]+))? ?([AaPp][Mm])?(?:Z| ?UTC| ?[-+][0-9:]{2,5})?"
)
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # Thousands, or three decimals.
# Something typed for a number: "about 1.5", "12 mm", "(3.5)", "1,234.5".
_NEARLY_NUMBER = re.compile(r"([^\W\d]*\.? |\W)?[\d .,eE+-]*\d ?[^\d\s]*")
_DRESSED = re.compile(
    r"[(–+-]?\d[\d ']*([.,]\d+)?([eE][-+]?\d+)?([)-]| ?[^\d\s.,:/-]+2?)?|-?\d{1,3}([.,]\d{3})+[.,]\d+"
)
_BODY_LINES = 60
_STREAK = 8
_LABELS = 3  # So few different entries, such as "7000rpm", are labels and not readings.


@dataclass(frozen=True)
class Layout:
    separator: str
    decimal: str
    first_line: int  # Of the data, from 0.
    width: int  # Cells in a row, without empty ones at its end.
    columns: tuple[int, ...]  # The cells that hold numbers or clock times.
    clocks: frozenset[int]
    words: frozenset[int]  # The cells that hold remarks or settings.


def cells(line: str, separator: str) -> list[str]:
    line = line.rstrip("\n")
    if separator == SPACES:
        return [cell.strip('"') for cell in line.split()]
    parts = (
        next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if '"' in line else line.split(separator)
    )
    return [cell.strip() for cell in parts]


def is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or CLOCK.fullmatch(cell))


def cell_at(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def used_width(row: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell), default=0)


def find_layout(path: Path, lines: list[str], *, first_line: int | None = None) -> Layout:
    """`first_line` is where the data start, if the format says."""
    sample = [line for line in lines[first_line:] if re.search("[0-9]", line)][-_BODY_LINES:]
    separator = _separator(path, lines, sample)
    last_rows = [row for row in (cells(line, separator) for line in sample) if any(map(is_value, row))]
    last_rows = last_rows[-max(len(last_rows) // 3, 3) :]
    if (cell_count := min(map(used_width, last_rows), default=0)) > 2 * MAX_CHANNELS:  # Half may be time columns.
        check_shape(path, 0, cell_count)
    columns = _value_columns(last_rows)
    rows = [cells(line, separator) for line in lines]
    if columns and first_line is None:
        first_line = _first_line(rows, columns, separator)
    body = [row for row in rows[first_line:] if any(is_value(cell_at(row, column)) for column in columns)]
    columns = _value_columns(body)
    if first_line is None or not columns or all(row[0].endswith(":") for row in last_rows):
        example = f' A line reads "{sample[-1].strip()[:60]}".' if sample else ""
        raise WallwatchError(
            f"{path} holds no table of plain numbers.{example} "
            "Export the samples as columns, without units or thousands separators in the cells."
        )

    # The first rows and some later ones are enough to tell what each column holds.
    body = body[:_BODY_LINES] + body[_BODY_LINES :: len(body) // _BODY_LINES + 1]
    clocks = frozenset(
        c for c in columns if 2 * sum(bool(CLOCK.fullmatch(cell_at(row, c))) for row in body) > len(body)
    )
    titles = rows[first_line - 1] if first_line else []
    remarked = [row for row in body if any(cell and not is_value(cell) for cell in row[columns[-1] + 1 :])]
    width = max(columns[-1] + 1, *map(used_width, [titles, *remarked]))
    words = frozenset(c for c in range(width) if c not in columns and any(cell_at(row, c) for row in body))
    for column in words.union(columns):
        _refuse_dressed_numbers(path, [cell_at(row, column) for row in rows[first_line:]], first_line, column)
    numbers = [cell_at(row, column) for row in body for column in columns if column not in clocks]
    if separator == "," and all(number.lstrip("-").isdecimal() for number in numbers):
        _refuse_split_decimals(path, first_line, titles, len(columns))
    return Layout(separator, _decimal_mark(numbers, separator), first_line, width, tuple(columns), clocks, words)


def _decimal_mark(numbers: list[str], separator: str) -> str:
    """Numbers that cannot be thousands decide, where there are any."""
    for voters in ([number for number in numbers if not _GROUPED.fullmatch(number)], numbers):
        commas, points = (sum(mark in number for number in voters) for mark in ",.")
        if commas != points:
            return "," if commas > points else "."
    return "," if separator == ";" else "."


def _separator(path: Path, lines: list[str], sample: list[str]) -> str:
    def share(separator: str) -> float:
        rows = [[cell for cell in cells(line, separator) if cell not in MISSING] for line in sample]
        shares = [sum(map(is_value, row)) / len(row) for row in rows if row]
        if separator == SPACES and any(mark in line for line in sample for mark in '\t;"'):
            shares = [0.99 * (share == 1) for share in shares]  # It also splits "12 mm", so it must explain whole rows.
        return sum(shares) / max(len(sample), 1)

    present = [mark for mark in "\t;|," if 2 * sum(mark in line for line in sample[-_STREAK:]) > len(sample[-_STREAK:])]
    best = max([*present, SPACES], key=share)
    if best == SPACES and "," in present and not any(re.search(r"[0-9],[0-9]", line) for line in sample[-1:]):
        return ","
    pairs = [line.strip() for line in sample if re.fullmatch(r"\s*-?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?\s*", line)]
    if (
        best != ","
        or not pairs
        or any("," in line and line.strip() not in pairs for line in sample[len(sample) // 2 :])
    ):
        return best
    # "12,5" is one number or two.
    start = next(index for index, line in enumerate(lines) if NUMBER.fullmatch(line.strip()))
    title = next((line for line in reversed(lines[:start]) if line.strip()), None)
    if any(re.match(r"-0,|-?[0-9]+,(0[0-9]|.*[eE])", pair) for pair in pairs) or (title and "," not in title):
        return ";"
    if title:
        return ","
    raise WallwatchError(
        f'{path}, line {start + 1}: "{pairs[0]}" may be one number with a decimal comma, or two. '
        "Add a first line with the column titles."
    )


def _value_columns(body: list[list[str]]) -> list[int]:
    """Those with a value in a third of the rows, and seldom anything else."""
    columns = []
    for column in range(max(map(len, body), default=0)):
        filled = [cell for row in body if (cell := cell_at(row, column)) not in MISSING]
        values = sum(map(is_value, filled))
        if 3 * values > len(body) and 2 * values > len(filled):
            columns.append(column)
    return columns


def _first_line(rows: list[list[str]], columns: list[int], separator: str) -> int:
    """The top of the first streak of rows of numbers. A spoilt row belongs to it, so that it is named, not dropped."""
    lines = [index for index, row in enumerate(rows) if any(row)]

    def parts(place: int) -> tuple[list[str], list[str]]:
        chosen = [cell for column in columns if (cell := cell_at(rows[lines[place]], column)) not in MISSING]
        return [cell for cell in chosen if is_value(cell)], [cell for cell in chosen if not is_value(cell)]

    def is_data(place: int) -> bool:
        (values, words), row = parts(place), rows[lines[place]]
        lone_gap = len(columns) == 1 and cell_at(row, columns[0]) not in ("", "-")
        return not words and len(row) > columns[-1] and bool(values or lone_gap)

    def is_spoilt(place: int) -> bool:
        values, words = parts(place)
        words = [unicodedata.normalize("NFKC", word) for word in words]
        nearly = all(_NEARLY_NUMBER.fullmatch(word) and (values or re.search(r"\d[.,]\d", word)) for word in words)
        between_data = place > 1 and is_data(place - 1) and (bool(values) or (len(columns) == 1 and is_data(place - 2)))
        fractions = sum(not value.isdecimal() for value in values)
        return bool(words) and len(values) + len(words) == len(columns) and (nearly or between_data or fractions >= 2)

    streak, longest, top = 0, 0, 0
    for place in range(len(lines)):
        streak = streak + 1 if is_data(place) else 0
        if streak > longest:
            longest, top = streak, place + 1 - streak
        if streak == _STREAK:
            break
    while top and (is_data(top - 1) or is_spoilt(top - 1)):
        top -= 1
    # Spaces also split a title that starts with a number, such as "9000 rpm".
    if separator == SPACES and len(rows[lines[min(top + _STREAK, len(lines)) - 1]]) == len(columns):
        while not all(is_value(cell) or cell in MISSING for cell in rows[lines[top]]) and is_data(top):
            top += 1
    # pandas titles unnamed columns 0, 1, 2.
    first, second = (
        [cell for cell in rows[line] if cell] for line in (lines[top], lines[min(top + 1, len(lines) - 1)])
    )
    numbered = len(first) > 1 and first == [str(number) for number in range(len(first))] and "." in "".join(second)
    return lines[top + numbered]


def _refuse_dressed_numbers(path: Path, column_cells: list[str], first_line: int, column: int) -> None:
    """A column of "12 mm" is data that cannot be read, not remarks; and 1,234 among 876 and 954 is no fraction."""
    suspects = [cell for cell in column_cells if _DRESSED.fullmatch(cell) and not is_value(cell)]
    if 3 * len(suspects) <= len(column_cells) or len(set(suspects)) <= _LABELS:
        suspects = [cell for cell in column_cells if "," in cell or "." in cell]
        whole = [len(cell.lstrip("-")) for cell in column_cells if cell.lstrip("-").isdecimal()]
        grouped = suspects and all(map(_GROUPED.fullmatch, suspects)) and len(whole) > 2
        if not grouped or not len(min(suspects, key=len).lstrip("-")) - 4 < median_low(whole) == 3:
            return
    raise bad_cell(path, first_line + column_cells.index(suspects[0]), column, suspects[0])


def _refuse_split_decimals(path: Path, first_line: int, titles: list[str], count: int) -> None:
    if 2 <= used_width(titles) < count and not any(map(is_value, titles)):
        raise WallwatchError(
            f"{path}, line {first_line + 1}: {count} numbers stand under {used_width(titles)} titles, as if commas "
            "were both separators and decimal marks. Save it with semicolons or with decimal points."
        )


def bad_cell(path: Path, line: int, column: int, cell: str) -> WallwatchError:
    return WallwatchError(
        f'{path}, line {line + 1}, column {column + 1}: "{cell[:40]}" is not a plain number. Write it like the other '
        "rows, with one kind of decimal mark, a leading minus, and no unit or thousands separator; or empty it to mark "
        "it as missing."
    )
