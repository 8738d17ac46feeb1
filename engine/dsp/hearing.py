"""Each sensor's newest spectrum, with the machine's own lines set aside."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.lines import MIN_PROMINENCE, Lines, LineSpectrum, line_spectrum
from engine.dsp.tones import ToneMemory, is_listed, is_mains
from engine.job import Job

SHORTEST_WINDOW_S = 0.05


@dataclass(frozen=True)
class Heard:
    ear: "Ear"
    spectrum: LineSpectrum
    lines: Lines  # Those that are not the machine's own.

    @property
    def clarity(self) -> float:
        return float(np.log(self.lines.prominence / MIN_PROMINENCE).sum())

    @property
    def tonal(self) -> bool:
        """One line holds much of all the power."""
        return bool(self.lines.power.max(initial=0) > 0.4 * self.spectrum.band_power(0))


class Ear:
    """One sensor that feels the cut."""

    def __init__(self, job: Job, column: int, *, rate_hz: float) -> None:
        self.column = column
        self.kind = job.sensor[column].kind
        self.tones = ToneMemory()
        self.unbroken = 0  # Samples since the signal last broke off.
        self._rate_hz = rate_hz
        self._listed_hz = np.array(job.machine.tones_hz)
        self._spindle_hz = (job.cut.spindle_rpm or 0) / 60
        self._tooth_hz = self._spindle_hz * (job.tool.flutes or 1)

    def hear(self, history: FloatArray, window: int, *, air_is_known: bool) -> Heard | None:
        """Until air is known, what was learned as its tones may be a faint cut, and only hum is set aside."""
        window = min(window, self.unbroken)
        if window < SHORTEST_WINDOW_S * self._rate_hz:
            return None
        spectrum = line_spectrum(history[self.column, -window:], rate_hz=self._rate_hz)
        lines = spectrum.lines
        own = is_listed(lines, self._listed_hz) | is_mains(lines, spindle_hz=self._spindle_hz, tooth_hz=self._tooth_hz)
        if air_is_known:
            own |= self.tones.explains(lines)
        return Heard(self, spectrum, lines[~own])
