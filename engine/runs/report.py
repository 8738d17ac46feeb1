"""A run's report: one HTML file that needs nothing else."""

from base64 import b64encode
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from engine.atomic import write_atomically
from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.events import EventKind
from engine.runs import report_tables
from engine.runs.colours import STATE_COLOURS
from engine.runs.numbers import clock_text
from engine.runs.report_plots import modes_plot, overview_plot
from engine.runs.run import Run

MODES_PER_PLOT = 4  # So that a plot fits on a page with others.


def write_report(run: Run, path: Path) -> None:
    write_atomically(path, report_html(run).encode(errors="replace"))


def report_html(run: Run, *, for_browser: bool = True) -> str:
    """Qt misreads a browser's page rules, so the PDF is made without them."""
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string((files("resources") / "report.html").read_text(encoding="utf-8"))
    numbers = report_tables.shown_modes(run)
    groups = [numbers[first : first + MODES_PER_PLOT] for first in range(0, len(numbers), MODES_PER_PLOT)]
    seconds = {state: (run.states["state"] == state).sum() * UPDATE_INTERVAL_S for state in State}
    state, verdict = _verdict(seconds)
    return template.render(
        run=run,
        for_browser=for_browser,
        title=run.job.name or run.source["name"],
        duration=clock_text(run.duration_s),
        verdict=verdict,
        verdict_colours=STATE_COLOURS[state],
        times=", ".join(f"{state} {time_s:.1f} s" for state, time_s in seconds.items() if time_s),
        remarks=_remarks(run),
        overview=_data_url(overview_plot(run)) if len(run.states) else None,
        mode_plots=[_data_url(modes_plot(run, group)) for group in groups],
        tables=report_tables,
    )


def _verdict(seconds: dict[State, float]) -> tuple[State, str]:
    """Green only for cutting that was heard throughout and was stable."""
    cutting_s = seconds[State.STABLE] + seconds[State.WARNING] + seconds[State.CHATTER]
    blind = f" No trustworthy signal for {seconds[State.FAULT]:.1f} s." if seconds[State.FAULT] else ""
    if seconds[State.CHATTER]:
        return State.CHATTER, f"Chatter for {seconds[State.CHATTER]:.1f} s of {cutting_s:.1f} s of cutting.{blind}"
    if not cutting_s:
        return State.FAULT if blind else State.LISTENING, f"No cutting was detected.{blind}"
    if blind:
        return State.FAULT, f"No chatter in the {cutting_s:.1f} s of cutting that could be judged.{blind}"
    if seconds[State.WARNING]:
        return (
            State.WARNING,
            f"No chatter, but warnings for {seconds[State.WARNING]:.1f} s of {cutting_s:.1f} s of cutting.",
        )
    return State.STABLE, f"Stable throughout {cutting_s:.1f} s of cutting."


def _remarks(run: Run) -> list[str]:
    remarks = ["Simulated: no real part was cut."] if run.simulated else []
    if not run.finished:
        remarks.append("The run was still going on, or had been interrupted, when this report was made.")
    if unfamiliar := run.states["unfamiliar"].sum():
        remarks.append(
            f"For {unfamiliar * UPDATE_INTERVAL_S:.1f} s the signal was unlike the model's training, "
            "and the intervals were widened."
        )
    if skipped := sum(event.number for event in run.events if event.kind == EventKind.SKIP):
        remarks.append(f"Estimation fell behind and left out {skipped / run.rate_hz:.1f} s. Chatter detection went on.")
    return list(dict.fromkeys([*remarks, *run.source.get("notes", ()), *run.notices]))


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{b64encode(png).decode()}"
