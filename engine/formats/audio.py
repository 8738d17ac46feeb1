"""WAV, FLAC, MP3 and the other formats of libsndfile."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from engine.errors import WallwatchError
from engine.formats.errors import reading
from engine.formats.limits import MAX_LOADED_BYTES, MAX_SAMPLES, check_size
from engine.formats.recording import Channel, Chunks, Recording

CHUNK_SAMPLES = 1 << 15
_LEAD_IN_SAMPLES = 1 << 13  # An MP3 frame leans on those before it, so the first after a seek come out silent.
_LEVEL_PROBES = 32
_LOSSY = ("MPEG", "VORBIS", "OPUS")
# A format chunk with tag 1, integers, and 33 to 64 bits in a sample.
_WIDE_INTEGERS = re.compile(rb"RIFF.{4}WAVEfmt .{4}\x01\0.{12}[\x21-\x40]\0", re.DOTALL)


class _SoundFile(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Where this is true, soundfile seeks after every read, which drops MP3 frames and slows FLAC."""
        return False


class _UnfinishedWav(io.FileIO):
    """A WAV file whose recorder died before it wrote the length. It reads as if the length were "unknown"."""

    def __init__(self, path: Path, length_at: int) -> None:
        super().__init__(path)
        self.length_at = length_at

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        count = super().readinto(buffer) or 0
        for place in range(max(self.length_at, start), min(self.length_at + 4, start + count)):
            buffer[place - start] = b"\xff"
        return count


def read_audio(path: Path) -> Recording:
    with path.open("rb") as raw:
        head = raw.read(1 << 16)
    if _WIDE_INTEGERS.match(head):
        return _read_wide_wav(path)
    empty_chunk = re.match(rb"RIFF.{4}WAVE.*?data(?=\0{4}.{64})", head, re.DOTALL)
    unfinished = empty_chunk and empty_chunk.end() == head.find(b"data") + 4

    @contextmanager
    def opened() -> Iterator[soundfile.SoundFile]:
        if empty_chunk and unfinished:
            with _UnfinishedWav(path, empty_chunk.end()) as patched, _SoundFile(patched) as file:
                yield file
        else:
            with _SoundFile(path) as file:
                yield file

    def readable(count: int) -> bool:
        try:
            with opened() as file:
                file.seek(count - 1)
                return len(file.read(1)) == 1
        except soundfile.LibsndfileError:
            return False

    def stream(start: int) -> Chunks:
        with reading(path, "audio"), opened() as file:
            file.read(start - file.seek(max(start - _LEAD_IN_SAMPLES, 0)))
            for first in range(start, samples, CHUNK_SAMPLES):
                block = file.read(min(CHUNK_SAMPLES, samples - first), always_2d=True, fill_value=np.nan)
                yield np.where(np.isinf(block), np.nan, block) if floating else block

    with opened() as file:
        samples, rate_hz, width, subtype = file.frames, file.samplerate, file.channels, file.subtype
        cut = unfinished or re.search(r"(data|SSND|Riff size) *: \d+ \(should be", file.extra_info)
        floating = subtype in ("FLOAT", "DOUBLE")
        # Floating-point files often hold physical units, which have no ceiling at 1.
        unbounded = floating and _passes_one(file)
    if samples and not readable(samples):  # A compressed file states the length it was meant to have.
        low, high = 0, min(samples, MAX_SAMPLES)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if readable(middle) else (low, middle)
        samples, cut = low, True
    if not samples:
        raise WallwatchError(f"{path} holds no samples. Record or export it again.")
    notes = [_cut_short(samples / rate_hz)] if cut else []
    if subtype.startswith(_LOSSY):
        notes.append(
            "Lossy compression smears the ringing that damping is read from. Record as WAV or FLAC if you can."
        )
    return Recording(path, float(rate_hz), samples, _numbered(width), stream, None if unbounded else 1.0, tuple(notes))


def _read_wide_wav(path: Path) -> Recording:
    """libsndfile stops at 32 bits. SciPy reads wider integers, whole and left-justified in 64 bits."""
    from scipy.io import wavfile

    check_size(path, path.stat().st_size, MAX_LOADED_BYTES)
    with warnings.catch_warnings(record=True) as remarks:
        warnings.simplefilter("always", wavfile.WavFileWarning)
        rate_hz, integers = wavfile.read(path)
    notes = (_cut_short(len(integers) / rate_hz),) if any("EOF" in str(each.message) for each in remarks) else ()
    values = integers.reshape(len(integers), -1) / 2.0**63

    def stream(start: int) -> Chunks:
        yield values[start:]

    return Recording(path, float(rate_hz), len(values), _numbered(values.shape[1]), stream, 1.0, notes)


def _cut_short(duration_s: float) -> str:
    return f"The file is cut short or was never closed; it holds {duration_s:.6g} s."


def _numbered(width: int) -> tuple[Channel, ...]:
    return tuple(Channel(f"Channel {number}") for number in range(1, width + 1))


def _passes_one(file: soundfile.SoundFile) -> bool:
    for start in range(0, file.frames, max(file.frames // _LEVEL_PROBES, CHUNK_SAMPLES)):
        file.seek(start)
        if np.any(np.abs(file.read(CHUNK_SAMPLES)) > 1):
            return True
    return False
