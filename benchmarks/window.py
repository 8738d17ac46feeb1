"""The window's start-up, frame rate, stalls and latency, fresh and after eight hours, and the time of each action.

xvfb-run -a -s "-screen 0 1366x768x24" python -m benchmarks.window [start live shift actions]

The live parts run the real engine on a simulated cut at its own speed. `actions` needs 1.5 GB of temporary files.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import soundfile
from PySide6.QtCore import QEvent, QEventLoop, QObject, QSettings, Qt, QTimer

from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.job import Job
from engine.physics.simulator import demo_scenario, save_cut, simulate
from engine.sources.replay import ReplaySource
from engine.sources.source import Block
from engine.worker import Message, Plan, Worker, replay_plan
from gui.application import Application
from gui.live_session import LiveSession
from gui.main_window import MainWindow

PARTS = ("start", "live", "shift", "actions")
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


def until(condition: Callable[[], object]) -> None:
    loop, timer = QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: condition() and loop.quit())
    timer.start()
    loop.exec()


def pause(seconds: float) -> None:
    end = time.perf_counter() + seconds
    until(lambda: time.perf_counter() > end)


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
    """Notes when each repaint ends and which update it shows, and how long the event loop is ever held up."""

    def __init__(self, window: MainWindow) -> None:
        super().__init__()
        self.window, self.paints, self.shown_at, self.beats = window, 0, {}, []
        self._timer = QTimer(self, interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(lambda: self.beats.append(time.perf_counter()))

    def watch(self, seconds: float) -> None:
        self.window.installEventFilter(self)
        self._timer.start()
        pause(seconds)
        self._timer.stop()
        self.window.removeEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.UpdateRequest:
            return False
        watched.event(event)
        self.paints += 1
        if (moment := self.window.desk.moment) is not None:
            self.shown_at.setdefault(moment.index, time.perf_counter())
        return True


def start_up(folder: Path) -> None:
    private = {name: str(folder) for name in ("XDG_CONFIG_HOME", "XDG_DOCUMENTS_DIR", "XDG_STATE_HOME")}
    times = []
    for _ in range(3):
        began = time.perf_counter()
        with subprocess.Popen([sys.executable, "-c", START], stdout=subprocess.PIPE, env=os.environ | private) as child:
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
    screen = Screen(window)
    screen.watch(WATCH_S)
    late_ms = [1e3 * (at - source.due_at[index - earlier]) for index, at in list(screen.shown_at.items())[1:]]
    held_ms = 1e3 * np.diff(screen.beats)
    print(
        f"{'After 8 hours, last hour in view' if earlier else 'Live'}: last sample to screen median "
        f"{np.median(late_ms):.0f} ms, p99 {np.percentile(late_ms, 99):.0f} ms; longest stall {held_ms.max():.0f} ms "
        f"({(held_ms > 50).sum()} over 50 ms in {WATCH_S} s)"
    )
    window.timer.timeout.connect(window.desk.redraw)
    screen = Screen(window)
    screen.watch(5)
    window.timer.timeout.disconnect(window.desk.redraw)
    print(f"  With every plot drawn anew in every frame: {screen.paints / 5:.0f} frames a second")
    session.stop()
    until(lambda: not session.running)


def fill(session: LateSession, updates: list[Update], count: int, info: object) -> None:
    """Give the session that many updates, each with arrays of its own, as a shift of parts would."""
    LiveSession._receive(session, replace(session.status, source=info))
    slices = [session.signal.measure(update.samples[0], end_s=0) for update in updates]
    memory_mb = []
    for index in range(1, count + 1):
        part, place = divmod(index - 1, len(updates))
        update = replace(moved(updates[place], index), part=part + 1, samples=updates[place].samples.copy())
        session._take(update)
        session._take(slices[place]._replace(time_s=update.time_s))
        if index % (count // 8) == 0:
            memory_mb.append(psutil.Process().memory_info().rss / 1e6)
    session.earlier, session.latest = count, None
    print("Memory after each hour: " + ", ".join(f"{mb:.0f}" for mb in memory_mb) + " MB")


def timed(window: MainWindow, act: Callable[[], object], done: Callable[[], object] = lambda: True) -> float:
    """Milliseconds until the action's result has been painted."""
    pause(0.3)
    began = time.perf_counter()
    act()
    until(done)
    window.frame()
    window.repaint()
    return 1e3 * (time.perf_counter() - began)


