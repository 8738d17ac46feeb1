"""What `analyze` and `monitor` print about a finished run."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from engine.dsp.condition import State
from engine.estimation.advice import Action
from engine.estimation.estimates import Interval, Status
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.runs.numbers import range_text, value_text
from engine.runs.run import Run

LISTED = 5
PIPE_WIDTH = 1000  # In a file or a pipe, a row stays one line.
BRIEF_COLUMNS = ("Length", "rpm", "Passes", "Chatter", "Fault", "Modes (Hz)")


def plain_console(*, stderr: bool = False) -> Console:
    """File and channel names are printed as they are, never as markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*row)
    console = plain_console()
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    console.print(table)


def print_summary(run: Run) -> None:
    name = run.source["channels"][run.source["columns"][0]][0]
    print(f"{run.source['name']}, {name} ({run.job.sensor[0].kind}): {run.duration_s:.1f} s at {run.rate_hz:g} Hz")
    times = {state: _time_in(run, state) for state in State}
    print("State: " + (", ".join(f"{state} {time:.1f} s" for state, time in times.items() if time) or "too short"))
    if rpm := _rpm(run):
        print(f"Spindle: {rpm} rpm, {len(run.passes)} pass{'' if len(run.passes) == 1 else 'es'}")
    alarms = [alarm for alarm in run.alarms if alarm.state != State.WARNING]
    gravest = sorted(alarms, key=lambda alarm: alarm.state != State.CHATTER)[:LISTED]
    for alarm in sorted(gravest, key=lambda alarm: alarm.start_s):
        print(f"{alarm.state.upper()} from {alarm.start_s:.1f} to {alarm.end_s:.1f} s: {alarm.cause}")
    if len(alarms) > LISTED:
        print(f"... and {len(alarms) - LISTED} more, which `wallwatch report` lists")
    if rows := [_mode_row(mode) for mode in _last_tracked(run)]:
        print_table(("Mode", "Last tracked", "Frequency, Hz (90 %)", "Damping, % (90 %)"), rows)
    else:
        print("No mode was tracked.")
    if advice := [each for each in run.advice if each["action"] != Action.NONE] or run.advice:
        print("Last advice, at {time_s:.1f} s: {headline}. {reason}".format_map(advice[-1]))
    for notice in run.notices:
        print(f"Note: {notice}")
    print(f"Results are in {run.folder}")


def brief(run: Run) -> tuple[str, ...]:
    """One row under `BRIEF_COLUMNS`."""
    return (
        f"{run.duration_s:.1f} s",
        _rpm(run),
        str(len(run.passes)),
        f"{_time_in(run, State.CHATTER):.1f} s",
        f"{_time_in(run, State.FAULT):.1f} s",
        ", ".join(value_text(_interval(mode, "frequency_hz"), most=4) for mode in _last_tracked(run)[:3]),
    )


def _time_in(run: Run, state: State) -> float:
    return float((run.states["state"] == state).sum() * UPDATE_INTERVAL_S)


def _rpm(run: Run) -> str:
    speeds = run.states["spindle_rpm"][run.states["spindle_rpm"] > 0]
    return f"{speeds.median():.0f}" if len(speeds) else ""


def _last_tracked(run: Run) -> list[dict]:
    tracked = run.estimates[run.estimates["status"] == Status.TRACKED]
    return tracked.drop_duplicates("mode", keep="last").sort_values("frequency_hz").to_dict("records")


def _interval(mode: dict, name: str) -> Interval:
    return Interval(mode[name], mode[f"{name}_low"], mode[f"{name}_high"])


def _mode_row(mode: dict) -> tuple[str, ...]:
    def interval(name: str, scale: float) -> str:
        known = _interval(mode, name)
        return f"{value_text(known, scale)} ({range_text(known, scale)})"

    return str(mode["mode"]), f"{mode['time_s']:.1f} s", interval("frequency_hz", 1), interval("damping_ratio", 100)
