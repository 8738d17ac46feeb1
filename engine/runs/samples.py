"""Writes the raw samples of a live run, in the format that `engine.formats.rawstore` reads."""

from collections.abc import Sequence
from pathlib import Path

from engine.arrays import FloatArray
from engine.formats.rawstore import RAW_FORMAT, SAMPLE, STORE, STORE_HEADER, segment_name
from engine.runs.journal import Journal, replace_json

# Well under the 4 GB that a FAT32 memory stick allows a file.
SEGMENT_BYTES = 1 << 30


class SampleWriter:
    def __init__(
        self, folder: Path, *, rate_hz: float, channels: Sequence[tuple[str, str]], clip_level: float | None
    ) -> None:
        self._store = folder / STORE
        self._store.mkdir(exist_ok=True)
        named = [{"name": name, "unit": unit} for name, unit in channels]
        header = {"format": RAW_FORMAT, "rate_hz": rate_hz, "channels": named, "clip_level": clip_level}
        replace_json(self._store / STORE_HEADER, header)
        self.bytes_per_s = rate_hz * len(channels) * SAMPLE.itemsize
        self._segment: Journal | None = None
        self._next = 0

    def write(self, first_sample: int, samples: FloatArray) -> None:
        """Store all of a block, or none of it and raise `OSError`. Blocks come in order, and may leave holes."""
        if self._segment is None or first_sample != self._next or self._segment.size >= SEGMENT_BYTES:
            self.close()
            self._segment = Journal(self._store / segment_name(first_sample))
        self._segment.append(samples.astype(SAMPLE, copy=False).tobytes())
        self._next = first_sample + len(samples)

    def sync(self) -> None:
        if self._segment is not None:
            self._segment.sync()

    def close(self) -> None:
        segment, self._segment = self._segment, None
        if segment is not None:
            try:
                segment.sync()
            finally:
                segment.close()
