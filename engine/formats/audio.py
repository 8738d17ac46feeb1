"""WAV, FLAC, MP3 and the other formats of libsndfile."""

from pathlib import Path

import soundfile

from engine.errors import WallwatchError
from engine.formats.recording import Channel, Chunks, Recording


def read_audio(path: Path) -> Recording:
    def stream(start: int) -> Chunks:
        yield from soundfile.blocks(path, blocksize=1 << 15, start=start, always_2d=True)

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise WallwatchError(f"{path} cannot be read: {error.error_string}") from error
    channels = tuple(Channel(f"Channel {number + 1}") for number in range(info.channels))
    return Recording(path, float(info.samplerate), info.frames, channels, stream, clip_level=1.0)
