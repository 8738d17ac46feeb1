"""The response and coherence that a force channel gives during the cut."""

import numpy as np
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.estimation.update import Update
from engine.job import Job
from engine.runs.numbers import range_text, value_text
from gui import theme
from gui.response_plot import ResponsePlot

NO_FORCE = "Add a force sensor (a dynamometer) to the job to measure the response and the modal stiffness."
WAITING = "The response appears during a stable cut."
KEY = "● measured force   ○ force filled in from the model   line: the modes"


class ResponsePanel(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._idle = NO_FORCE
        self.status = theme.label(role="muted", wrap=True)
        self.plot = ResponsePlot(lines=True)
        self.stiffness = theme.label(wrap=True)
        self._key = theme.label(KEY, "muted", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for part in (self.status, self.plot, self._key, self.stiffness):
            layout.addWidget(part, int(part is self.plot))
        self._clear()

    def set_job(self, job: Job) -> None:
        self._idle = WAITING if any(sensor.kind == "force" for sensor in job.sensor) else NO_FORCE
        self._clear()

    def show_update(self, update: Update) -> None:
        found = update.response
        if found is None:
            self._clear()
            return
        f = found.response.frequency_hz
        fit = (f[:0], f[:0]) if found.fitted is None else (f, np.abs(found.fitted))
        title = "dB re 1 m/N" if found.calibrated else "dB, not calibrated"
        self.plot.show_response(found.response, fit, title, found.filled)
        self.plot.mark([(mode.number, mode.frequency_hz.value) for mode in update.modes])
        self._key.show()
        coherence = f"Mean coherence {found.mean_coherence:.2f}"
        self.status.setText(coherence if found.used else f"⚠ {coherence}: too low, so this update is dropped.")
        theme.set_role(self.status, "body" if found.used else "warning")
        values = ",   ".join(
            f"mode {number}: {value_text(k, 1e-6)} ({range_text(k, 1e-6)})"
            for number, k in found.stiffness_n_per_m.items()
        )
        needs = "not determined here" if found.calibrated else "calibrate both sensors to measure it"
        self.stiffness.setText(f"Stiffness at the tool (N/µm): {values or needs}")

    def _clear(self) -> None:
        self.plot.clear()
        self.status.setText(self._idle)
        theme.set_role(self.status, "muted")
        self.stiffness.clear()
        self._key.hide()
