"""Finds a file's format, and turns what its reader returns into one recording."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.errors import WallwatchError
from engine.formats.axes import Signals, find_signals
from engine.formats.errors import ChooseChannelError, MissingRateError, SpectrumError, reading
from engine.formats.limits import check_rate, check_shape
from engine.formats.rawstore import read_raw
from engine.formats.recording import Channel, Recording, find_channel
from engine.formats.run_folder import HEADER, find_samples
from engine.formats.table import Table
from engine.formats.timebase import RATES_AGREE, to_recording

# A file's first bytes outrank its suffix.
_SIGNATURES = {
    "audio": rb"(RIF[FX]|RF64).{4}WAVE|riff\.|fLaC|OggS|ID3[\x02-\x04]|FORM.{4}AIF|caff\0",
    "HDF5": rb"\x89HDF|MATLAB 7\.\d",
    "MAT": rb"MATLAB 5\.0",
    "TDMS": rb"TDSm",
    "NPY": rb"\x93NUMPY",
    "NPZ": rb"PK\x03\x04",
    "LVM": rb'(\xef\xbb\xbf)?"?LabVIEW Measurement',
    "UFF": rb"(\xef\xbb\xbf)?\s* {4}-1 *[\r\n]+ {2,4}\d{2,4}(b | *[\r\n])",
}
_SUFFIXES = {
    "audio": ".wav .flac .mp3 .ogg .opus .aif .aiff .w64 .rf64 .caf",
    "HDF5": ".h5 .hdf5 .hdf",
    "MAT": ".mat",
    "TDMS": ".tdms",
    "NPY": ".npy",
    "NPZ": ".npz",
    "UFF": ".uff .unv .uf",
    "text": ".csv .tsv .txt .dat .asc .lvm",
}
SUFFIXES = tuple(suffix for suffixes in _SUFFIXES.values() for suffix in suffixes.split())


def open_recording(path: str | Path, *, rate_hz: float | None = None, channel: int | str | None = None) -> Recording:
    """Opens a file or a run folder.

    `rate_hz` serves files that state no rate. Where channels differ in rate or length, `channel` says which of them
    the recording is to hold; otherwise it holds all.
    """
    path = Path(path)
    if rate_hz is not None:
        check_rate(path, rate_hz)
    with reading(path, "a run folder"):
        path, run_rate_hz, run_channel = find_samples(path.parent if path.name == HEADER else path)
        kind = file_kind(path)
    with reading(path, kind), np.errstate(all="ignore"):
        if kind == "a run folder":
            recording = read_raw(path)
        elif kind == "audio":
            from engine.formats.audio import read_audio

            recording = read_audio(path)
        else:
            recording = _from_tables(
                path, read_tables(path), rate_hz or run_rate_hz, run_channel if channel is None else channel
            )
    check_shape(path, recording.samples, len(recording.channels))
    check_rate(path, recording.rate_hz)
    if rate_hz and abs(rate_hz / recording.rate_hz - 1) > RATES_AGREE:
        note = f"The file gives its own rate, {recording.rate_hz:g} Hz, so the {rate_hz:g} Hz asked for is not used."
        recording = replace(recording, notes=(*recording.notes, note))
    return recording


def file_kind(path: Path) -> str:
    if path.is_dir():
        return "a run folder"
    if not path.is_file():
        raise WallwatchError(f"{path} does not exist, or is no ordinary file. Check the path.")
    with path.open("rb") as file:
        head = file.read(256)
    if not head:
        raise WallwatchError(f"{path} is empty. Record or export it again.")
    if head[4:8] == b"ftyp":
        raise WallwatchError(f"{path} is an MP4 or M4A file, which cannot be read. Convert its sound to WAV.")
    by_signature = (kind for kind, signature in _SIGNATURES.items() if re.match(signature, head, re.DOTALL))
    by_suffix = (kind for kind, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes.split())
    return next(by_signature, None) or next(by_suffix, "text")


def read_tables(path: Path) -> list[Table]:
    """Each reader is imported when it is needed, since together their libraries take a second to load."""
    match file_kind(path):
        case "HDF5":
            from engine.formats.hdf5 import read_hdf5 as read
        case "MAT":
            from engine.formats.matlab import read_mat as read
        case "TDMS":
            from engine.formats.tdms import read_tdms as read
        case "NPY":
            from engine.formats.npy import read_npy as read
        case "NPZ":
            from engine.formats.npy import read_npz as read
        case "LVM":
            from engine.formats.lvm import read_lvm as read
        case "UFF":
            from engine.formats.uff import read_uff as read
        case _:
            from engine.formats.text import read_text as read
    tables = [table for table in read(path) if table.rows]
    if not tables:
        raise WallwatchError(f"{path} holds no samples. Record or export it again.")
    return tables


def _from_tables(path: Path, tables: list[Table], rate_hz: float | None, channel: int | str | None) -> Recording:
    found = [signals for table in tables for signals in find_signals(table, rate_given=rate_hz is not None)]
    groups = [signals for signals in found if signals.values.channels and not signals.values.spectrum]
    if not groups:
        if evidence := next((signals.values.spectrum for signals in found if signals.values.spectrum), ""):
            raise SpectrumError(path, evidence)
        raise WallwatchError(f"{path} holds times or row numbers, but no signal. Export it with its channels.")
    columns = [(index, own) for index, signals in enumerate(groups) for own in signals.values.channels]
    channels = tuple(
        Channel(_printable(own.name) or f"Channel {number}", _printable(own.unit))
        for number, (_, own) in enumerate(columns, 1)
    )
    owners = [index for index, _ in columns]
    if len(groups) > 1 and channel is None:
        lengths = [_describe(path, signals) for signals in groups]
        raise ChooseChannelError(
            path, [f"{own.name} ({lengths[index]})" for index, own in zip(owners, channels, strict=True)]
        )
    chosen = owners[find_channel(path, channels, channel)] if len(groups) > 1 and channel is not None else 0
    first = owners.index(chosen)
    recording = to_recording(path, groups[chosen], rate_hz)
    return replace(recording, channels=channels[first : first + len(recording.channels)], first_number=first + 1)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text[:200])


def _describe(path: Path, signals: Signals) -> str:
    try:
        recording = to_recording(path, signals, None)
    except MissingRateError:
        return f"{signals.values.rows} samples"
    return f"{recording.samples} samples at {recording.rate_hz:g} Hz"
