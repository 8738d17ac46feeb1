"""Live set-up on one page: input, sensors, air run and recording, then Start."""

from functools import partial
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QHideEvent, QShowEvent
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QLayout,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from engine.arrays import FloatArray
from engine.dsp.level import calibrate, measure_level
from engine.errors import WallwatchError
from engine.job import Job, job_from_dict, job_to_dict
from engine.runs.folder import new_run_folder
from engine.sources.source import SourceInfo
from engine.worker import Plan
from gui import theme
from gui.setup_input import InputPicker, Listener
from gui.setup_sensor import SensorCard
from gui.setup_storage import StorageBox
from gui.setup_take import Take, Taker

CALIBRATION_S = 1.5
AIR_RUN_S = 5.0
AIR_RUN_HINT = "Run the spindle, coolant and pumps as in the cut, with the tool clear of the part."


class SetupPage(QWidget):
    """`start_requested` carries the run's `Plan`, once the input is free. It listens only while it is shown."""

    start_requested = Signal(object)
    job_changed = Signal(object)
    edit_requested = Signal()

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._job = Job(sensor=())
        self._info: SourceInfo | None = None
        self.cards: list[SensorCard] = []
        self.input = InputPicker()
        self.input.changed.connect(self._listen)
        self.state = theme.label(role="muted", wrap=True)
        self._summary = theme.label(wrap=True)
        self._tones = theme.label(role="muted", wrap=True)
        self.air_run = QPushButton(f"Listen for {AIR_RUN_S:g} s")
        self.air_run.clicked.connect(self._start_air_run)
        self.forget = QPushButton("Forget the tones")
        self.forget.clicked.connect(lambda: self._set_tones(()))
        self.storage = StorageBox()
        self.start = theme.primary_button("Start monitoring")
        self.start.setMinimumHeight(44)
        self.start.clicked.connect(self._start)
        edit = QPushButton("Edit the job…")
        edit.clicked.connect(self.edit_requested)

        left, right, self._card_column = QVBoxLayout(), QVBoxLayout(), QVBoxLayout()
        _step(left, "1  Job", _row(self._summary, edit))
        _step(left, "2  Input", self.input, self.state)
        cards = QWidget()
        inside = QVBoxLayout(cards)
        inside.setContentsMargins(0, 0, 0, 0)
        inside.addLayout(self._card_column)
        inside.addStretch()
        scroll = QScrollArea(widgetResizable=True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(cards)
        hint = theme.label("Tap beside each sensor and watch its bar move. A cut should peak below -6 dB.", "muted")
        _step(left, "3  Sensors", hint, scroll)
        hint = theme.label(AIR_RUN_HINT, "muted", wrap=True)
        _step(right, "4  Air run (optional)", hint, _row(self.air_run, self.forget), self._tones)
        _step(right, "5  Recording", self.storage)
        right.addStretch()
        right.addWidget(self.start)
        layout = QHBoxLayout(self)
        layout.setSpacing(24)
        for column, share in ((left, 2), (right, 1)):
            column.setSpacing(6)
            layout.addLayout(column, share)

        self.listener = Listener(self)
        self.listener.heard.connect(self._hear)
        self.listener.ended.connect(self._go_quiet)
        self._taker = Taker(self)
        self._taker.changed.connect(self._enable)
        self._handover = QTimer(self, interval=30)
        self._handover.timeout.connect(self._hand_over)
        self.set_job(Job())

    def set_job(self, job: Job) -> None:
        before, self._job = self._job, job
        if [(s.kind, s.name) for s in job.sensor] != [(s.kind, s.name) for s in before.sensor]:
            for card in self.cards:
                card.hide()
                card.deleteLater()
            self.cards = [SensorCard(number, sensor) for number, sensor in enumerate(job.sensor, 1)]
            for column, card in enumerate(self.cards):
                card.edited.connect(partial(self._set_sensor, column))
                card.calibration_asked.connect(partial(self._start_calibration, column))
                self._card_column.addWidget(card)
        self._summary.setText(_summary(job))
        tones = ", ".join(f"{hz:g}" for hz in job.machine.tones_hz)
        self._say_of_air(
            f"The machine's own tones: {tones} Hz."
            if tones
            else "The machine's own tones are not known. One might be taken for chatter.",
            "muted",
        )
        self.forget.setEnabled(bool(tones))
        if _wiring(job) != _wiring(before):
            self._listen()
        else:
            self._show_sensors()

    def showEvent(self, event: QShowEvent) -> None:
        self._listen()

    def hideEvent(self, event: QHideEvent) -> None:
        self._handover.stop()
        self.listener.stop()

    def _show_sensors(self) -> None:
        for card, sensor in zip(self.cards, self._job.sensor, strict=True):
            card.show_sensor(sensor, volts=self.input.range_v(sensor), ni=self.input.is_ni)

    def _listen(self) -> None:
        self.listener.stop()
        self._go_quiet("")
        self._show_sensors()
        if self.isVisible() and self.input.device is not None:
            self._say("Opening the input…", "muted")
            self.listener.start(self.input.source(), self._job.sensor)

    def _go_quiet(self, error: str) -> None:
        self._info = None
        self._taker.abandon()
        self._say(error, "error")
        for card in self.cards:
            card.show_level(None)
        self._enable()

    def _enable(self) -> None:
        for button in (self.start, self.air_run, *(card.calibrate for card in self.cards)):
            button.setEnabled(self._info is not None and not self._taker.busy)

    def _say(self, text: str, role: theme.Role) -> None:
        self.state.setText(text)
        theme.set_role(self.state, role)

    def _say_of_air(self, text: str, role: theme.Role) -> None:
        self._tones.setText(text)
        theme.set_role(self._tones, role)

    def _hear(self, block: FloatArray, info: SourceInfo) -> None:
        if self._info is None:
            self._info = info
            self._enable()
            self.storage.show_room(info)
        if self.listener.capture and self.listener.capture.fault:
            self._say(self.listener.capture.fault, "error")
        else:
            self._say(" ".join((f"Listening to {info.name} at {info.rate_hz:g} Hz.", *info.notes)), "muted")
        for card, signal in zip(self.cards, block.T, strict=True):
            card.show_level(measure_level(signal, clip_level=info.clip_level))
        self._taker.hear(block, info)

    def _start_calibration(self, column: int, rms: float) -> None:
        def work(signal: FloatArray, info: SourceInfo) -> float:
            return calibrate(signal, rate_hz=info.rate_hz, rms=rms, clip_level=info.clip_level).full_scale

        def use(full_scale: float) -> None:
            self._set_sensor(column, {"full_scale": float(f"{full_scale:.4g}")})

        self._taker.start(Take(column, CALIBRATION_S, work, use, self.cards[column].say))

    def _start_air_run(self) -> None:
        def work(signal: FloatArray, info: SourceInfo) -> tuple[float, ...]:
            from engine.dsp.tones import learn_tones

            return learn_tones(signal, rate_hz=info.rate_hz)

        column = next(iter(self._job.vibration_columns), 0)
        self._taker.start(Take(column, AIR_RUN_S, work, self._set_tones, self._say_of_air))

    def _set_tones(self, tones_hz: tuple[float, ...]) -> None:
        self._change(
            self._job.model_copy(update={"machine": self._job.machine.model_copy(update={"tones_hz": tones_hz})})
        )

    def _set_sensor(self, column: int, changes: dict[str, Any]) -> None:
        table = job_to_dict(self._job)
        table["sensor"][column] |= changes
        try:
            self._change(job_from_dict(table, source="Not applied"))
        except WallwatchError as error:
            self.cards[column].say(str(error), "error")

    def _change(self, job: Job) -> None:
        self.set_job(job)
        self.job_changed.emit(job)

    def _start(self) -> None:
        self.input.remember()
        self.listener.stop()
        self._go_quiet("")
        self._handover.start()

    def _hand_over(self) -> None:
        if self.listener.released:
            self._handover.stop()
            folder = new_run_folder(self._job.name or "live", self.storage.folder)
            keep_air = not self.storage.only_cuts.isChecked()
            self.start_requested.emit(Plan(self.input.source(), self._job, folder, keep_air=keep_air))


def _wiring(job: Job) -> list[tuple[object, ...]]:
    """What an open input depends on."""
    return [(sensor.kind, sensor.name, sensor.channel, sensor.range_v, sensor.iepe) for sensor in job.sensor]


def _summary(job: Job) -> str:
    rpm, flutes = job.cut.spindle_rpm, job.tool.flutes
    speed = "speed from the signal" if rpm is None else f"{rpm:g} rpm" if rpm else "no spindle"
    wall = f"{job.wall.material or 'typed'} wall" if job.wall else "no wall size"
    return f"{job.name or 'Unnamed job'}: {speed}, {flutes or 'unknown'} flutes, {wall}."


def _row(wide: QWidget, other: QWidget) -> QHBoxLayout:
    row = QHBoxLayout()
    row.addWidget(wide, 1)
    row.addWidget(other)
    return row


def _step(column: QVBoxLayout, title: str, *parts: QWidget | QLayout) -> None:
    column.addWidget(theme.label(title, "heading"))
    for part in parts:
        if isinstance(part, QLayout):
            column.addLayout(part)
        else:
            column.addWidget(part)
    column.addSpacing(10)