def time_actions(window: MainWindow, path: Path, title: str) -> None:
    desk, before = window.desk, window.session

    def plotted() -> bool:
        return window.session is not before and len(window.session.signal.rows) > 0

    times = {"first plot": timed(window, lambda: window.open(path), plotted)}
    session, began = window.session, time.perf_counter()
    until(lambda: session.signal.rows["time_s"][-1] > session.span_s[1] - 1)
    times["whole overview"] = times["first plot"] + 1e3 * (time.perf_counter() - began)
    until(lambda: session.timeline.end_s > 35)
    session.stop()
    until(lambda: not session.running)
    times["seek"] = timed(window, lambda: desk.seek(2.5), lambda: desk.moment and desk.moment.index == 25)
    times["whole run in view"] = timed(window, desk.fit)
    times["zoom"] = timed(window, lambda: desk.zoom(0.5))
    times["one mode"] = timed(window, lambda: desk.choose_mode(1))
    times["overlay"] = timed(window, lambda: window.controls.overlay(session.folder), lambda: session.overlays)
    times["light or dark"] = timed(window, window.commands.dark.trigger)
    before = session
    times["open its run"] = timed(window, lambda: window.open(session.folder), plotted)
    window.session.close()
    print(f"{title} (ms): " + ", ".join(f"{name} {ms:.0f}" for name, ms in times.items()))


def time_pages(window: MainWindow) -> None:
    tabs = window.desk.tabs
    for visit in ("First", "Second"):
        times = {action.text(): timed(window, action.trigger) for action in window.page_actions.values()}
        window.show_page(window.desk)
        for index in range(tabs.count()):
            times[tabs.tabText(index)] = timed(window, lambda index=index: tabs.setCurrentIndex(index))
        print(f"{visit} visit (ms): " + ", ".join(f"{name} {ms:.0f}" for name, ms in times.items()))


def write_hour(path: Path) -> Job:
    cut = simulate(replace(demo_scenario(), rate_hz=51200))
    with soundfile.SoundFile(path, "w", 51200, 4, "PCM_16") as file:
        while (missing := 3600 * 51200 - file.frames) > 0:
            file.write(np.tile(cut.signal[:missing], 4))
    return cut.job


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; all by default")
    parts = parser.parse_args().parts or PARTS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_DOCUMENTS_DIR"] = name
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, name)
        cut, updates = simulate(demo_scenario()), []
        save_cut(cut, folder)
        worker = Worker(replay_plan(folder / "cut.flac", job=cut.job))  # This also fills the compiler's cache.
        worker.subscribe(lambda message: isinstance(message, Update) and updates.append(message))
        worker.run()
        if "start" in parts:
            start_up(folder)
        application = Application()
        window = application.window
        window.resize(1366, 730)
        for part, earlier in (("live", 0), ("shift", SHIFT_UPDATES)):
            if part in parts:
                watch_live(window, folder / "cut.flac", cut.job, updates, earlier=earlier)
        if "actions" in parts:
            window.job.set(cut.job)
            time_actions(window, folder / "cut.flac", "A 42 s recording")
            time_pages(window)
            window.desk.tabs.setCurrentIndex(0)
            window.job.set(write_hour(folder / "hour.wav"))
            time_actions(window, folder / "hour.wav", "One hour, 4 channels at 51.2 kHz")
        application.finish()


if __name__ == "__main__":
    main()
