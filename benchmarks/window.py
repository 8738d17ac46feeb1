"""The window's start-up, frame rate, stalls and latency, fresh and after eight hours, and the time of each action.

xvfb-run -a -s "-screen 0 1366x768x24" python -m benchmarks.window [start live shift small large]

The live parts run the real engine on a simulated cut at its own speed. `small` and `large` time each
action on 42 s at 25.6 kHz and on an hour of four channels at 51.2 kHz, which needs 2.4 GB of temporary files.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from PySide6.QtCore import QEvent, QObject, Qt, QTimer

from benchmarks.desktop import pause, private_desktop, until
from benchmarks.replay import demo_cut, write_recording
from benchmarks.tables import print_header, print_row
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.job import Job
from engine.physics.simulator import demo_scenario, save_cut, simulate
from engine.runs.writer import RunWriter
from engine.sources.replay import ReplaySource
from engine.sources.source import Block
from engine.worker import Message, Plan, Worker, replay_plan
from gui import dialogs
from gui.application import Application
from gui.live_session import LiveSession
from gui.main_window import MainWindow

PARTS = ("start", "live", "shift", "small", "large")
WATCH_S = 20
SHIFT_UPDATES = round(8 * 3600 / UPDATE_INTERVAL_S)
START = """
import sys
from gui.application import Application
app = Application()
app.qt.processEvents()
print(flush=True)
app.begin(None, job=None, demo=True)
app.window.timer.timeout.connect(lambda: app.window.desk.moment and (print(flush=True), app.qt.exit()))
app.run()
"""


class StampedSource(ReplaySource):
    """Notes when the last sample of each update was handed over."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, speed=1)
        self.due_at: dict[int, float] = {}
        self._count = 0

    def read(self) -> Block | None:
        if (block := super().read()) is not None:
            self._count += len(block.samples)
            self.due_at.setdefault(int(self._count / self._rate_hz / UPDATE_INTERVAL_S + 1e-6), time.perf_counter())
        return block


class LateSession(LiveSession):
    """A live run that begins after so many earlier updates."""

    earlier = 0

    def _receive(self, message: Message) -> None:
        super()._receive(moved(message, message.index + self.earlier) if isinstance(message, Update) else message)


def moved(update: Update, index: int) -> Update:
    return replace(update, index=index, time_s=index * UPDATE_INTERVAL_S)


class Screen(QObject):
    """Counts frames, and notes when each update has been painted and how long the event loop is ever held up."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self.window, self.frames, self.shown_at, self.beats = window, 0, {}, []
        self._first_frame: dict[int, int] = {}
        self._timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self.beats.append(time.perf_counter()))

    def __enter__(self) -> "Screen":
        self.window.installEventFilter(self)
        self.window.timer.timeout.connect(self._count)
        self._timer.start()
        self.beats.append(time.perf_counter())
        return self

    def __exit__(self, *_: object) -> None:
        self.beats.append(time.perf_counter())
        self._timer.stop()
        self.window.timer.timeout.disconnect(self._count)
        self.window.removeEventFilter(self)

    def _count(self) -> None:
        self.frames += 1

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.UpdateRequest:
            return False
        watched.event(event)
        # Qt paints each plot of a frame by itself, so the last repaint of the update's first frame counts.
        moment = self.window.desk.moment
        if moment is not None and self._first_frame.setdefault(moment.index, self.frames) == self.frames:
            self.shown_at[moment.index] = time.perf_counter()
        return True


def start_up() -> None:
    times = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", START], stdout=subprocess.PIPE) as child:
            times.append([child.stdout.readline() and time.perf_counter() - began for _ in range(2)])
    window_s, ready_s = np.median(times, axis=0)
    print(f"Start-up, median of 3: window {window_s:.2f} s, the demo's first result {ready_s:.2f} s")


def watch_live(window: MainWindow, recording: Path, job: Job, updates: list[Update], *, earlier: int) -> None:
    source = StampedSource(recording)
    session = LateSession(Plan(source, job))
    start, session.start = session.start, lambda: None
    window.show_session(session)
    if earlier:
        fill(session, updates, earlier, source.open(job.sensor))
    start()
    until(lambda: session.timeline.end_s > earlier * UPDATE_INTERVAL_S + 3)
    if earlier:
        window.desk.fit()
    with Screen(window) as screen:
        pause(WATCH_S)
    late_ms = [1e3 * (at - source.due_at[index - earlier]) for index, at in list(screen.shown_at.items())[1:]]
    held_ms = 1e3 * np.diff(screen.beats)
    print(
        f"{'After 8 hours, last hour in view' if earlier else 'Live'}: last sample to screen median "
        f"{np.median(late_ms):.0f} ms, p99 {np.percentile(late_ms, 99):.0f} ms; longest stall {held_ms.max():.0f} ms "
        f"({(held_ms > 50).sum()} over 50 ms in {WATCH_S} s)"
    )
    window.timer.timeout.connect(window.desk.redraw)
    cpu_s = time.thread_time()
    with Screen(window) as screen:
        pause(5)
    frame_ms = 1e3 * (time.thread_time() - cpu_s) / screen.frames
    window.timer.timeout.disconnect(window.desk.redraw)
    print(f"  Every plot drawn anew in every frame: {screen.frames / 5:.0f} frames a second, {frame_ms:.0f} ms of CPU")
    session.stop()
    until(lambda: not session.running)


def parts_again(updates: list[Update], count: int) -> Iterator[Update]:
    """That many updates, each with arrays of its own, as a shift of parts would give."""
    for index in range(1, count + 1):
        part, place = divmod(index - 1, len(updates))
        yield replace(moved(updates[place], index), part=part + 1, samples=updates[place].samples.copy())


def fill(session: LateSession, updates: list[Update], count: int, info: object) -> None:
    LiveSession._receive(session, replace(session.status, source=info))
    slices = [session.signal.measure(update.samples[0], end_s=0) for update in updates]
    memory_mb = []
    for update in parts_again(updates, count):
        session._take(update)
        session._take(slices[(update.index - 1) % len(updates)]._replace(time_s=update.time_s))
        if update.index % (count // 8) == 0:
            memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    session.earlier, session.latest = count, None
    print("Memory after each hour: " + ", ".join(f"{mb:.0f}" for mb in memory_mb) + " MB")


def timed(window: MainWindow, name: str, act: Callable[[], object], done: Callable[[], object] = lambda: True) -> None:
    """Until the action's result has been painted."""
    pause(0.1)
    cpu_s = time.process_time()
    with Screen(window) as screen:
        act()
        until(done)
        window.frame()
        window.repaint()
    seconds = screen.beats[-1] - screen.beats[0], time.process_time() - cpu_s, np.diff(screen.beats).max()
    print_row(name, *(1e3 * each for each in seconds))


