"""Choosing the input, and listening to it without a run. Live set-up and the tap test share both."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QPushButton, QWidget

from engine.job import Sensor
from engine.sources.capture import Capture
from engine.sources.devices import DeviceList, device_source, list_devices
from engine.sources.nidaq import DEFAULT_RANGE_V
from gui import theme
from gui.background import Background
from gui.settings import settings

if TYPE_CHECKING:
    from engine.sources.device import Device
    from engine.sources.source import Source

RATES_HZ = (12_800, 25_600, 44_100, 48_000, 51_200, 96_000, 192_000)
POLL_MS = 100
NO_INPUT = "No input was found. Plug in the sound card or the DAQ, then press Look again."


class InputPicker(QWidget):
    """The device and its rate, as last used. It looks for devices when it is first shown."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._looked = False
        self.devices = QComboBox(placeholderText="No input")
        self.devices.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.rates = QComboBox()
        self.rates.addItem("The device's own", 0)
        for rate_hz in RATES_HZ:
            self.rates.addItem(f"{rate_hz} Hz", rate_hz)
        self.problem = theme.label(role="muted", wrap=True)
        again = QPushButton("Look again")
        again.clicked.connect(self.look)
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(theme.label("Device"), 0, 0)
        layout.addWidget(self.devices, 0, 1, 1, 2)
        layout.addWidget(theme.label("Sample rate"), 1, 0)
        layout.addWidget(self.rates, 1, 1)
        layout.addWidget(again, 1, 2)
        layout.addWidget(self.problem, 2, 0, 1, 3)
        layout.setColumnStretch(1, 1)
        for box in (self.devices, self.rates):
            box.activated.connect(self._choose)
        self._background = Background(self)
        self._background.done.connect(self._list)
        self._background.failed.connect(self.problem.setText)

    @property
    def device(self) -> Device | None:
        return self.devices.currentData()

    def source(self) -> Source:
        assert self.device is not None
        return device_source(self.device.name, rate_hz=self.rates.currentData() or None)

    @property
    def is_ni(self) -> bool:
        return self.device is not None and self.device.kind == "NI-DAQmx"

    def range_v(self, sensor: Sensor) -> float | None:
        """The voltage at a sample value of 1. A sound card does not tell its own."""
        return sensor.range_v or (DEFAULT_RANGE_V if self.is_ni else None)

    def remember(self) -> None:
        if self.device is not None:
            settings().setValue("input/device", self.device.name)
        settings().setValue("input/rate_hz", self.rates.currentData())

    def look(self) -> None:
        self._looked = True
        self._say("Looking for inputs…")
        self._background.run(list_devices)

    def showEvent(self, event: QShowEvent) -> None:
        if self._looked:
            self._recall()
        else:
            self.look()

    def _choose(self) -> None:
        self.remember()
        self._say("")
        self.changed.emit()

    def _list(self, found: DeviceList) -> None:
        self.devices.clear()
        for device in found.devices:
            self.devices.addItem(f"{device.name} ({device.channels} ch)", device)
        self.devices.setToolTip("\n".join(found.problems))
        self._say("" if found.devices else "\n".join((NO_INPUT, *found.problems)))
        self._recall()
        self.changed.emit()

    def _recall(self) -> None:
        """Another device never stands in unasked for the one last used."""
        names = [self.devices.itemData(i).name for i in range(self.devices.count())]
        last = settings().value("input/device")
        self.devices.setCurrentIndex(names.index(last) if last in names else 0 if last is None else -1)
        self.rates.setCurrentIndex(max(self.rates.findData(settings().value("input/rate_hz", 0, type=int)), 0))
        if names and self.device is None:
            self._say(f'The input last used, "{last}", is not there. Plug it in, or choose another.')

    def _say(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.setVisible(bool(text))


class Listener(QObject):
    """Hands over an input's samples ten times a second. `ended` carries the reason, if it was not `stop`."""

    heard = Signal(object, object)  # The samples, one column per sensor, and the `SourceInfo`.
    ended = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.capture: Capture | None = None
        self._closing: Capture | None = None
        self._next: tuple[Source, Sequence[Sensor]] | None = None
        self._timer = QTimer(self, interval=POLL_MS)
        self._timer.timeout.connect(self._poll)

    @property
    def released(self) -> bool:
        """The device is free for a run. Many can be open only once."""
        return self.capture is None and not (self._closing and self._closing.running)

    def start(self, source: Source, sensors: Sequence[Sensor]) -> None:
        self.stop()
        self._next = source, sensors
        self._timer.start()

    def stop(self) -> None:
        self._timer.stop()
        self._next = None
        if self.capture is not None:
            self.capture.stop()
            self._closing, self.capture = self.capture, None

    def _poll(self) -> None:
        if self._next and self.released:
            self.capture, self._next = Capture(*self._next), None
        capture = self.capture
        if capture is None:
            return
        running = capture.running
        if len(block := capture.take()):
            self.heard.emit(block, capture.info)
        if not running and capture is self.capture:
            self.stop()
            self.ended.emit(capture.error)
