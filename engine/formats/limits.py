"""The largest recordings that are read."""

from pathlib import Path

from engine.errors import WallwatchError

MAX_CHANNELS = 256
MIN_RATE_HZ = 0.01
MAX_RATE_HZ = 2e10  # Oscilloscopes
MAX_SAMPLES = 20_000_000_000  # A day at 192 kHz, per channel.
MAX_TEXT_BYTES = 50e9
MAX_LOADED_BYTES = 1e9  # For formats whose library reads them whole: MAT 5, NPZ, UFF and 64-bit WAV.
MAX_VARIABLES = 20_000  # Arrays, groups and fields in a MAT or HDF5 file.


def check_size(path: Path, size_bytes: float, limit_bytes: float) -> None:
    if size_bytes > limit_bytes:
        raise WallwatchError(
            f"{path} holds {size_bytes / 1e9:.1f} GB, and the limit for its format is {limit_bytes / 1e9:g} GB. "
            "Save it as WAV, TDMS, HDF5 or MAT 7.3, or split it."
        )


def check_shape(path: Path, samples: float, channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise WallwatchError(
            f"{path} has {channels} channels, and the limit is {MAX_CHANNELS}. "
            "Export only the channels you need, with one column for each."
        )
    if samples > MAX_SAMPLES:
        raise WallwatchError(f"{path} has {samples:.3g} samples, and the limit is {MAX_SAMPLES:.3g}. Split it.")


def check_rate(path: Path, rate_hz: float) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise WallwatchError(
            f"{path}: a sample rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ:g} Hz to {MAX_RATE_HZ / 1e9:g} GHz. "
            "Check the rate, and the unit of the time column."
        )
