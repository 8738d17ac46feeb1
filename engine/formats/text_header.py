"""Names, units and the rate from the lines above a text table and the settings beside it."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from engine.formats.axes import is_time_name
from engine.formats.recording import Channel
from engine.formats.stated import stated_rate
from engine.formats.text_layout import CLOCK, NUMBER, SPACES, Layout, cell_at, cells, used_width
from engine.formats.units import is_unit, plain, seconds_per, split_label

_TITLE_LINES = 4  # How far above the data the titles may stand, unless a time with its unit marks them.
_SETTINGS_ROWS = 40
_CLAIMED_ROWS = re.compile(
    r"\W*(samples per channel|record length|number of samples)\D{1,12}([\d.]+(e\+?\d{1,2})?)", re.I
)


@dataclass(frozen=True)
class Header:
    channels: tuple[Channel, ...]  # One for each of the layout's columns.
    rate_hz: float | None = None
    claimed_rows: int | None = None
    unread: tuple[str, ...] = ()  # Titles of columns that hold too few numbers.


def read_header(lines: list[str], layout: Layout) -> Header:
    above = [line.strip("\n") for line in lines[: layout.first_line] if any(cells(line, layout.separator))]
    rows = [_titles(line, layout) for line in above[-_SETTINGS_ROWS:]]
    names, units = _names_and_units(rows, layout)
    # Tektronix writes its settings to the left of the first rows; Rigol writes them as two more columns of the titles.
    beside = [
        "\t".join(cell for column, cell in enumerate(cells(line, layout.separator)) if column not in layout.columns)
        for line in lines[layout.first_line : layout.first_line + _SETTINGS_ROWS]
    ]
    below = units or cells(lines[layout.first_line], layout.separator)
    stacked = [f"{key}\t{cell_at(below, column)}" for column, key in enumerate(names) if column not in layout.columns]
    # SignalExpress writes each value on the line after its key.
    continued = [key + value for key, value in pairwise(above) if key.rstrip().endswith(":")]
    settings = [*above, *beside, *stacked, *continued]

    channels = []
    for column in layout.columns:
        channel = split_label(cell_at(names, column))
        unit = channel.unit or re.sub(r"^[\[(](.*)[\])]$", r"\1", cell_at(units, column))
        unit = "" if unit in ("-", "Value") else unit
        if not unit and len(channel.name) > 2 and is_unit(channel.name):
            unit = channel.name  # "Second,Volt"
        channels.append(Channel(channel.name, "s" if column in layout.clocks else unit))
    claims = [match[2] for line in settings if (match := _CLAIMED_ROWS.match(line)) and NUMBER.fullmatch(match[2])]
    return Header(
        _with_scope_settings(channels, settings),
        stated_rate(settings),
        int(float(claims[0][:30])) if claims else None,
        tuple(
            name
            for column, name in enumerate(names[: layout.width])
            if name
            and column not in layout.columns
            and column not in layout.words
            and not cell_at(units, column)[-1:].isdecimal()
        ),
    )


def _titles(line: str, layout: Layout) -> list[str]:
    line = re.sub(r"^[#%;]+ *(headers?|columns|fields)[:,] *|^[#%]+ *(?=[^\W\d]|\")", "", line, flags=re.I)
    if layout.separator != SPACES:
        return cells(line, layout.separator)
    splits = (re.split(pattern, line.strip()) for pattern in (r"\s+(?![\s(\[])", r"\s+", r"\s{2,}|\t", r"\s*[,;]\s*"))
    return next(([cell.strip('"') for cell in row] for row in splits if len(row) == layout.columns[-1] + 1), [])


def _names_and_units(rows: list[list[str]], layout: Layout) -> tuple[list[str], list[str]]:
    def chosen(row: list[str]) -> list[str]:
        return [cell_at(row, column) for column in layout.columns]

    def is_titles(row: list[str]) -> bool:
        titles = chosen(row)
        setting = titles[0].endswith((":", "=")) or stated_rate(["\t".join(row[: layout.columns[-1] + 1])])
        setting = setting or (len(titles) == 1 and ": " in titles[0]) or any(map(CLOCK.fullmatch, titles))
        fraction = any(NUMBER.fullmatch(title) and not title.isdecimal() for title in titles)
        return all(titles[1:]) and any(titles) and not setting and not fraction

    def is_units(row: list[str], names: list[str]) -> bool:
        pairs = [(unit, name) for unit, name in zip(chosen(row), chosen(names), strict=True) if unit]
        timed = [name for unit, name in pairs if seconds_per(unit)]
        if len(layout.columns) == 2 and not all(
            is_time_name(name) or plain(name) in ("x", "x-axis", "source") for name in timed
        ):
            return False  # The line above is the last of a list of settings.
        known = sum(is_unit(unit) or bool(re.fullmatch(r"[\[(].*[\])]", unit)) for unit, _ in pairs)
        return bool(timed) or 2 * known >= len(pairs) > 0

    # catman lists each channel's settings between its title and its samples.
    for names, units in reversed(list(pairwise(rows))):
        if all(chosen(names)) and is_time_name(chosen(names)[0]) and seconds_per(chosen(units)[0]):
            return names, units
    # Yokogawa keys each line of settings in a column that is empty below.
    keyed = {plain(row[0]): ["", *row[1:]] for row in rows if row and layout.columns[0]}
    if "tracename" in keyed:
        return keyed["tracename"], keyed.get("vunit", [])
    if rows and plain("".join(rows[-1])) == "waveformdata":  # GW Instek ends its settings so, and writes no titles.
        return [], []
    rows = rows[-_TITLE_LINES:]
    for index in reversed(range(len(rows))):
        if index and is_titles(rows[index - 1]) and is_units(rows[index], rows[index - 1]):
            return rows[index - 1], rows[index]
        if is_titles(rows[index]) and (len(layout.columns) > 1 or used_width(rows[index]) <= layout.width):
            return rows[index], []
    return [], []


def _with_scope_settings(channels: list[Channel], settings: list[str]) -> tuple[Channel, ...]:
    """Oscilloscopes give units and the source as settings, and put time first."""

    def setting(key: str) -> list[str]:
        pattern = re.compile(rf"(?:^|[,;\t]){key}[,;\t](.*)", re.IGNORECASE)
        found = (match[1] for line in settings if (match := pattern.search(line.replace('"', ""))))
        values = (re.sub(r"^CH\d:", "", value.strip()).strip() for rest in found for value in re.split("[,;\t]", rest))
        return [value for value in values if value and value.casefold() != key.casefold()]

    time_units, units, sources = setting("Horizontal Units"), setting("Vertical Units"), setting("Source")
    if not time_units or len(channels) < 2:
        return tuple(channels)
    paired = len(channels) == 2 * len(sources) and not any(channel.name for channel in channels)
    result = []
    for index, channel in enumerate(channels):
        if index == 0 or (paired and index % 2 == 0):
            result.append(replace(channel, unit=channel.unit or time_units[0]))
            continue
        own = index // 2 if paired else index - 1
        unit = cell_at(units, own) or (units[0] if len(channels) == 2 and units else "")
        result.append(Channel(channel.name or (sources[own] if paired else ""), channel.unit or unit))
    return tuple(result)
