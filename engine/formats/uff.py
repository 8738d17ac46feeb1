"""Universal files: functions of type 58, as text or binary."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pyuff

from engine.errors import WallwatchError
from engine.formats.errors import SpectrumError
from engine.formats.limits import MAX_LOADED_BYTES, check_size
from engine.formats.recording import Channel
from engine.formats.stated import rate_of_interval
from engine.formats.table import Table, in_memory, join_alike
from engine.formats.units import hertz_per, seconds_per

TIME_RESPONSE, FREQUENCY_RESPONSE, COHERENCE = 1, 4, 6  # Function types.
TIME_AXIS, FREQUENCY_AXIS = 17, 18  # Data types.
_FUNCTIONS = {
    2: "an auto spectrum",
    3: "a cross spectrum",
    4: "a frequency response",
    6: "a coherence",
    9: "a power spectral density",
}
_DIRECTIONS = {1: "+X", 2: "+Y", 3: "+Z", -1: "-X", -2: "-Y", -3: "-Z"}
_DELIMITER = b"    -1"


def read_uff(path: Path) -> list[Table]:
    functions = read_functions(path)
    signals = [function for function in functions if _is_time_signal(function)]
    if not signals:
        kind = functions[0]["func_type"]
        raise SpectrumError(path, f"it holds {_FUNCTIONS.get(kind, f'a function of type {kind}')}")
    return join_alike([_table(function, name) for function, name in zip(signals, function_names(signals), strict=True)])


def read_functions(path: Path) -> list[dict[str, Any]]:
    """The type 58 sets as pyuff gives them, without the padding after their last value."""
    check_size(path, path.stat().st_size, MAX_LOADED_BYTES)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "mended.uff"
        copy.write_bytes(_mended(path.read_bytes()))
        file = pyuff.UFF(str(copy))
        functions = [file.read_sets(index) for index, kind in enumerate(file.get_set_types()) if kind == 58]
    for function in functions:
        count = min(function["num_pts"], len(function["data"]), len(function["x"]))
        function["data"], function["x"] = function["data"][:count], function["x"][:count]
    if not (functions := [function for function in functions if len(function["data"])]):
        raise WallwatchError(f"{path} holds no data set 58 with values. Export the signals as UFF 58 or 58b.")
    return functions


def label(function: dict[str, Any], key: str) -> str:
    text = str(function.get(key) or "").strip()
    return "" if text.upper() == "NONE" else text


def function_names(functions: list[dict[str, Any]]) -> list[str]:
    """Their titles, or else their points: many analysers give every function the title of the whole test."""
    titles = [label(function, "id1") or label(function, "rsp_ent_name") for function in functions]
    if len(set(titles)) == len(titles):
        return titles
    return [" / ".join(filter(None, (_point(f, "rsp"), _point(f, "ref")))) for f in functions]


def _point(function: dict[str, Any], role: str) -> str:
    node, direction = function[f"{role}_node"], function[f"{role}_dir"]
    place = f"{node}{_DIRECTIONS.get(direction, '')}" if node > 0 else ""
    return f"{label(function, f'{role}_ent_name')} {place}".strip()


def _mended(data: bytes) -> bytes:
    """pyuff passes over a set that is not closed, and over delimiters with a few spaces after them."""
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"58b" not in data:
        data = b"".join(
            line.rstrip() + b"\n" if line.strip() == b"-1" else line.rstrip(b"\r\n") + b"\n"
            for line in data.splitlines()
            if line.strip() or len(line) > 8
        )
        if not data.rstrip().endswith(_DELIMITER):
            data = data[: data.rfind(b"\n", 0, -1) + 1]
    return data if data.rstrip().endswith(_DELIMITER) else data + _DELIMITER + b"\n"


def _is_time_signal(function: dict[str, Any]) -> bool:
    unit, axis = label(function, "abscissa_axis_units_lab"), function["abscissa_spec_data_type"]
    if np.iscomplexobj(function["data"]) or axis == FREQUENCY_AXIS or hertz_per(unit):
        return False
    return function["func_type"] == TIME_RESPONSE or (
        function["func_type"] == 0 and bool(axis == TIME_AXIS or seconds_per(unit))
    )


def _table(function: dict[str, Any], name: str) -> Table:
    values, promised = function["data"], function["num_pts"]
    channel = Channel(name, label(function, "ordinate_axis_units_lab"))
    notes = (f"The file is cut short: it holds {len(values)} of {promised} samples.",) if len(values) < promised else ()
    unit_s = seconds_per(label(function, "abscissa_axis_units_lab")) or 1.0
    if function["abscissa_spacing"]:
        rate_hz = rate_of_interval(function["abscissa_inc"] * unit_s)
        return Table((channel,), len(values), in_memory(values[:, None]), rate_hz, notes, waveform=True)
    both = np.column_stack([function["x"] * unit_s, values])
    return Table((Channel("Time", "s"), channel), len(values), in_memory(both), notes=notes)
