"""The raw samples of a live run: headerless segments, each named after its first sample.

No length is stored anywhere, so there is nothing to finish and nothing that a kill can leave inconsistent.
"""

import json
from pathlib import Path

import numpy as np

from engine.errors import WallwatchError
from engine.formats.recording import Channel, Chunks, Recording

RAW_FORMAT = 1
STORE = "samples"
STORE_HEADER = "samples.json"
SAMPLE = np.dtype("<f4")
SEGMENT_SUFFIX = ".f32"
CHUNK_SAMPLES = 1 << 16


def segment_name(first_sample: int) -> str:
    return f"{first_sample:014d}{SEGMENT_SUFFIX}"


def is_raw(folder: Path) -> bool:
    return (folder / STORE).is_dir()


def read_raw(folder: Path) -> Recording:
    """The samples of the run in `folder`. Stretches between segments are NaN, and an empty one may mark the end."""
    store = folder / STORE
    try:
        header = json.loads((store / STORE_HEADER).read_bytes())
        if header["format"] > RAW_FORMAT:
            raise WallwatchError(f"{folder} was recorded by a newer Wallwatch. Update Wallwatch to read it.")
        channels = tuple(Channel(str(channel["name"]), str(channel["unit"])) for channel in header["channels"])
        rate_hz, clip_level = float(header["rate_hz"]), header["clip_level"]
        frame = SAMPLE.itemsize * len(channels)
        paths = sorted(store.glob(f"[0-9]*{SEGMENT_SUFFIX}"))
        segments = [(path, int(path.stem), int(path.stem) + path.stat().st_size // frame) for path in paths]
    except (OSError, ValueError, KeyError, TypeError, ZeroDivisionError) as error:
        raise WallwatchError(
            f"{store} is damaged ({type(error).__name__}: {error}). Restore it from a copy."
        ) from error
    if not any(stop > first for _, first, stop in segments):
        raise WallwatchError(f"{folder} holds no samples: the run ended before any were saved. Record it again.")

    def stream(position: int) -> Chunks:
        for path, first, stop in segments:
            if position < first:
                yield np.broadcast_to(np.nan, (first - position, len(channels)))
                position = first
            while position < stop:
                count = min(CHUNK_SAMPLES, stop - position)
                values = np.fromfile(path, SAMPLE, count * len(channels), offset=(position - first) * frame)
                yield values.reshape(count, len(channels))
                position += count

    return Recording(folder, rate_hz, segments[-1][2], channels, stream, clip_level=clip_level)
