"""LabVIEW measurement files. lvm_read parses the header; the rows stream like any other text table."""

import re
from dataclasses import replace
from pathlib import Path

import lvm_read

from engine.errors import WallwatchError
from engine.formats.recording import Channel
from engine.formats.stated import rate_of_interval
from engine.formats.table import Table
from engine.formats.text import head_lines, text_table
from engine.formats.text_header import Header
from engine.formats.text_layout import cell_at, cells, find_layout
from engine.formats.units import split_label

_SEGMENT_KEYS = ("Channels", "Y_Unit_Label", "X_Dimension", "Delta_X", "X_Value")


def read_lvm(path: Path) -> list[Table]:
    lines = head_lines(path)
    titles = next((index for index, line in enumerate(lines) if re.match(r'"?X_Value"?[\t,;]', line)), None)
    if titles is None:
        raise WallwatchError(f'{path} has no line of column titles that starts with "X_Value". Export it again.')
    layout = find_layout(path, lines, first_line=titles + 1)
    separator = re.findall(r"[\t,;]", lines[titles])[0]
    if separator != layout.separator:
        raise WallwatchError(f"{path}: its rows are not separated like its header. Export it again.")
    names = cells(lines[titles], separator)
    rows = [cells(line, separator) for line in lines[: titles + 1]]
    # lvm_read counts on a blank line before the segment, on rows of full width and on decimal points.
    kept = [[cell_at(row, column) for column in range(len(names))] for row in rows if row[0] in _SEGMENT_KEYS]
    segment = lvm_read.read_lines(["\n", *("\t".join(row).replace(",", ".") + "\n" for row in kept)])[0]

    paired = names.count("X_Value") > 1  # Then each channel's settings stand one cell further left.

    def setting(key: str, column: int) -> str:
        return cell_at([str(value) for value in segment.get(key, [])], column - 1)

    dimension = setting("X_Dimension", 1) or "Time"
    time = Channel("Time", "s") if dimension == "Time" else Channel(dimension, "Hz" if dimension == "Frequency" else "")
    groups: dict[float | None, list[int]] = {}
    channels = []
    for place, column in enumerate(layout.columns):
        name = cell_at(names, column)
        label = split_label(name)
        channels.append(
            time if name == "X_Value" else Channel(label.name, setting("Y_Unit_Label", column) or label.unit)
        )
        if name != "X_Value":
            groups.setdefault(rate_of_interval(float(setting("Delta_X", column) or "nan")), []).append(place)
    unread = [
        name
        for column, name in enumerate(names)
        if column not in layout.columns and name not in ("", "X_Value", "Comment")
    ]
    table = replace(text_table(path, lines, layout, Header(tuple(channels), unread=tuple(unread))), waveform=True)
    if dimension == "Frequency":
        return [replace(table, spectrum="its X dimension is frequency")]
    if paired or time in channels:
        return [replace(table, rate_hz=next(iter(groups)) if len(groups) == 1 else None)]
    return [replace(table.select(places), rate_hz=rate_hz) for rate_hz, places in groups.items()]
