"""What the report says, as tables of plain text."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from engine.estimation.estimates import Interval, Status
from engine.events import EventKind
from engine.job.schema import Table
from engine.runs import export_tables
from engine.runs.numbers import UNKNOWN, clock_text, range_text, value_text
from engine.runs.run import Run

MAX_ROWS = 200  # Of one table. A shift has thousands of passes.
MAX_MODES = 8
MODES_ACROSS = 3
SETTLING_UPDATES = 10  # The very first estimate is still mostly the prior.
_EVENT_TITLES = {
    EventKind.NOTE: "Note",
    EventKind.ACKNOWLEDGE: "Alarm acknowledged",
    EventKind.NEXT_PART: "Next part",
    EventKind.SET_PASS: "Pass corrected",
    EventKind.SUSPEND: "Estimates suspended",
    EventKind.RESUME: "Estimates resumed",
    EventKind.MODEL: "Model changed",
    EventKind.COMPUTE: "Compute device changed",
}

Cell = str | tuple[str, str]  # A text, or a text with a fainter one under it.


@dataclass(frozen=True)
class Grid:
    titles: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    left_out: int = 0
    export: str = ""  # The table of `wallwatch export` that holds all rows.


def shown_modes(run: Run) -> list[int]:
    """The modes that were tracked longest, then those that were only predicted."""
    known = run.estimates[run.estimates["status"] != Status.LOST]
    tracked = (known["status"] == Status.TRACKED).groupby(known["mode"]).sum()
    return sorted(int(number) for number in tracked.sort_values(ascending=False, kind="stable").index[:MAX_MODES])


def modes(run: Run) -> Grid:
    rows: list[list[Cell]] = []
    for number in shown_modes(run):
        mode = run.estimates[run.estimates["mode"] == number]
        tracked = mode[mode["status"] == Status.TRACKED]
        if len(tracked):
            first, early, last = (tracked.iloc[row] for row in (0, min(SETTLING_UPDATES, len(tracked) - 1), -1))
            rows.append(
                [
                    str(number),
                    f"{clock_text(first['time_s'])} to {clock_text(last['time_s'])}",
                    *_estimate(early),
                    *_estimate(last),
                ]
            )
        else:
            rows.append([str(number), "never", UNKNOWN, UNKNOWN, *_estimate(mode.iloc[-1])])
    return Grid(
        ("Mode", "Tracked", "Early frequency (Hz)", "Early damping (%)", "Last frequency (Hz)", "Last damping (%)"),
        rows,
    )


def passes(run: Run) -> list[Grid]:
    """Several tables where the modes do not fit across the page."""
    table = export_tables.passes(run).dropna(subset="mode").set_index(["end_s", "mode"])
    numbers, several = shown_modes(run), any(one.part > 1 for one in run.passes)
    grids = []
    for first in range(0, max(len(numbers), 1), MODES_ACROSS):
        across = numbers[first : first + MODES_ACROSS]
        rows = (
            [
                (str(one.number), f"part {one.part}" if several else ""),
                (clock_text(one.start_s), f"to {clock_text(one.end_s)}"),
                (_number(one.spindle_rpm, ".0f"), f"chatter {one.chatter_s:.1f} s" if one.chatter_s else ""),
                *(
                    cell
                    for number in across
                    for cell in (
                        _estimate(table.loc[one.end_s, number]) if (one.end_s, number) in table.index else [UNKNOWN] * 2
                    )
                ),
            ]
            for one in run.passes
        )
        titles = [title for number in across for title in (f"Mode {number} (Hz)", "Damping (%)")]
        grids.append(_grid(("Pass", "Time", "rpm", *titles), rows, len(run.passes), "passes"))
    return grids


def alarms(run: Run) -> Grid:
    rows = (
        [
            alarm.state.upper(),
            clock_text(alarm.start_s),
            f"{alarm.end_s - alarm.start_s:.1f}",
            _number(alarm.chatter_hz, ".0f"),
            alarm.cause,
        ]
        for alarm in run.alarms
    )
    return _grid(("Alarm", "From", "For (s)", "Chatter (Hz)", "Cause"), rows, len(run.alarms), "alarms")


def advice(run: Run) -> Grid:
    """Only changes of the headline: its reason is restated as the numbers move."""
    given = run.advice
    changes = [one for index, one in enumerate(given) if not index or one["headline"] != given[index - 1]["headline"]]
    rows = ([clock_text(one["time_s"]), one["headline"], one["reason"]] for one in changes)
    return _grid(("From", "Advice", "Reason"), rows, len(changes), "advice")


def events(run: Run) -> Grid:
    listed = [event for event in run.events if event.kind in _EVENT_TITLES]
    rows = (
        [
            clock_text(event.sample / run.rate_hz),
            _EVENT_TITLES[event.kind],
            f"to {event.number}" if event.kind == EventKind.SET_PASS else event.text,
        ]
        for event in listed
    )
    return _grid(("Time", "Event", "Text"), rows, len(listed), "events")


def gaps(run: Run) -> Grid:
    rows = (
        [clock_text(gap.start / run.rate_hz), f"{(gap.stop - gap.start) / run.rate_hz:.4g}", gap.cause]
        for gap in run.gaps
    )
    return _grid(("From", "For (s)", "Cause"), rows, len(run.gaps), "gaps")


def sensors(run: Run) -> Grid:
    rows = []
    for sensor, column in zip(run.job.sensor, run.source["columns"], strict=True):
        name, unit = run.source["channels"][column]
        calibration = (
            f"{sensor.full_scale:g} {sensor.si_unit} for a value of 1" if sensor.full_scale else "not calibrated"
        )
        position = "u = {:g}, v = {:g}".format(*sensor.position) if sensor.position else UNKNOWN
        cells: list[Cell] = [
            (sensor.kind, sensor.name),
            (name, unit),
            calibration,
            position,
            _number(sensor.mass_g or None),
        ]
        rows.append(cells)
    return Grid(("Sensor", "Channel", "Calibration", "Position", "Mass (g)"), rows)


def job(run: Run) -> list[tuple[str, str]]:
    """Each phrase is a pattern of the job's own keys, and is left out where one of them is not given."""
    wall, tool, cut = run.job.wall, run.job.tool, run.job.cut
    facts = [("Wall", "no geometry given")]
    if wall:
        size = (
            "{length_mm:g} mm long|{height_mm:g} mm high|{thickness_mm:g} mm thick|tapering to {top_thickness_mm:g} mm"
        )
        material = "{material}|E = {youngs_modulus_gpa:g} GPa|{density_kg_m3:g} kg/m³|ν = {poisson_ratio:g}"
        edges = "root {root_edge}|top {top_edge}|left {left_edge}|right {right_edge}"
        facts = [("Wall", _say(wall, size)), ("Material", _say(wall, material)), ("Edges", _say(wall, edges))]
    helix = "|{helix_deg:g}° helix" if tool.diameter_mm else ""
    speed = _say(cut, "{spindle_rpm:g} rpm|{feed_per_tooth_mm:g} mm per tooth")
    depths = _say(cut, "{axial_depth_mm:g} mm axial|{radial_depth_mm:g} mm radial|passes: {passes}")
    bounds = (
        "mode {mode}|from {min_frequency_hz:g} Hz|up to {max_frequency_hz:g} Hz"
        "|damping from {min_damping_ratio:.2%}|damping up to {max_damping_ratio:.2%}"
    )
    facts += [
        ("Tool", _say(tool, "{diameter_mm:g} mm diameter|{flutes} flutes" + helix)),
        ("Programmed", "no spindle" if cut.spindle_rpm == 0 else speed),
        ("Depth", depths),
        ("Path", depths and _say(cut, "{direction}-milling|{path}|faces: {faces}|from the {start}")),
        ("Modes given", "; ".join(_say(mode, "{frequency_hz:g} Hz|{damping_ratio:.2%}") for mode in run.job.mode)),
        ("Limits", "; ".join(_say(limit, bounds) for limit in run.job.limit)),
    ]
    return [(title, text) for title, text in facts if text]


