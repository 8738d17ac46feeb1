"""The one type that every reader returns."""

import difflib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from engine.arrays import FloatArray
from engine.errors import WallwatchError

Chunks = Generator[FloatArray, None, None]


@dataclass(frozen=True)
class Channel:
    name: str
    unit: str = ""


@dataclass(frozen=True)
class Recording:
    """Evenly spaced samples, read on demand as float64 (samples, channels). Missing samples are NaN.

    It needs no closing, and several threads may read it at once.
    """

    path: Path
    rate_hz: float
    samples: int
    channels: tuple[Channel, ...]
    stream: Callable[[int], Chunks] = field(repr=False)  # From a sample on, in pieces of any size.
    clip_level: float | None = None  # Where the converter saturates, if the format says.
    notes: tuple[str, ...] = ()  # What the user should know about how the file was read.
    first_number: int = 1  # Of its first channel, where the file has others at another rate.

    @property
    def duration_s(self) -> float:
        return self.samples / self.rate_hz

    def column(self, channel: int | str) -> int:
        """The column, from 0, of a channel given by its name or its number from 1."""
        return find_channel(self.path, self.channels, channel, first_number=self.first_number)

    def blocks(self, size: int, *, start: int = 0) -> Iterator[FloatArray]:
        """Blocks of `size` samples from `start` to the end; only the last may be shorter."""
        return self._blocks(size, max(start, 0), self.samples)

    def read(self, start: int = 0, stop: int | None = None) -> FloatArray:
        start, stop = max(start, 0), self.samples if stop is None else min(stop, self.samples)
        return next(self._blocks(stop - start, start, stop), np.empty((0, len(self.channels))))

    def _blocks(self, size: int, start: int, stop: int) -> Iterator[FloatArray]:
        if start >= stop:
            return
        with closing(self.stream(start)) as chunks:
            chunk: FloatArray = np.empty((0, len(self.channels)))
            for first in range(start, stop, size):
                block = np.empty((min(size, stop - first), len(self.channels)))
                filled = 0
                while filled < len(block):
                    if not len(chunk):
                        chunk = next(chunks)
                    count = min(len(chunk), len(block) - filled)
                    block[filled : filled + count], chunk = chunk[:count], chunk[count:]
                    filled += count
                yield block


def find_channel(path: Path, channels: tuple[Channel, ...], wanted: int | str, *, first_number: int = 1) -> int:
    names = [" ".join(channel.name.casefold().split()) for channel in channels]
    text = " ".join(str(wanted).casefold().split())
    if text.isdecimal() and len(text) < 9 and 0 <= int(text) - first_number < len(channels):
        return int(text) - first_number
    for column, (name, channel) in enumerate(zip(names, channels, strict=True)):
        unit = channel.unit.casefold()
        if text in (name, f"{name} ({unit})", f"{name} [{unit}]", f"{name}({unit})", f"{name}[{unit}]"):
            return column
    listing = ", ".join(f"{number} {channel.name}" for number, channel in enumerate(channels, first_number))
    near = difflib.get_close_matches(text, names, n=1)
    hint = f' Did you mean "{channels[names.index(near[0])].name}"?' if near else ""
    raise WallwatchError(f'{path} has no channel "{wanted}".{hint} Give a name or number from: {listing}.')
