"""One reader per file format, all returning one recording type."""

from pathlib import Path

from engine.formats.audio import read_audio
from engine.formats.recording import Channel, Recording

__all__ = ["Channel", "Recording", "open_recording"]


def open_recording(path: str | Path, *, rate_hz: float | None = None, channel: int | str | None = None) -> Recording:
    return read_audio(Path(path))
