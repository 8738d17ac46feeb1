"""A frequency response that another program measured."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from engine.arrays import ComplexArray, FloatArray
from engine.errors import WallwatchError
from engine.formats.axes import frequency_column, rises
from engine.formats.errors import reading
from engine.formats.opening import file_kind, read_tables
from engine.formats.recording import Channel, find_channel
from engine.formats.table import Table
from engine.formats.units import hertz_per, plain, quantity, si_factor, words

ResponseKind = Literal["receptance", "mobility", "accelerance"]

MAX_LINES = 2_000_000
_KINDS: dict[str | None, ResponseKind] = {
    "displacement": "receptance",
    "velocity": "mobility",
    "acceleration": "accelerance",
}
_UFF_KINDS: dict[int, ResponseKind] = {8: "receptance", 11: "mobility", 12: "accelerance"}
_ROLES = {
    "real": {"real", "re", "realteil"},
    "imaginary": {"imag", "imaginary", "im", "imaginärteil"},
    "magnitude": {"magnitude", "mag", "amplitude", "amp", "abs", "modulus", "betrag", "gain"},
    "phase": {"phase", "angle"},
    "coherence": {"coherence", "coh"},
}


@dataclass(frozen=True)
class Response:
    frequency_hz: FloatArray
    values: ComplexArray  # Motion over force, in `unit`.
    kind: ResponseKind | None = None  # None if the file does not say.
    unit: str = ""
    si_factor: float | None = None  # The SI value of one `unit`, if that is known.
    coherence: FloatArray | None = None
    notes: tuple[str, ...] = ()


def read_response(path: str | Path, *, channel: int | str | None = None) -> Response:
    """`channel` picks one of the responses in a universal file."""
    path = Path(path)
    with reading(path, "a frequency response"), np.errstate(all="ignore"):
        response = _from_uff(path, channel) if file_kind(path) == "UFF" else _from_tables(path, read_tables(path))
    known = np.isfinite(response.frequency_hz) & np.isfinite(response.values)
    if known.sum() < 2 or not np.all(np.diff(response.frequency_hz[known]) > 0):
        raise WallwatchError(f"{path}: its frequencies do not rise from line to line. Export one response to a file.")
    coherence = None if response.coherence is None else response.coherence[known]
    return replace(
        response, frequency_hz=response.frequency_hz[known], values=response.values[known], coherence=coherence
    )


def _with_unit(response: Response, unit: str) -> Response:
    """Reads m/N, (m/s^2)/N or g/lbf."""
    motion, _, force = re.sub(r"^1/([^*]+)\*(.+)$", r"\2/\1", plain(unit)).rpartition("/")
    kind, top, bottom = _KINDS.get(quantity(motion)), si_factor(motion), si_factor(force)
    if kind and top and bottom and quantity(force) == "force":
        return replace(response, kind=kind, unit=unit, si_factor=top / bottom)
    return replace(response, unit=unit)


def _from_uff(path: Path, channel: int | str | None) -> Response:
    from engine.formats.uff import COHERENCE, FREQUENCY_RESPONSE, function_names, label, read_functions

    functions = read_functions(path)
    responses = [f for f in functions if f["func_type"] == FREQUENCY_RESPONSE and np.iscomplexobj(f["data"])]
    if not responses:
        raise WallwatchError(f"{path} is neither a time signal nor a complex frequency response. Export one of those.")
    names = tuple(map(Channel, function_names(responses)))
    chosen = responses[find_channel(path, names, channel or 1)]
    point = ("rsp_node", "rsp_dir", "ref_node", "ref_dir", "num_pts")
    coherences = [
        f["data"].real for f in functions if f["func_type"] == COHERENCE and all(f[key] == chosen[key] for key in point)
    ]
    response = Response(
        chosen["x"] * (hertz_per(label(chosen, "abscissa_axis_units_lab")) or 1),
        chosen["data"],
        _UFF_KINDS.get(chosen["ordinate_spec_data_type"]),
        coherence=next((values for values in coherences if len(values) == len(chosen["data"])), None),
        notes=(f"The first of {len(names)} responses is used; --channel picks another.",)
        if len(names) > 1 and not channel
        else (),
    )
    top, bottom = label(chosen, "ordinate_axis_units_lab"), label(chosen, "orddenom_axis_units_lab")
    return _with_unit(response, f"({top})/{bottom}" if top and bottom else top)


def _from_tables(path: Path, tables: list[Table]) -> Response:
    table = next((table for table in tables if frequency_column(table) is not None), tables[0])
    if table.rows > MAX_LINES:
        raise WallwatchError(
            f"{path} has more than {MAX_LINES} lines, too many for a frequency response. Export fewer."
        )
    data, channels = table.head(table.rows), table.channels
    axis = frequency_column(table) or 0
    others = [column for column in range(len(channels)) if column != axis]
    role = {
        name: c for c in reversed(others) for name, titles in _ROLES.items() if titles & set(words(channels[c].name))
    }
    notes = list(table.notes)
    if len(others) >= 2 and not role.keys() - {"coherence"}:
        first, second = data[:, others[0]], data[:, others[1]]
        # A magnitude is never negative, and a phase swings through radians or degrees whatever the magnitude is.
        polar = np.nanmin(first) >= 0 and np.nanmax(second) - np.nanmin(second) > 2 and np.nanmax(np.abs(second)) <= 360
        role |= dict(zip(("magnitude", "phase") if polar else ("real", "imaginary"), others, strict=False))
        notes.append(
            f"The columns are read as hertz, {'magnitude and phase' if polar else 'real part and imaginary part'}."
        )
    if {"real", "imaginary"} <= role.keys() and rises(data[:, axis]):
        unit, values = channels[role["real"]].unit, data[:, role["real"]] + 1j * data[:, role["imaginary"]]
    elif {"magnitude", "phase"} <= role.keys() and rises(data[:, axis]):
        unit, magnitude, phase = channels[role["magnitude"]].unit, data[:, role["magnitude"]], data[:, role["phase"]]
        if "db" in words(f"{channels[role['magnitude']].name} {unit}".lower()):
            unit, magnitude = "", 10 ** (magnitude / 20)
        stated = words(f"{channels[role['phase']].name} {channels[role['phase']].unit}")
        degrees = "rad" not in stated and ("deg" in stated or np.nanmax(np.abs(phase)) > 4 * np.pi)
        values = magnitude * np.exp(1j * (np.radians(phase) if degrees else phase))
    else:
        raise WallwatchError(
            f"{path} is no complete frequency response. Export columns of frequency, real part and imaginary part, "
            "or of frequency, magnitude and phase."
        )
    coherence = data[:, role["coherence"]] if "coherence" in role else None
    frequency_hz = data[:, axis] * (hertz_per(channels[axis].unit) or 1)
    return _with_unit(Response(frequency_hz, values, coherence=coherence, notes=tuple(notes)), unit)
