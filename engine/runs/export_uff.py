"""A run's signals (data set 58b) and modes (data sets 15 and 55) as universal files, in SI units."""

import math
import tempfile
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyuff

from engine.atomic import write_atomically
from engine.errors import WallwatchError
from engine.estimation.estimates import Status
from engine.formats import open_recording
from engine.formats.uff import TIME_AXIS, TIME_RESPONSE
from engine.runs.run import Run

MAX_VALUES = 25_000_000  # pyuff writes from memory.
NODES_PER_PASS = 25
_DATA_TYPES = {"displacement": 8, "velocity": 11, "accelerometer": 12, "force": 13, "microphone": 15}
_NORMAL_MODE, _TRANSLATION = 2, 2


def export_signals(run: Run, path: Path, *, start_s: float = 0.0, end_s: float = math.inf) -> None:
    """One function for each sensor. A sensor without `full_scale` keeps the recording's own values and unit."""
    recording = open_recording(run.folder)
    if not 0 <= start_s < min(end_s, recording.duration_s) - 2 / recording.rate_hz:
        raise WallwatchError(f"{run.folder} lasts {recording.duration_s:.6g} s. Give a --start and an --end within it.")
    start, stop = (round(time_s * recording.rate_hz) for time_s in (start_s, min(end_s, recording.duration_s)))
    columns = run.source["columns"]
    if (stop - start) * len(columns) > MAX_VALUES:
        raise WallwatchError(
            f"{run.folder} is too long for one universal file. Export at most "
            f"{MAX_VALUES // len(columns) // run.rate_hz:g} s of it: zoom in, or give --start and --end."
        )
    samples = np.empty((len(columns), stop - start))
    size = 1 << 16
    for first, block in zip(range(0, stop - start, size), recording.blocks(size, start=start), strict=False):
        samples[:, first : first + size] = block[: stop - start - first, columns].T

    def functions() -> Iterator[dict[str, Any]]:
        for node, (sensor, column, values) in enumerate(zip(run.job.sensor, columns, samples, strict=True), 1):
            channel = recording.channels[column]
            data_type, unit = (
                (_DATA_TYPES.get(sensor.kind, 0), sensor.si_unit) if sensor.full_scale else (0, channel.unit)
            )
            yield _titles(run, sensor.name or channel.name) | {
                "type": 58,
                "binary": 1,
                "func_type": TIME_RESPONSE,
                "rsp_node": node,
                "rsp_dir": 0,
                "ref_node": 0,
                "ref_dir": 0,
                "abscissa_spacing": 1,
                "abscissa_spec_data_type": TIME_AXIS,
                "abscissa_axis_units_lab": "s",
                "ordinate_spec_data_type": data_type,
                "ordinate_axis_units_lab": _field(unit, 20),
                "orddenom_spec_data_type": 0,
                "x": (start + np.arange(2)) / recording.rate_hz,  # Even spacing needs only the first two.
                "data": values * (sensor.full_scale or 1),
            }

    _write(path, functions())


def export_modes(run: Run, path: Path) -> None:
    """One load case for each pass, or one for the whole of a run without passes."""
    estimates = run.estimates[run.estimates["status"] != Status.LOST]
    spans = [(f"Part {one.part} pass {one.number}", one.start_s, one.end_s) for one in run.passes]
    places: list[tuple[float, float]] = []
    modes = []
    for case, (title, start_s, end_s) in enumerate(spans or [("End of the run", 0, run.duration_s)], 1):
        rows = estimates.iloc[slice(*estimates["time_s"].searchsorted([start_s, end_s], side="right"))]
        path_rows = _tool_path(run, start_s, end_s) if spans else run.states.iloc[:0]
        nodes = pd.Series(len(places) + 1 + np.arange(len(path_rows)), index=path_rows["time_s"])
        if wall := run.job.wall:
            places += [
                (u * wall.length_mm / 1e3, v * wall.height_mm / 1e3)
                for u, v in path_rows[["tool_u", "tool_v"]].to_numpy()
            ]
        for _, mode in rows.groupby("mode"):
            last, shaped = mode.iloc[-1], mode[mode["time_s"].isin(nodes.index) & mode["shape_at_tool"].notna()]
            shape = shaped["shape_at_tool"].to_numpy() if len(shaped) else np.zeros(1)
            modes.append(
                _titles(run, f"{title} mode {last['mode']} ({last['status']})")
                | {
                    "type": 55,
                    "id4": "Mass-normalised, along the tool path" if len(shaped) else "The shape is not known",
                    "analysis_type": _NORMAL_MODE,
                    "data_ch": _TRANSLATION,
                    "spec_data_type": _DATA_TYPES["displacement"],
                    "load_case": case,
                    "mode_n": last["mode"],
                    "freq": last["frequency_hz"],
                    "modal_m": 1 if len(shaped) else 0,
                    "modal_damp_vis": last["damping_ratio"],
                    "node_nums": nodes[shaped["time_s"]].to_numpy() if len(shaped) else [1],
                    "r1": 0 * shape,
                    "r2": 0 * shape,
                    "r3": shape,
                }
            )
    if not modes:
        raise WallwatchError(f"{run.folder} has no modes to export. Its report says what the signal held.")
    x, y = np.array(places or [(0, 0)], dtype=float).T
    _write(path, [{"type": 15, "node_nums": 1 + np.arange(len(x)), "x": x, "y": y, "z": 0 * x}, *modes])


def _tool_path(run: Run, start_s: float, end_s: float) -> pd.DataFrame:
    states = run.states.iloc[slice(*run.states["time_s"].searchsorted([start_s, end_s], side="right"))]
    states = states.dropna(subset="tool_u") if run.job.wall else states.iloc[:0]
    return states.iloc[np.linspace(0, len(states) - 1, min(len(states), NODES_PER_PASS)).astype(int)]


def _titles(run: Run, title: str) -> dict[str, str]:
    origin = f"{'SIMULATED ' * run.simulated}{run.job.name or run.source['name']}"
    return {"id1": _field(title, 80), "id2": _field(origin, 80), "id3": f"{run.started:%d-%b-%y %H:%M:%S}"}


def _field(text: str, width: int) -> str:
    """The format's fields are ASCII of a fixed width. Single spaces keep a text from ending a data set."""
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return " ".join(letters.split()).encode("ascii", "replace").decode()[:width] or "NONE"


def _write(path: Path, sets: Iterable[dict[str, Any]]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        draft, content = Path(folder) / "set.uff", bytearray()
        # One set to a file: pyuff reads the whole file again after each set that it adds.
        for one in sets:
            pyuff.UFF(str(draft)).write_sets(one, mode="add")
            content += draft.read_bytes()
            draft.unlink()
    write_atomically(path, bytes(content))
