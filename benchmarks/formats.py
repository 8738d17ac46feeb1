"""Time and memory to open and to stream a 51.2 kHz, 4-channel recording in each format.

    python -m benchmarks.formats [--minutes 1 10] [--formats wav tdms]

Each file is made in a temporary folder and read by a fresh process, so the times include loading its library.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil

from engine.arrays import FloatArray
from engine.formats import open_recording

RATE_HZ = 51_200
CHANNELS = 4


def seconds_of_noise(count: int) -> Iterator[FloatArray]:
    block = np.random.default_rng(0).normal(0, 0.1, (RATE_HZ, CHANNELS)).astype(np.float32)
    return (block for _ in range(count))


def write_audio(path: Path, seconds: int) -> None:
    import soundfile

    with soundfile.SoundFile(path, "w", RATE_HZ, CHANNELS) as file:
        for block in seconds_of_noise(seconds):
            file.write(block)


def write_tdms(path: Path, seconds: int) -> None:
    from nptdms import ChannelObject, TdmsWriter

    timing = {"wf_increment": 1 / RATE_HZ}
    with TdmsWriter(path) as writer:
        for block in seconds_of_noise(seconds):
            writer.write_segment([ChannelObject("cut", f"ai{i}", x.copy(), timing) for i, x in enumerate(block.T)])


def write_hdf5(path: Path, seconds: int) -> None:
    import h5py

    with h5py.File(path, "w") as file:
        data = file.create_dataset("data", (seconds * RATE_HZ, CHANNELS), "f4")
        data.attrs["sample_rate"] = RATE_HZ
        for second, block in enumerate(seconds_of_noise(seconds)):
            data[second * RATE_HZ : (second + 1) * RATE_HZ] = block


def write_csv(path: Path, seconds: int) -> None:
    rows = [
        f".{i * 10**8 // RATE_HZ:08d},{a:.5f},{b:.5f},{c:.5f},{d:.5f}\n"
        for i, (a, b, c, d) in enumerate(next(seconds_of_noise(1)))
    ]
    with path.open("w", encoding="utf-8") as file:
        file.write("Time (s),a,b,c,d\n")
        for second in range(seconds):
            file.write(str(second).join(["", *rows]))


WRITERS: dict[str, Callable[[Path, int], None]] = {
    "wav": write_audio,
    "flac": write_audio,
    "tdms": write_tdms,
    "h5": write_hdf5,
    "csv": write_csv,
}


def measure(path: Path) -> tuple[float, float, float]:
    """Seconds to the first block and to the last, and the most memory held in MB."""
    start, first_s, peak = time.perf_counter(), 0.0, 0
    for block in open_recording(path).blocks(RATE_HZ):
        assert block.shape == (RATE_HZ, CHANNELS)
        first_s = first_s or time.perf_counter() - start
        peak = max(peak, psutil.Process().memory_info().rss)
    return first_s, time.perf_counter() - start, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--formats", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    print("format  minutes  file MB  first block s  all s  memory MB")
    for suffix in options.formats:
        for minutes in options.minutes:
            with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
                path = Path(folder) / f"cut.{suffix}"
                WRITERS[suffix](path, 60 * minutes)
                first_s, all_s, peak_mb = pool.apply(measure, (path,))
                size_mb = path.stat().st_size / 1e6
                print(
                    f"{suffix:6}  {minutes:7}  {size_mb:7.0f}  {first_s:13.2f}  {all_s:5.1f}  {peak_mb:9.0f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
