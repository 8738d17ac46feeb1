"""Four channels at 51.2 kHz through a real audio stack, with the window's plots open, checked sample by sample.

xvfb-run -a -s "-screen 0 1366x768x24" python -m benchmarks.soak [--minutes 20]

A simulated part is played again and again into a private PulseAudio server. At the end the server is frozen, to time
the fault. It needs Linux with PulseAudio, and 2 GB of temporary files.
"""

import argparse
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from engine.dsp.condition import State
from engine.events import EventKind
from engine.formats import open_recording
from engine.runs.run import open_run
from engine.sources.devices import device_source
from engine.sources.source import Block, SourceInfo
from engine.worker import Plan
from tests.rig import DEVICE, Rig

RATE_HZ, CHANNELS = 51200, 4
MEMORY_EVERY_S = 5
SETTLE_S = 60


class TimedSource:
    """The rig, and the earliest time at which its first sample can have been taken."""

    def __init__(self) -> None:
        self.origin_s = math.inf
        self._source = device_source(DEVICE, rate_hz=RATE_HZ)
        self._samples = 0
        self.close = self._source.close

    def open(self, sensors) -> SourceInfo:
        return self._source.open(sensors)

    def read(self) -> Block:
        block = self._source.read()
        self._samples += len(block.samples)
        if len(block.samples) and not block.fault:
            self.origin_s = min(self.origin_s, time.monotonic() - self._samples / RATE_HZ)
        return block


class Watch:
    """Drives the window, and notes what it does at each of its frames."""

    def __init__(self, rig: Rig, played: Path, plan: Plan) -> None:
        from gui.application import Application

        self.frames_s: list[float] = []
        self.delays_s: list[float] = []
        self.memory_mb: list[float] = []
        self.fault_s = math.nan
        self._rig, self._played, self._source = rig, played, plan.source
        self._player = self._frozen_s = self._drawn = None
        self._shown = 0
        self.application = Application()
        self._window = self.application.window
        self._window.resize(1366, 768)
        self._window.start_live(plan)
        self._window.show_page(self._window.desk)
        self._window.timer.timeout.connect(self._frame)

    def _frame(self) -> None:
        session, now = self._window.session, time.monotonic()
        # The last frame's update has been painted by the time this frame comes.
        update, self._drawn = self._drawn, session.latest
        if session.status.done or session.worker.failure:
            self.application.qt.exit(int(session.worker.failure is not None))
        elif self._player is None:
            if update is not None and session.worker.behind_s < 0.1:
                self._player = self._rig.play(self._played)
        elif self._player.poll() is None:
            self.frames_s.append(now)
            if update.index != self._shown:
                self._shown = update.index
                self.delays_s.append(now - self._source.origin_s - update.time_s)
            if now - self.frames_s[0] > MEMORY_EVERY_S * len(self.memory_mb):
                self.memory_mb.append(psutil.Process().memory_info().rss / 1e6)
        elif self._frozen_s is None:
            # Silence is a fault too, and says that the last sample has arrived.
            if update.state == State.FAULT:
                self._rig.freeze()
                self._frozen_s = now
        elif "stopped delivering" in update.cause and math.isnan(self.fault_s):
            self.fault_s = now - self._frozen_s
            session.stop()


def matching_samples(played: Path, folder: Path) -> tuple[int, int]:
    """How many of the played samples are in the run, exact and in their place, and how many were played."""
    source, recording = open_recording(played), open_recording(folder)
    start = next(
        number * RATE_HZ + int(np.flatnonzero(block.any(axis=1))[0])
        for number, block in enumerate(map(np.nan_to_num, recording.blocks(RATE_HZ)))
        if block.any()
    )
    start -= int(np.flatnonzero(source.read(0, RATE_HZ).any(axis=1))[0])
    pairs = zip(source.blocks(RATE_HZ), recording.blocks(RATE_HZ, start=start), strict=False)
    return sum(int((a[: len(b)] == b[: len(a)]).all(axis=1).sum()) for a, b in pairs), source.samples


def main() -> None:
    from benchmarks.replay import demo_cut, write_recording

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--minutes", type=float, default=20)
    minutes = parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name:
        cut, folder = demo_cut(RATE_HZ, CHANNELS), Path(name) / "run"
        played = write_recording(Path(name) / "played.wav", cut, 60 * minutes)
        rig = Rig(RATE_HZ, CHANNELS)
        try:
            os.environ.update(rig.environment)
            watch = Watch(rig, played, Plan(TimedSource(), cut.job, folder))
            cpu_s, start_s = time.process_time(), time.monotonic()
            if watch.application.run():
                sys.exit("The run failed")
            load = (time.process_time() - cpu_s) / (time.monotonic() - start_s)
        finally:
            rig.close()
        run = open_run(folder)
        matching, total = matching_samples(played, folder)

    frames_ms, delays_ms = 1e3 * np.diff(watch.frames_s), 1e3 * np.array(watch.delays_s)
    skipped_s = sum(event.number for event in run.events if event.kind == EventKind.SKIP and event.sample) / RATE_HZ
    settled_mb = watch.memory_mb[min(SETTLE_S // MEMORY_EVERY_S, len(watch.memory_mb) - 1)]
    print(f"{CHANNELS} x {RATE_HZ} Hz for {minutes:g} min: {matching} of {total} samples recorded exactly")
    print(f"Gaps before the freeze: {len(run.gaps) - 1}. Estimates skipped after loading: {skipped_s:.1f} s")
    print(f"Frames: {1e3 / frames_ms.mean():.0f} a second, p99 {np.percentile(frames_ms, 99):.0f} ms, ", end="")
    print(f"longest {frames_ms.max():.0f} ms, {(frames_ms > 50).sum()} of {len(frames_ms)} over 50 ms")
    print(f"Last sample to screen: median {np.median(delays_ms):.0f} ms, p99 {np.percentile(delays_ms, 99):.0f} ms")
    print(f"Memory: {settled_mb:.0f} MB after a minute, {watch.memory_mb[-1]:.0f} MB at the end. {load:.2f} cores")
    print(f"Frozen input to FAULT on the screen: {watch.fault_s:.2f} s")
    sys.exit(matching != total)


if __name__ == "__main__":
    main()
