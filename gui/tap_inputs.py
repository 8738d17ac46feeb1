"""The two ways to give the tap test its taps: a live input, or files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFileDialog, QPushButton, QVBoxLayout, QWidget

from engine.dsp.frf import DERIVATIVES
from engine.errors import WallwatchError
from engine.job import Job, Sensor
from gui import theme
from gui.job_fields import Field, Form, Table
from gui.settings import settings
from gui.setup_input import InputPicker

if TYPE_CHECKING:
    from engine.runs.taps import TapSettings

FOR_STIFFNESS = "Needed only for the stiffness"
HAMMER = (
    Field("channel", "Hammer's channel", kind="channel", hint="no hammer"),
    Field("sensitivity", "Its sensitivity", "mV/N", hint="unknown", tip=FOR_STIFFNESS),
)
FILES = (
    Field("channel", "Response's channel", kind="channel", hint="the first"),
    Field("force_channel", "Hammer's channel", kind="channel", hint="found by its pulses"),
    Field("rate_hz", "Sample rate", "Hz", hint="from the file"),
    Field("sensor", "Sensor", choices=("", *DERIVATIVES, "microphone"), hint="from the file's unit", tip=FOR_STIFFNESS),
    Field("response_scale", "Response scale", hint="from the file's unit", tip="m/s², m/s or m at a value of 1"),
    Field("force_scale", "Force scale", hint="from the file's unit", tip="Newtons at a value of 1"),
)


class LiveInput(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.hammer: Table = {}
        for field in HAMMER:
            if value := field.value(str(settings().value(f"tap/{field.key}", "")), False):
                self.hammer[field.key] = value
        self.picker = InputPicker()
        self.start = theme.primary_button("")
        self._about = theme.label(role="muted", wrap=True)
        _stack(self, self.picker, self._about, Form("", HAMMER, self.hammer), self.start)
        self.set_job(Job())

    def set_job(self, job: Job) -> None:
        sensor = self._sensor = next((job.sensor[column] for column in job.vibration_columns), Sensor())
        calibrated = "calibrated" if sensor.full_scale else "not calibrated"
        self._about.setText(f"The job's {sensor.kind} on channel {sensor.channel}, {calibrated}.")

    def sensors(self) -> tuple[Sensor, ...]:
        """The job's sensor, then the hammer if there is one."""
        if self.picker.device is None:
            raise WallwatchError("Choose an input first.")
        if "channel" not in self.hammer:
            return (self._sensor,)
        if self.hammer["channel"] == self._sensor.channel:
            raise WallwatchError("The hammer and the sensor need a channel each.")
        volts, sensitivity = self.picker.range_v(self._sensor), self.hammer.get("sensitivity")
        if sensitivity and not volts:
            raise WallwatchError("A sensitivity also needs the input's range. Type that under Live set-up.")
        try:
            newtons = 1000 * volts / sensitivity if volts and sensitivity else None
            hammer = Sensor(channel=self.hammer["channel"], kind="force", full_scale=newtons, range_v=volts, iepe=True)
        except (TypeError, ValidationError):
            raise WallwatchError("The hammer's channel counts from 1, and its sensitivity is above 0.") from None
        return self._sensor, hammer

    def remember(self) -> None:
        for field in HAMMER:
            settings().setValue(f"tap/{field.key}", str(self.hammer.get(field.key, "")))
        self.picker.remember()


class FileInput(QWidget):
    chosen = Signal(object)  # The files' paths.

    def __init__(self) -> None:
        super().__init__()
        self.options: Table = {}
        choose = QPushButton("Open recordings or a frequency response…")
        choose.clicked.connect(self._choose)
        _stack(self, Form("", FILES, self.options), choose)

    def _choose(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Open taps", str(settings().value("tap/folder", "")))
        if names:
            settings().setValue("tap/folder", str(Path(names[0]).parent))
            self.chosen.emit([Path(name) for name in names])


def file_settings(options: Table) -> TapSettings:
    """Its imports are slow, so call it in the background."""
    from engine.runs.taps import TapSettings

    for field in FILES:
        if field.kind == "number" and not field.choices and not field.positive(options.get(field.key, 1)):
            raise WallwatchError(f"{field.title} must be a number above 0.")
    return TapSettings(**options)


def _stack(page: QWidget, *parts: QWidget) -> None:
    column = QVBoxLayout(page)
    column.setContentsMargins(0, 6, 0, 0)
    for part in parts:
        column.addWidget(part)
    column.addStretch()