def provenance(run: Run) -> list[tuple[str, str]]:
    source = run.source
    return [
        ("Source", f"{source.get('path') or source['name']} ({source['kind']}, {run.rate_hz:g} Hz)"),
        ("Run folder", str(run.folder.resolve())),
        ("Program", f"Wallwatch {run.program_version}, seed {run.seed}"),
        *(
            (
                f"Model from {clock_text(use.sample / run.rate_hz)}" if use.sample else "Model",
                f"{use.name} on {use.device}, hash {use.hash}",
            )
            for use in run.models
        ),
    ]


def _grid(titles: Sequence[str], rows: Iterable[Sequence[Cell]], count: int, export: str) -> Grid:
    return Grid(titles, list(islice(rows, MAX_ROWS)), max(count - MAX_ROWS, 0), export)


def _estimate(row: Any) -> list[Cell]:
    if row["status"] == Status.LOST:
        return ["lost", UNKNOWN]
    mark = " *" if row["status"] == Status.PREDICTED else ""
    intervals = [
        (Interval(row[name], row[f"{name}_low"], row[f"{name}_high"]), scale)
        for name, scale in (("frequency_hz", 1), ("damping_ratio", 100))
    ]
    return [(value_text(interval, scale) + mark, range_text(interval, scale)) for interval, scale in intervals]


def _number(value: float | None, digits: str = "g") -> str:
    return UNKNOWN if value is None else format(value, digits)


def _say(table: Table, patterns: str) -> str:
    given, phrases = table.model_dump(exclude_none=True), []
    for pattern in patterns.split("|"):
        with suppress(KeyError):
            phrases.append(pattern.format_map(given))
    return ", ".join(phrases)
