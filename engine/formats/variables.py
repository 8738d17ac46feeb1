"""Signals among the named arrays of a MAT, HDF5 or NumPy file, with the rate and units that stand near them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats.axes import is_time_name
from engine.formats.limits import MAX_CHANNELS, MAX_VARIABLES, check_shape
from engine.formats.recording import Channel
from engine.formats.stated import stated_rate
from engine.formats.table import Table, join_alike, short_names
from engine.formats.units import plain, split_label

Name = tuple[str, ...]

# An array this much shorter than the longest is a setting, such as a range or a calibration table.
SETTING_SHARE = 0.01
MIN_SAMPLES = 16
_NUMERIC_KINDS = "fiuM"  # Floats, integers and dates.
_UNIT_KEYS = ("unit", "units", "unit_string", "yunit", "yunits", "y_unit", "engineering_units", "eu")
_NAME_KEYS = ("channel_names", "channelnames", "channels", "names", "columns", "labels", "block0_items")


@dataclass(frozen=True)
class Array:
    name: Name
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[tuple[slice, ...]], Any]


@dataclass
class Variables:
    """What a walk through a file has found. An attribute is a fact named like a child of its owner."""

    path: Path
    arrays: list[Array] = field(default_factory=list)
    facts: dict[Name, list[str]] = field(default_factory=dict)
    visited: int = 0

    def visit(self) -> None:
        self.visited += 1
        if self.visited > MAX_VARIABLES:
            raise WallwatchError(
                f"{self.path} holds more than {MAX_VARIABLES} variables. Save only the signals you need."
            )

    def add(self, name: Name, value: Any) -> None:
        """Takes a value that is in memory: an array, a number, a text, or lists and dictionaries of them."""
        self.visit()
        if isinstance(value, dict):
            for key, item in value.items():
                self.add((*name, key), item)
            return
        if isinstance(value, list) or np.asarray(value).dtype.kind == "O":
            items = (
                value if isinstance(value, list) else np.ravel(value).tolist() if isinstance(value, np.ndarray) else []
            )
            if all(isinstance(item, str | bytes) for item in items):
                self.facts[name] = [_text(item) for item in items]
            else:
                for number, item in enumerate(items, 1):
                    self.add((*name[:-1], f"{name[-1]} {number}"), item)
            return
        array = np.asarray(value)
        if array.dtype.kind in "US" or (array.size == 1 and array.dtype.kind in "fiu"):
            self.facts[name] = [_text(item) for item in array.ravel()[:MAX_CHANNELS]]
        else:
            self.arrays.append(Array(name, array.shape, array.dtype, array.__getitem__))

    def tables(self) -> list[Table]:
        usable = [
            a for a in self.arrays if _fields(a.dtype) and 1 <= sum(size > 1 for size in a.shape) <= 2 and min(a.shape)
        ]
        longest = max((max(array.shape) for array in usable), default=0)
        signals = [a for a in usable if max(a.shape) >= max(min(MIN_SAMPLES, longest), SETTING_SHARE * longest)]
        if not signals:
            raise WallwatchError(
                f"{self.path} holds no vector or matrix of numbers. Save the samples as a plain array; "
                "MATLAB's tables, timetables and timeseries cannot be read outside MATLAB."
            )
        narrow = [array for array in signals if _width(array) <= MAX_CHANNELS]  # The others are images or spectrograms.
        # A saved workspace often holds a signal's transform beside the signal and its time.
        timed = {max(array.shape) for array in narrow if is_time_name(array.name[-1]) and not _is_complex(array)}
        narrow = [array for array in narrow if not (_is_complex(array) and max(array.shape) in timed)]
        check_shape(self.path, longest, sum(map(_width, narrow or signals)))
        rates: dict[Name, set[float]] = {}
        for name, values in self.facts.items():
            unit = "".join(self._attached_unit(name)[:1])
            if len(set(values)) == 1 and (rate_hz := stated_rate([f"{name[-1]}={values[0]} {unit}"])):
                for depth in range(len(name)):
                    rates.setdefault(name[:depth], set()).add(rate_hz)
        names = short_names([array.name for array in narrow])
        return join_alike([self._table(array, name, rates) for array, name in zip(narrow, names, strict=True)])

    def _attached_unit(self, name: Name) -> list[str]:
        """A number's unit, from its own attribute or from a neighbour such as sample_rate_unit."""
        places = (place for key in _UNIT_KEYS for place in ((*name, key), (*name[:-1], f"{name[-1]}_{key}")))
        return next((self.facts[place] for place in places if place in self.facts), [])

    def _near(self, array: Array, keys: Sequence[str], count: int) -> list[str]:
        """Texts for `count` columns from the array's attributes, or from a variable beside it."""
        own, beside = array.name, array.name[:-1]
        alone = sum(other.name[:-1] == beside for other in self.arrays) == 1
        for name, values in self.facts.items():
            key = plain(name[-1])
            titled = name[:-1] == beside and key in [f"{plain(own[-1])}_{suffix}" for suffix in keys]
            attached = key in keys and (
                name[:-1] == own or (name[:-1] == beside and (alone or len(values) == count > 1))
            )
            if titled or attached:
                values = values[0].split(",") if len(values) == 1 < count and "," in values[0] else values
                if len(values) == count or (len(values) == 1 and keys is _UNIT_KEYS):
                    return [value.strip() for value in values] * (count // len(values))
        return [""] * count

    def _table(self, array: Array, name: str, rates: dict[Name, set[float]]) -> Table:
        axis, fields, width = int(np.argmax(array.shape)), _fields(array.dtype), _width(array)
        numbered = [f"{name} {number}" if name else "" for number in range(1, width + 1)] if width > 1 else [name]
        labels = (
            [str(part) for part in fields]
            if fields != [None] and len(fields) == width
            else self._near(array, _NAME_KEYS, width)
        )
        channels = tuple(
            Channel(split_label(label or fallback).name, split_label(label or fallback).unit or unit)
            for label, fallback, unit in zip(labels, numbered, self._near(array, _UNIT_KEYS, width), strict=True)
        )

        def read(start: int, stop: int, columns: Sequence[int]) -> FloatArray:
            block = array.read(
                tuple(slice(start, stop) if index == axis else slice(None) for index in range(len(array.shape)))
            )
            parts = [_part(np.moveaxis(block, axis, 0), part).reshape(stop - start, -1) for part in fields]
            return (parts[0] if len(parts) == 1 else np.hstack(parts))[:, list(columns)].astype(float)

        nearest = next(
            (rates[array.name[:depth]] for depth in range(len(array.name), -1, -1) if array.name[:depth] in rates),
            set(),
        )
        agreed = nearest and max(nearest) < 1.001 * min(nearest)
        spectrum = f'"{name or "its array"}" is complex' if _is_complex(array) else ""
        return Table(channels, array.shape[axis], read, max(nearest) if agreed else None, spectrum=spectrum)


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def _fields(dtype: np.dtype[Any]) -> list[str | None]:
    """The numeric parts of an element; None stands for the whole of it."""
    if dtype.names:
        return [name for name in dtype.names if dtype[name].kind in _NUMERIC_KINDS]
    return ["real", "imag"] if dtype.kind == "c" else [None] if dtype.kind in _NUMERIC_KINDS else []


def _is_complex(array: Array) -> bool:
    return _fields(array.dtype) == ["real", "imag"]


def _part(block: Any, part: str | None) -> Any:
    values = block if part is None else getattr(block, part) if block.dtype.kind == "c" else block[part]
    return (values - np.datetime64(0, "s")) / np.timedelta64(1, "s") if values.dtype.kind == "M" else values


def _width(array: Array) -> int:
    return int(np.prod(array.shape, dtype=float)) // max(array.shape) * len(_fields(array.dtype))
