"""A user at the window, and a machine for it to listen to."""

import queue
from dataclasses import replace
from functools import cache

import numpy as np
from PySide6.QtCore import QMimeData, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDropEvent
from PySide6.QtWidgets import QApplication, QMessageBox

from engine.physics.simulator import demo_scenario, simulate
from engine.runs.folder import new_run_folder
from engine.sources.source import READ_WAIT_S, Block, SourceInfo
from engine.worker import Phase, Plan
from gui.live_session import LiveSession

PATIENCE_MS = 180_000  # The first use compiles.


@cache
def calm_cut():
    """Half a second of air, then 2.5 s of the demo at a depth that is far from chatter."""
    demo = demo_scenario()
    job = demo.job.model_copy(update={"cut": demo.job.cut.model_copy(update={"axial_depth_mm": 0.3})})
    return simulate(replace(demo, job=job, actual=job, air_s=0.5, longest_s=3.0))


class Machine:
    """A sound card that delivers what the test plays, with a clock that only the test moves."""

    def __init__(self, qtbot, window):
        self.cut, self.now, self.played = calm_cut(), 0.0, 0
        self._qtbot, self._window, self._blocks = qtbot, window, queue.SimpleQueue()
        self.session = LiveSession(Plan(self, self.cut.job, new_run_folder("live")), clock=lambda: self.now)
        window.show_session(self.session)
        window.show_page(window.operator)
        wait(qtbot, lambda: self.session.status.phase == Phase.RUNNING or not self.session.running)

    def open(self, sensors):
        return SourceInfo("sound card", "Bench", self.cut.rate_hz, (("In 1", ""),), (0,), clip_level=1.0)

    def read(self):
        try:
            block = self._blocks.get(timeout=READ_WAIT_S)
        except queue.Empty:
            return Block(np.empty((0, 1)))
        if isinstance(block, Exception):
            raise block
        return Block(block)

    def close(self):
        pass

    def fail(self, error):
        self._blocks.put(error)

    def play(self, start_s, stop_s, gain=1.0):
        """That stretch of the cut, an update at a time."""
        size = round(0.1 * self.cut.rate_hz)
        for step in range(round(10 * start_s), round(10 * stop_s)):
            self._blocks.put(gain * self.cut.signal[step * size : (step + 1) * size])
            self.played += 1
            wait(
                self._qtbot, lambda: round(10 * self.session.timeline.end_s) == self.played or not self.session.running
            )
            assert not self.session.status.error
        self._window.frame()


def wait(qtbot, condition):
    qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)


def finished(qtbot, window, after=None):
    """The session, once one other than `after` has been analysed to its end and its cursor has settled."""
    wait(qtbot, lambda: window.session is not after and not window.session.running)
    assert not window.session.status.error
    wait(qtbot, lambda: not window.desk.cursor_.following)
    seek(qtbot, window, window.desk.cursor_.time_s)
    return window.session


def seek(qtbot, window, time_s):
    window.desk.seek(time_s)
    wait(qtbot, lambda: window.desk.moment is not None and abs(window.desk.moment.time_s - time_s) < 0.1)
    window.frame()


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
    window.dropEvent(QDropEvent(QPointF(), Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier))


def answer(respond):
    """Do this to the next dialog that waits for an answer."""

    def look():
        if dialog := QApplication.activeModalWidget():
            respond(dialog)
        else:
            QTimer.singleShot(10, look)

    QTimer.singleShot(0, look)


def press(text):
    answer(lambda box: next(button for button in box.buttons() if text in button.text()).click())


def type_in(text):
    answer(lambda dialog: (dialog.setTextValue(text), dialog.accept()))


def messages(window):
    return [box.text() for box in window.findChildren(QMessageBox) if box.isVisible()]
