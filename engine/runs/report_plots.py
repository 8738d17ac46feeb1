"""The report's plots, as PNG images of the page's width."""

import io
from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from engine.dsp.condition import State
from engine.estimation.estimates import Status
from engine.estimation.update import UPDATE_INTERVAL_S
from engine.runs.colours import MODE_COLOURS, STATE_COLOURS
from engine.runs.run import Run

WIDTH_IN = 7.1
DOTS_PER_INCH = 200
POINTS = 1200  # Across a plot. A longer run is thinned, keeping its extremes and its worst state.
MAX_PASSES_MARKED = 30
_INK, _FAINT = "#333b47", "#dde1e7"
# From the mildest to the worst.
_STATES = (State.AIR, State.LISTENING, State.STABLE, State.WARNING, State.FAULT, State.CHATTER)


def overview_plot(run: Run) -> bytes:
    """The state, the signal's envelope and the spindle speed."""
    states = run.states
    bins = states.groupby(_bins(run, states))
    has_speed = bool((states["spindle_rpm"] > 0).any())
    figure = Figure(figsize=(WIDTH_IN, 2.1 + 0.8 * has_speed), layout="constrained")
    strip, signal, *rest = figure.subplots(2 + has_speed, sharex=True, height_ratios=[1, 1.3, 0.9][: 2 + has_speed])
    unit, unit_s = _time_unit(run)
    ends = bins["time_s"].last().to_numpy() / unit_s
    starts = (bins["time_s"].first().to_numpy() - UPDATE_INTERVAL_S) / unit_s

    # Each state has a row of its own, so that the strip also reads in black and white.
    present = [state for state in _STATES if (states["state"] == state).any()]
    for row, state in enumerate(present):
        shown = (states["state"] == state).groupby(_bins(run, states)).any().to_numpy()
        edges = np.flatnonzero(np.diff(shown, prepend=False, append=False)).reshape(-1, 2)
        spans = [(starts[first], ends[stop - 1] - starts[first]) for first, stop in edges]
        strip.broken_barh(spans, (row - 0.38, 0.76), color=STATE_COLOURS[state][0], linewidth=0.3)
    strip.set_yticks(range(len(present)), [state.capitalize() for state in present])

    sensor = run.job.sensor[(run.job.vibration_columns or [0])[0]]
    scale = sensor.full_scale or 1
    signal.fill_between(
        ends, bins["signal_min"].min() * scale, bins["signal_max"].max() * scale, color="#6b7a90", linewidth=0.3
    )
    signal.set_ylabel(f"Signal ({sensor.si_unit if sensor.full_scale else 'as recorded'})")
    for speed in rest:
        rpm = bins["spindle_rpm"].median()
        speed.plot(ends, rpm, color=_INK, linewidth=0.9)
        speed.set_ylim(rpm.min() * 0.98 - 1, rpm.max() * 1.02 + 1)
        speed.set_ylabel("Spindle (rpm)")
    if len(run.passes) <= MAX_PASSES_MARKED:
        for one in run.passes:
            middle = (one.start_s + one.end_s) / 2 / unit_s
            title = f"Pass {one.number}" if len(run.passes) <= 8 else str(one.number)
            strip.text(middle, 1.04, title, transform=strip.get_xaxis_transform(), ha="center", size=7, color=_INK)
    figure.axes[-1].set_xlabel(f"Time ({unit})")
    return _png(run, figure)


def modes_plot(run: Run, numbers: Sequence[int]) -> bytes:
    """A row for each mode: its frequency and its damping, each with its 90 % band."""
    figure = Figure(figsize=(WIDTH_IN, 0.65 + 1.15 * len(numbers)), layout="constrained")
    grid = figure.subplots(len(numbers), 2, sharex=True, squeeze=False)
    unit, unit_s = _time_unit(run)
    for number, row in zip(numbers, grid, strict=True):
        mode = run.estimates[(run.estimates["mode"] == number) & (run.estimates["status"] != Status.LOST)]
        bins = _bins(run, mode)
        every = range(bins.min(), bins.max() + 1)
        points = mode.groupby(bins).last().reindex(every)
        colour = MODE_COLOURS[(number - 1) % len(MODE_COLOURS)]
        _band(row[0], points, "frequency_hz", 1, unit_s, colour)
        _band(row[1], points, "damping_ratio", 100, unit_s, colour)
        row[0].set_ylabel(f"Mode {number}\nFrequency (Hz)")
        row[1].set_ylabel("Damping (%)")
    for axes in grid[-1]:
        axes.set_xlabel(f"Time ({unit})")
    (tracked,) = grid[0, 0].plot([], [], color=_INK, linewidth=1.1, label="Tracked in the signal")
    (predicted,) = grid[0, 0].plot([], [], color=_INK, linewidth=0.7, linestyle=":", label="Predicted")
    band = Patch(color=_INK, alpha=0.2, linewidth=0, label="90 % interval")
    figure.legend(handles=[tracked, predicted, band], loc="outside upper right", ncols=3, fontsize=7.5, frameon=False)
    return _png(run, figure)


def _band(axes: Axes, points: pd.DataFrame, name: str, scale: float, unit_s: float, colour: str) -> None:
    time, tracked = points["time_s"] / unit_s, points["status"] == Status.TRACKED
    value, low, high = (points[name + end] * scale for end in ("", "_low", "_high"))
    axes.fill_between(time, low, high, color=colour, alpha=0.22, linewidth=0)
    axes.plot(time, value, color=colour, linewidth=0.7, linestyle=":")
    axes.plot(time, value.where(tracked), color=colour, linewidth=1.1)
    if tracked.any():  # The wide interval before a mode is first heard would flatten all that follows.
        bottom = min(low[tracked].quantile(0.05), value[tracked].min())
        top = max(high[tracked].quantile(0.95), value[tracked].max())
        margin = 0.15 * (top - bottom) + 1e-5 * top
        axes.set_ylim(max(bottom - margin, 0), top + margin)


def _bins(run: Run, table: pd.DataFrame) -> pd.Series:
    per_bin = -(-len(run.states) // POINTS)
    return ((table["time_s"] / UPDATE_INTERVAL_S).round().astype(int) - 1) // per_bin


def _time_unit(run: Run) -> tuple[str, float]:
    return ("s", 1) if run.duration_s < 600 else ("min", 60) if run.duration_s < 3 * 3600 else ("h", 3600)


def _png(run: Run, figure: Figure) -> bytes:
    unit_s = _time_unit(run)[1]
    for axes in figure.axes:
        axes.set_xlim(0, run.duration_s / unit_s)
        if axes.get_ylabel():
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.ticklabel_format(axis="y", useOffset=False, scilimits=(-4, 6))
            axes.grid(axis="y", color=_FAINT, linewidth=0.5)
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=7, color=_FAINT, labelcolor=_INK, length=2)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color("#9aa3b0")
        for label in (axes.xaxis.label, axes.yaxis.label, axes.yaxis.get_offset_text()):
            label.set(size=7.5, color=_INK)
        if len(run.passes) <= MAX_PASSES_MARKED:
            for one in run.passes:
                axes.axvspan(one.start_s / unit_s, one.end_s / unit_s, color="#f1f3f6", zorder=0, linewidth=0)
    figure.align_ylabels()
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=DOTS_PER_INCH, metadata={"Software": None})
    return image.getvalue()
