"""One sensor in live set-up: its channel, level meter and calibration."""

from typing import Any

from PySide6.QtCore import QRectF, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QGridLayout, QHBoxLayout, QLineEdit, QPushButton, QWidget

from engine.dsp.level import FLOOR_DB, Level
from engine.formats.units import si_factor
from engine.job import Sensor
from gui import theme
from gui.job_fields import Field

METER_DB = 80.0
HOT_DB = -6.0  # Chatter is many times louder than this, and a stable cut should not be the one to clip.
SILENT_DB = -110.0  # Below any converter's own noise.
PEAK_FALL_DB = 1.0  # Per block.
CLIP_HOLD = 20  # Blocks: long enough to read after a single tap.
NUMBER, CHANNEL = Field("", ""), Field("", "", kind="channel")
# The unit on a sensor's data sheet, and the RMS value in SI units that the usual calibrator gives.
UNITS = {
    "accelerometer": ("g", "9.81"),
    "microphone": ("Pa", "1"),
    "displacement": ("µm", "1e-5"),
    "velocity": ("mm/s", "0.01"),
    "force": ("N", ""),
}


class Meter(QWidget):
    """A bar for the RMS level and a line for the recent peak, from -80 dB to full scale."""

    def __init__(self) -> None:
        super().__init__()
        self.rms_db = self.peak_db = FLOOR_DB
        self.setFixedHeight(16)

    def paintEvent(self, event: QPaintEvent) -> None:
        c, width, height = theme.colours(), self.width(), self.height()
        rms, peak, hot = (width * min(max(1 + db / METER_DB, 0), 1) for db in (self.rms_db, self.peak_db, HOT_DB))
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(c.line))
            painter.fillRect(QRectF(0, 0, rms, height), QColor(c.warning if self.peak_db > HOT_DB else c.accent))
            painter.fillRect(QRectF(hot, height - 3, width - hot, 3), QColor(c.error))
            painter.fillRect(QRectF(peak - 3, 0, 3, height), QColor(c.text))


