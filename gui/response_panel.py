"""The response and coherence that a force channel gives during the cut."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QVBoxLayout, QWidget

from engine.estimation.estimates import Interval
from engine.estimation.update import Update
from engine.job import Job
from engine.runs.numbers import range_text, value_text
from gui import theme
from gui.response_plot import ResponsePlot

NO_FORCE = "Add a force sensor (a dynamometer) to the job to measure the response and the modal stiffness."
WAITING = "The response appears during a stable cut."
NOT_KEPT = "A saved run does not keep the response. Analyse it again to see that."
STIFFNESS = "Stiffness at the tool (N/µm):"
KEY = "● force measured   ○ force modelled   — fitted modes"


class ResponsePanel(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._has_force = False
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.hint = theme.label(NO_FORCE, "muted", wrap=True)
        self.hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.stiffness = theme.label(wrap=True)
        self.plot = ResponsePlot(lines=True)
        self.status = theme.label(role="muted", wrap=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.setSpacing(2)
        for part, share in ((self.hint, 1), (self.stiffness, 0), (self.plot, 1), (self.status, 0)):
            layout.addWidget(part, share)
        self._reveal(False)

    def set_job(self, job: Job) -> None:
        self._has_force = any(sensor.kind == "force" for sensor in job.sensor)
        self.hint.setText(WAITING if self._has_force else NO_FORCE)
        self._reveal(False)

    def show_update(self, update: Update) -> None:
        found = update.response
        self._reveal(found is not None)
        if found is None:
            if self._has_force:
                values = _values({m.number: m.stiffness_n_per_m for m in update.modes if m.stiffness_n_per_m})
                self.hint.setText(f"{STIFFNESS} {values}\n{NOT_KEPT}" if values else WAITING)
            return
        f = found.response.frequency_hz
        fit = (f[:0], f[:0]) if found.fitted is None else (f, np.abs(found.fitted))
        title = "dB re 1 m/N" if found.calibrated else "dB, not calibrated"
        self.plot.show_response(found.response, fit, title, found.filled)
        self.plot.mark([(mode.number, mode.frequency_hz.value) for mode in update.modes])
        coherence = f"Mean coherence {found.mean_coherence:.2f}"
        self.status.setText(
            f"{coherence}.  {KEY}" if found.used else f"⚠ {coherence}: too low, so this update is dropped."
        )
        theme.set_role(self.status, "muted" if found.used else "warning")
        needs = "not determined here" if found.calibrated else "calibrate both sensors to measure it"
        self.stiffness.setText(f"{STIFFNESS} {_values(found.stiffness_n_per_m) or needs}")

    def _reveal(self, measured: bool) -> None:
        self.hint.setVisible(not measured)
        for part in (self.stiffness, self.plot, self.status):
            part.setVisible(measured)


def _values(stiffness: dict[int, Interval]) -> str:
    return ",   ".join(f"mode {n}: {value_text(k, 1e-6)} ({range_text(k, 1e-6)})" for n, k in stiffness.items())
