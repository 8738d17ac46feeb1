"""The guided tap test, live or from files."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtGui import QCloseEvent, QHideEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QListWidget,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from engine.arrays import FloatArray
from engine.dsp.hits import Hit, Verdict
from engine.errors import WallwatchError
from engine.estimation.estimates import ModeEstimate
from engine.estimation.tap_use import with_modes
from engine.estimation.update import Update
from engine.job import Job, Sensor
from engine.sources.source import SourceInfo
from gui import theme
from gui.background import Background
from gui.setup_input import Listener
from gui.tap_inputs import FileInput, LiveInput, file_settings
from gui.tap_results import TapResults

if TYPE_CHECKING:
    from engine.estimation.tap import TapResult
    from engine.estimation.tap_live import LiveTaps

WANTED_TAPS = 5
POLLS_PER_LOOK = 4
PURPOSES = {
    "wall": ("The wall, before cutting", "Stop the spindle. Tap the wall's top edge, right behind the sensor."),
    "tool": ("The tool", "Stop the spindle. Put the sensor on the tool's tip and tap opposite it, across the feed."),
    "check": ("The wall after the cut, to check the tracking", "Stop the spindle and tap the wall before unclamping."),
}


class TapPanel(QWidget):
    """`job_changed` carries the job with the tapped modes in it. `show_update` gives the modes to check against."""

    job_changed = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._job = Job()
        self._tracked: Sequence[ModeEstimate] = ()
        self._live: LiveTaps | None = None
        self._sensors: tuple[Sensor, ...] = ()
        self._polls = 0

        self.purpose = QComboBox()
        for key, (title, _) in PURPOSES.items():
            self.purpose.addItem(title, key)
        self.purpose.currentIndexChanged.connect(self._repurpose)
        self._how = theme.label(role="muted", wrap=True)
        self.input, self.files = LiveInput(), FileInput()
        self.input.start.clicked.connect(self._start_or_finish)
        self.files.chosen.connect(self.open_files)
        ways = QTabWidget()
        ways.addTab(self.input, "Live")
        ways.addTab(self.files, "From files")
        self.taps = QListWidget()
        self.taps.setWordWrap(True)
        self.taps.setMinimumHeight(60)
        self.use = theme.primary_button("")
        self.use.clicked.connect(self._use)
        self.prompt = theme.label(role="title", wrap=True)
        self.problem = theme.label(role="error", wrap=True)
        self.results = TapResults()

        steps = QWidget()
        steps.setFixedWidth(26 * self.fontMetrics().height())
        left = QVBoxLayout(steps)
        left.setContentsMargins(0, 0, 6, 0)
        for step in ("1  What to tap", self.purpose, self._how, "2  Tap it", ways, "3  The taps", self.taps, self.use):
            left.addWidget(theme.label(step, "heading") if isinstance(step, str) else step, int(step is self.taps))
        right = QVBoxLayout()
        right.addWidget(self.prompt)
        right.addWidget(self.problem)
        right.addWidget(self.results, 1)
        layout = QHBoxLayout(self)
        layout.addWidget(steps)
        layout.addLayout(right, 1)

        self.listener = Listener(self)
        self.listener.heard.connect(self._hear)
        self.listener.ended.connect(self._finish)
        self._looking = Background(self, deliver_stale=True)
        self._looking.done.connect(self._show_progress)
        self._looking.failed.connect(self._complain)
        self._fitting = Background(self)
        self._fitting.done.connect(self._show_final)
        self._fitting.failed.connect(self._fail)
        self._begin("Tap test")

    def set_job(self, job: Job) -> None:
        self._job = job
        self.input.set_job(job)

    def show_update(self, update: Update) -> None:
        self._tracked = update.modes
        if self.purpose.currentData() == "check":
            self._repurpose()

    def open_files(self, paths: Sequence[Path]) -> None:
        options = dict(self.files.options)
        self._begin("Reading…")

        def read() -> tuple[TapResult, list[Hit]]:
            from engine.runs.taps import tap_files

            return tap_files(paths, file_settings(options))

        self._fitting.run(read)

    def hideEvent(self, event: QHideEvent) -> None:
        if self._sensors and not event.spontaneous():
            self._finish("")

    def closeEvent(self, event: QCloseEvent) -> None:
        self._stop()

    def _begin(self, prompt: str) -> None:
        self._stop()
        self._fitting.cancel()
        self.prompt.setText(prompt)
        self._complain("")
        self._show(None, [])

    def _stop(self) -> None:
        self.listener.stop()
        self._looking.cancel()
        self._sensors, self._live = (), None
        self.input.start.setText("Start tapping")

    def _start_or_finish(self) -> None:
        if self._sensors:
            self._finish("")
            return
        try:
            sensors = self.input.sensors()
        except WallwatchError as error:
            self._complain(str(error))
            return
        self.input.remember()
        self._begin("Opening the input…")
        self._sensors = sensors
        self.listener.start(self.input.picker.source(), sensors)
        self.input.start.setText("Finish")

    def _hear(self, block: FloatArray, info: SourceInfo) -> None:
        if self._live is None:
            from engine.estimation.tap import Calibration
            from engine.estimation.tap_live import LiveTaps

            sensor, *hammer = self._sensors
            calibration = Calibration.of(sensor.kind, sensor.full_scale, hammer[0].full_scale if hammer else None)
            self._live = LiveTaps(rate_hz=info.rate_hz, clip_level=info.clip_level, calibration=calibration)
        self._live.add(block)
        self._polls += 1
        if self.listener.capture and self.listener.capture.fault:
            self._complain(self.listener.capture.fault)
        if self._live.full:
            self._finish("")
        elif self._polls % POLLS_PER_LOOK == 1:
            self._looking.run(self._live.progress)

    def _show_progress(self, progress: tuple[TapResult | None, list[Hit], bool]) -> None:
        result, hits, ringing = progress
        good = sum(hit.verdict == Verdict.GOOD for hit in hits)
        if len(hits) != self.taps.count() or result is not self.results.result:
            self._complain("")
            self._show(result, hits)
        if good >= WANTED_TAPS:
            self._finish("")
        else:
            self.prompt.setText("Let it ring…" if ringing else f"Tap now: {good + 1} of {WANTED_TAPS}")

    def _finish(self, error: str) -> None:
        live = self._live
        self._stop()
        if live is None:
            self._fail(error)
        else:
            self._complain(error)
            self.prompt.setText("Fitting…")
            self._fitting.run(live.finish)

    def _show_final(self, final: tuple[TapResult, list[Hit]]) -> None:
        result, hits = final
        self._show(*final)
        source = f"{result.averages} good tap" + "s" * (result.averages > 1) if hits else "the frequency response"
        self.prompt.setText(f"{len(result.modes)} mode{'s' * (len(result.modes) > 1)} from {source}")

    def _show(self, result: TapResult | None, hits: Sequence[Hit]) -> None:
        self.taps.clear()
        for number, hit in enumerate(hits, 1):
            good = hit.verdict == Verdict.GOOD
            self.taps.addItem(
                f"✓ Tap {number}: good" if good else f"✗ Tap {number}: {hit.verdict}; {hit.verdict.advice}"
            )
        self.taps.scrollToBottom()
        self.results.result = result
        self._repurpose()

    def _repurpose(self) -> None:
        purpose = self.purpose.currentData()
        checking = purpose == "check"
        missing = " Nothing is tracked yet: run or replay the cut first." * (checking and not self._tracked)
        self._how.setText(PURPOSES[purpose][1] + missing)
        self.results.show_result(self.results.result, self._tracked if checking else None)
        self.use.setText(f"Use the ticked modes as the {purpose}'s")
        self.use.setVisible(not checking)
        self.use.setEnabled(self.results.result is not None and not self._sensors)

    def _use(self) -> None:
        if not (modes := self.results.chosen):
            self._complain("Tick at least one mode.")
            return
        self._job = with_modes(self._job, modes, self.purpose.currentData())
        self._complain("")
        self.prompt.setText(f"The job now has these as the {self.purpose.currentData()}'s modes")
        self.job_changed.emit(self._job)

    def _fail(self, text: str) -> None:
        self.prompt.setText("No result")
        self.results.result = None
        self._repurpose()
        self._complain(text)

    def _complain(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))
