"""National Instruments' TDMS files, read a block at a time."""

import logging
import threading
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from engine.arrays import FloatArray
from engine.formats.errors import reading
from engine.formats.limits import check_shape
from engine.formats.recording import Channel
from engine.formats.stated import rate_of_interval, stated_rate
from engine.formats.table import Table, join, join_alike, short_names
from engine.formats.units import hertz_per, seconds_per, split_label


class _OpenFile:
    """Kept open for as long as a table uses it, since finding a long file's segments takes too long to repeat."""

    def __init__(self, path: Path) -> None:
        self.path, self.lock = path, threading.Lock()
        # Given a path, npTDMS would trust an index file beside it, which is stale after a crash.
        handle = path.open("rb")
        weakref.finalize(self, handle.close)
        self.file = TdmsFile.open(handle)

    def read(self, channel: Any, start: int, stop: int) -> Any:
        with self.lock, reading(self.path, "TDMS"):
            return channel.read_data(start, stop - start)


def read_tdms(path: Path) -> list[Table]:
    log_manager.set_level(logging.ERROR)  # It prints its warnings; a cut file becomes a note instead.
    source = _OpenFile(path)
    channels = [c for group in source.file.groups() for c in group.channels() if len(c) and c.dtype.kind in "fiubM"]
    check_shape(path, 0, len(channels))
    cut = source.file.file_status.incomplete_final_segment
    notes = ("The file is cut short; its samples are read up to the break.",) if cut else ()
    groups: dict[tuple[str, float | None, str, int], list[Table]] = {}
    for channel, name in zip(channels, short_names([(c.group_name, c.name) for c in channels]), strict=True):
        table = _table(source, channel, name, notes)
        # A break can leave some channels of a group a block longer than the others.
        groups.setdefault((channel.group_name, table.rate_hz, table.spectrum, 0 if cut else table.rows), []).append(
            table
        )
    return join_alike([join(group) for group in groups.values()])


def _table(source: _OpenFile, channel: Any, name: str, notes: tuple[str, ...]) -> Table:
    properties = channel.properties
    origin = source.read(channel, 0, 1) if channel.dtype.kind == "M" else None

    def read(start: int, stop: int, columns: Sequence[int]) -> FloatArray:
        values = source.read(channel, start, stop)
        values = values if origin is None else (values - origin) / np.timedelta64(1, "s")
        return values.astype(float)[:, None][:, list(columns)]

    axis_unit = str(properties.get("wf_xunit_string", ""))
    increment = properties.get("wf_increment")
    # LabVIEW writes an increment of 1 for arrays that never had a rate.
    rate_hz = (
        rate_of_interval(increment * (seconds_per(axis_unit) or 1))
        if isinstance(increment, float) and (increment != 1 or axis_unit)
        else None
    )
    for owner in (channel, source.file[channel.group_name], source.file):
        rate_hz = rate_hz or stated_rate(
            f"{key}={value}" for key, value in owner.properties.items() if key != "wf_increment"
        )
    label = split_label(name) if "/" not in name else Channel(name)
    unit = (
        "s"
        if origin is not None
        else str(properties.get("unit_string") or properties.get("NI_UnitDescription") or label.unit)
    )
    spectral = hertz_per(axis_unit) or "freq" in str(properties.get("wf_xname", "")).lower()
    return Table(
        (Channel(label.name if label.unit else name, unit),),
        len(channel),
        read,
        rate_hz,
        notes,
        "its X axis is frequency" if spectral else "",
        waveform=rate_hz is not None,
    )