class SensorCard(QFrame):
    """`edited` carries the sensor's changed keys, and `calibration_asked` the calibrator's RMS value in SI units."""

    edited = Signal(object)
    calibration_asked = Signal(float)

    def __init__(self, number: int, sensor: Sensor) -> None:
        super().__init__()
        self.setProperty("role", "card")
        sheet_unit, usual = UNITS.get(sensor.kind, ("", ""))
        self._si_unit = sensor.si_unit
        self._si_per_unit = si_factor(sheet_unit) or 1.0
        self._clip_hold = 0
        self.meter = Meter()
        self.reading = theme.label(role="muted")
        self.reading.setMinimumWidth(self.fontMetrics().horizontalAdvance("Peak -100 dB. Too loud: lower the gain"))
        self.status = theme.label(role="muted", wrap=True)
        self.channel, self.range_v, self.sensitivity, self.tone = (QLineEdit() for _ in range(4))
        self.range_v.setToolTip("The voltage at the input's full scale")
        self.tone.setText(usual)
        self.iepe = QCheckBox("IEPE power")
        self.calibrate = QPushButton("Calibrate")
        self.channel.editingFinished.connect(self._set_channel)
        for line in (self.range_v, self.sensitivity):
            line.editingFinished.connect(self._set_scale)
        self.iepe.clicked.connect(lambda on: self.edited.emit({"iepe": on}))
        self.calibrate.clicked.connect(self._ask_calibration)

        top = QHBoxLayout()
        top.setSpacing(10)
        heading = theme.label(f"{number}  {sensor.name or sensor.kind.capitalize()}"[:40], "heading")
        heading.setMinimumWidth(10 * self.fontMetrics().height())
        top.addWidget(heading)
        top.addWidget(self.meter, 1)
        top.addWidget(self.reading)
        layout = QGridLayout(self)
        layout.setVerticalSpacing(3)
        layout.addLayout(top, 0, 0, 1, 6)
        fields = [("Channel", self.channel), ("Input range (V)", self.range_v)]
        if sheet_unit:
            fields.append((f"Sensitivity (mV per {sheet_unit})", self.sensitivity))
            fields.append((f"Or a calibrator ({self._si_unit} RMS)", self.tone))
            layout.addWidget(self.calibrate, 2, 4)
            layout.addWidget(self.iepe, 2, 5)
        for column, (title, line) in enumerate(fields):
            line.setAccessibleName(title)
            layout.addWidget(theme.label(title, "muted"), 1, column)
            layout.addWidget(line, 2, column)
        layout.addWidget(self.status, 3, 0, 1, 6)
        self.show_level(None)

    def show_sensor(self, sensor: Sensor, *, volts: float | None, ni: bool) -> None:
        self.channel.setText(str(sensor.channel))
        self.range_v.setText(NUMBER.text(volts, False))
        sensitivity = 1000 * volts * self._si_per_unit / sensor.full_scale if volts and sensor.full_scale else None
        self.sensitivity.setText(NUMBER.text(sensitivity and float(f"{sensitivity:.5g}"), False))
        self.iepe.setChecked(sensor.powered)
        if self.iepe.parent() is not None:
            self.iepe.setVisible(ni)
        if sensor.full_scale:
            self.say(f"Full scale is {sensor.full_scale:g} {self._si_unit}. Calibrate again after a change of gain.")
        else:
            self.say("Not calibrated. Only stiffness and levels in physical units need it." * bool(self._si_unit))

    def show_level(self, level: Level | None) -> None:
        meter = self.meter
        meter.rms_db = level.rms_db if level else FLOOR_DB
        meter.peak_db = max(level.peak_db, meter.peak_db - PEAK_FALL_DB) if level else FLOOR_DB
        meter.update()
        self._clip_hold = CLIP_HOLD if level and level.clipped else max(self._clip_hold - 1, 0)
        role: theme.Role = "error"
        if level is None:
            text, role = "Not listening", "muted"
        elif self._clip_hold:
            text = "Clipping: lower the gain"
        elif level.rms_db < SILENT_DB:
            text = "No signal: check the cable"
        elif meter.peak_db > HOT_DB:
            text, role = f"Peak {meter.peak_db:.0f} dB. Too loud: lower the gain", "warning"
        else:
            text, role = f"Peak {meter.peak_db:.0f} dB", "body"
        self.reading.setText(text)
        theme.set_role(self.reading, role)

    def say(self, text: str, role: theme.Role = "muted") -> None:
        self.status.setText(text)
        theme.set_role(self.status, role)

    def _set_channel(self) -> None:
        if self.channel.isModified():
            self.edited.emit({"channel": CHANNEL.value(self.channel.text(), False) or 1})

    def _set_scale(self) -> None:
        if not (self.range_v.isModified() or self.sensitivity.isModified()):
            return
        volts, sensitivity = (NUMBER.value(line.text(), False) for line in (self.range_v, self.sensitivity))
        if any(value is not None and not NUMBER.positive(value) for value in (volts, sensitivity)):
            self.say("The range and the sensitivity must be numbers above 0.", "error")
        elif sensitivity and not volts:
            self.say("A sensitivity also needs the input's range: the voltage at full scale.", "warning")
        else:
            changes: dict[str, Any] = {"range_v": volts}
            if sensitivity or self.sensitivity.isModified():
                changes["full_scale"] = sensitivity and 1000 * volts * self._si_per_unit / sensitivity
            self.edited.emit(changes)

    def _ask_calibration(self) -> None:
        rms = NUMBER.value(self.tone.text(), False)
        if NUMBER.positive(rms):
            self.calibration_asked.emit(rms)
        else:
            self.say("Type the calibrator's RMS value first. 94 dB is 1 Pa, and 1 g is 9.81 m/s².", "error")