def time_opening(window: MainWindow, name: str, act: Callable[[], object]) -> None:
    before = window.session
    timed(window, name, act, lambda: window.session is not before and len(window.session.signal.rows))


def stop(window: MainWindow) -> None:
    window.session.stop()
    until(lambda: not window.session.running)


def time_actions(window: MainWindow, recording: Path, run: Path) -> None:
    """`run` is as long as the recording."""
    desk, commands = window.desk, window.commands
    time_opening(window, "Open the recording: first plot", lambda: window.open(recording))
    stop(window)
    time_opening(window, "Open its run: first plot", lambda: window.open(run))
    session = window.session
    end_s = session.timeline.end_s
    timed(window, "Rest of the spectrogram", lambda: None, lambda: session.signal.rows["time_s"][-1] > end_s - 1)
    timed(window, "Seek", lambda: desk.seek(2.5), lambda: desk.moment and desk.moment.index == 25)
    timed(window, "Step", commands.forward.trigger, lambda: desk.moment.index == 26)
    timed(window, "Play to the next update", commands.play.trigger, lambda: desk.moment.index > 26)
    commands.play.trigger()
    timed(window, "Whole run in view", commands.fit.trigger)
    timed(window, "Zoom", commands.zoom_in.trigger)
    timed(window, "One mode", lambda: desk.choose_mode(1))
    timed(window, "Lay a run over", lambda: window.controls.overlay(run), lambda: session.overlays)
    timed(window, "Note", lambda: session.add_note(3, "Burr"), lambda: session.timeline.marks[-1].note)
    timed(window, "Light or dark", commands.dark.trigger)
    timed(window, "Enlarge", commands.enlarge.trigger)
    commands.enlarge.trigger()
    for index in reversed(range(desk.tabs.count())):
        timed(window, f"{desk.tabs.tabText(index)} tab", partial(desk.tabs.setCurrentIndex, index))
    dialogs.file_to_save = lambda _parent, _title, name: run.parent / name
    refused = []
    window.exports.failed.connect(refused.append)
    for ending, action in window.exports.actions.items():
        refused.clear()
        file = run.parent / (run.name + ending)
        timed(window, f"Export {ending[1:]}", action.trigger, lambda file=file: file.exists() or refused)
        for reason in refused:
            print_row(f"Refused: {reason}", "", "", "")
    time_opening(window, "Analyse again: first plot", lambda: window.opener.again(session, session.job, None))
    stop(window)
    window.session.close()


def time_pages(window: MainWindow) -> None:
    for visit in ("first", "second"):
        for action in window.page_actions.values():
            timed(window, f"{action.text()} page, {visit} visit", action.trigger)


def write_run(folder: Path, recording: Path, job: Job, updates: list[Update]) -> Path:
    """A run as long as the recording, without the wait for its analysis."""
    info = ReplaySource(recording).open(job.sensor)
    folder.mkdir()
    writer = RunWriter(folder, job, source=asdict(info), seed=0)
    for update in parts_again(updates, int(info.samples / info.rate_hz / UPDATE_INTERVAL_S)):
        writer.add(update)
    writer.save_header(gaps=(), notices=(), finished=True)
    writer.close()
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        private_desktop(folder)
        cut, updates = simulate(demo_scenario()), []
        save_cut(cut, folder)
        worker = Worker(replay_plan(folder / "cut.flac", job=cut.job))  # This also fills the compiler's cache.
        worker.subscribe(lambda message: isinstance(message, Update) and updates.append(message))
        worker.run()
        if "start" in parts:
            start_up()
        application = Application()
        sys.excepthook = sys.__excepthook__
        window = application.window
        window.resize(1366, 730)
        for part, earlier in (("live", 0), ("shift", SHIFT_UPDATES)):
            if part in parts:
                watch_live(window, folder / "cut.flac", cut.job, updates, earlier=earlier)
        window.job.set(cut.job)
        for part in (part for part in ("small", "large") if part in parts):
            recording = folder / "cut.flac"
            if part == "large":
                recording = write_recording(folder / "hour.wav", demo_cut(51200, 4), 3600)
            print_header(f"Action, {part}", "ms", "CPU ms", "Longest stall, ms")
            time_actions(window, recording, write_run(folder / part, recording, cut.job, updates))
            if part == "small":
                time_pages(window)
        application.finish()


if __name__ == "__main__":
    main()
