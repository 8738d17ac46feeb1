"""Time and memory of replay against length, of many files against one, and of every command.

python -m benchmarks.replay length [--minutes 1 60] [--rate 51200] [--channels 4] [--sensors 4] [--air 1]
python -m benchmarks.replay many
python -m benchmarks.replay commands

Each figure is of a whole process on a simulated cut. An hour of four channels needs 2.3 GB of temporary files.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.tables import print_header, print_row
from engine.cores import usable_cores
from engine.job import Sensor, save_job
from engine.physics.simulator import SimulatedCut, demo_scenario, simulate

WALLWATCH = [sys.executable, "-c", "from engine.cli import main; main()"]
POSITIONS = ((0.0, 1.0), (1.0, 1.0), (0.4, 1.0), (0.7, 0.8))


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float


def demo_cut(rate_hz: int, channels: int, *, air_s: float | None = None) -> SimulatedCut:
    """One part of the demo, heard by several accelerometers."""
    scenario = demo_scenario()
    scenario = replace(scenario, air_s=air_s or scenario.air_s)
    sensors = tuple(Sensor(channel=n, position=at, mass_g=0.5) for n, at in enumerate(POSITIONS[:channels], 1))
    job = scenario.job.model_copy(update={"sensor": sensors})
    return simulate(replace(scenario, job=job, actual=job, rate_hz=rate_hz, channels=scenario.channels * channels))


def write_recording(path: Path, cut: SimulatedCut, seconds: float) -> Path:
    """The part again and again, as in production, with its job beside it."""
    samples = round(seconds * cut.rate_hz)
    with soundfile.SoundFile(path, "w", cut.rate_hz, cut.signal.shape[1], "PCM_24") as file:
        for start in range(0, samples, len(cut.signal)):
            file.write(cut.signal[: samples - start])
    save_job(cut.job, path.with_suffix(".toml"))
    return path


def measure(*arguments: object) -> Cost:
    start = time.perf_counter()
    process = psutil.Popen([*WALLWATCH, *map(str, arguments)], stdout=subprocess.DEVNULL)
    peak = cpu_s = 0.0
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
            cpu_s = sum(process.cpu_times()[:4])
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"wallwatch {arguments[0]} failed")
    return Cost(time.perf_counter() - start, cpu_s, peak / 1e6)


def analyze(*recordings: Path) -> Cost:
    job, out = recordings[0].with_suffix(".toml"), recordings[0].with_suffix("")
    return measure("analyze", *recordings, "--job", job, "--out", out, "--overwrite")


def length(folder: Path, minutes: list[float], cut: SimulatedCut, sensors: int) -> None:
    cut = replace(cut, job=cut.job.model_copy(update={"sensor": cut.job.sensor[:sensors]}))
    analyze(write_recording(folder / "warm.wav", cut, 8))  # The first run of an installation compiles.
    start_up = analyze(write_recording(folder / "empty.wav", cut, 0.1))
    print(f"{cut.signal.shape[1]} x {cut.rate_hz} Hz, {len(cut.job.sensor)} analysed, ", end="")
    print(f"{np.mean(cut.truth.in_cut):.0%} in cut. Start-up: {start_up.wall_s:.1f} s, CPU {start_up.cpu_s:.1f} s\n")
    print_header("Minutes", "Wall s", "CPU s", "x real time after start-up", "The same by CPU time", "Peak MB")
    for duration in minutes:
        cost = analyze(write_recording(folder / "long.wav", cut, 60 * duration))
        speeds = (f"{60 * duration / s:.1f}" for s in (cost.wall_s - start_up.wall_s, cost.cpu_s - start_up.cpu_s))
        print_row(f"{duration:g}", cost.wall_s, cost.cpu_s, *speeds, cost.peak_mb)


def many(folder: Path) -> None:
    cut, count = demo_cut(25600, 1), 2 * usable_cores()
    recordings = [write_recording(folder / f"cut-{number}.wav", cut, 60) for number in range(count)]
    one, together = analyze(recordings[0]), analyze(*recordings)
    print(f"One minute: {one.wall_s:.1f} s. {count} such files on {usable_cores()} cores: {together.wall_s:.1f} s")


def commands(folder: Path) -> None:
    cut = demo_cut(25600, 1)
    small, large = (write_recording(folder / f"{name}.wav", cut, s) for name, s in (("small", 5), ("large", 300)))
    job = small.with_suffix(".toml")
    time_s = np.arange(25600) / 25600
    ring = np.pad(0.5 * np.exp(-60 * time_s) * np.sin(2 * np.pi * 900 * time_s), (5000, 0))
    for hits in (3, 100):
        hiss = np.random.default_rng(0).normal(0, 1e-4, hits * len(ring))
        soundfile.write(folder / f"{hits}.wav", np.tile(ring, hits) + hiss, 25600, "PCM_24")
    cases = {
        "--help": ["--help"],
        "devices": ["devices"],
        "info, 5 s": ["info", small],
        "info, 5 min": ["info", large],
        "analyze, 5 s": ["analyze", small, "--job", job, "--out", folder / "short"],
        "analyze, 5 min": ["analyze", large, "--job", job, "--out", folder / "long"],
        "report, 5 s": ["report", folder / "short"],
        "report, 5 min": ["report", folder / "long"],
        "export passes, 5 min": ["export", folder / "long", "passes", "--out", folder / "passes.csv"],
        "export signals, 5 min": ["export", folder / "long", "signals", "--out", folder / "signals.uff"],
        "tap, 3 hits": ["tap", folder / "3.wav"],
        "tap, 100 hits": ["tap", folder / "100.wav"],
        "modes": ["modes", "--job", job],
        "lobes": ["lobes", "--job", job],
        "simulate": ["simulate", "--job", job, "--out", folder / "simulated"],
    }
    print_header("Command", "Wall s", "CPU s", "Peak MB")
    for name, arguments in cases.items():
        cost = measure(*arguments)
        print_row(name, cost.wall_s, cost.cpu_s, cost.peak_mb)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=("length", "many", "commands"))
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 60])
    parser.add_argument("--rate", type=int, default=51200)
    parser.add_argument("--channels", type=int, choices=range(1, len(POSITIONS) + 1), default=4)
    parser.add_argument("--sensors", type=int, default=len(POSITIONS), help="how many channels the job listens to")
    parser.add_argument("--air", type=float, metavar="S", help="seconds between passes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.what == "length":
            cut = demo_cut(options.rate, options.channels, air_s=options.air)
            length(Path(name), options.minutes, cut, options.sensors)
        else:
            {"many": many, "commands": commands}[options.what](Path(name))


if __name__ == "__main__":
    main()
