"""Picks the windows that are fit to estimate from, and turns them into sightings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.dsp.bands import FILTER_SPAN, LONGEST_WINDOW_S, Band, plan_bands
from engine.dsp.condition import Condition
from engine.dsp.ring import Ring
from engine.estimation.load import Load
from engine.estimation.summary import Summary, Window, listening_columns, summarise
from engine.job import Job

# Slower bands have longer windows, which overlap enough when taken at every second update.
SLOW_BAND_EVERY = 2
# The shortest ring-down worth fitting, as a share of a window.
SHORTEST_RING_DOWN = 0.5


@dataclass(frozen=True)
class Heard:
    summary: Summary
    band: Band
    cut_window_s: float  # For how much of the window the wall was changing.
    overlap: float  # In how many windows each of its samples is.


class Listener:
    def __init__(self, job: Job, *, rate_hz: float, interval_s: float, expected_hz: Sequence[float]) -> None:
        self._job, self._rate_hz, self._interval_s = job, rate_hz, interval_s
        self._bands = plan_bands(rate_hz, expected_hz)
        self.history_samples = round(LONGEST_WINDOW_S * rate_hz) + FILTER_SPAN * self._bands[-1].decimation
        self._sound_since = [0] * len(job.sensor)  # The sample from which each sensor has been usable.
        self._steady_since = 0
        self._echoing = all(job.sensor[column].kind == "microphone" for column in job.vibration_columns)
        self._rung: dict[Band, int] = {}  # The exit whose ring-down each band has had.

    def note(self, condition: Condition, sample: int) -> None:
        """Call at every update, also when its estimates are left out."""
        for column, usable in enumerate(condition.usable):
            if not usable:
                self._sound_since[column] = sample
        if not condition.steady:
            self._steady_since = sample

    def steady_samples(self, condition: Condition, now: int, columns: Sequence[int]) -> int:
        """For how long these sensors have been hearing one steady cut."""
        since = condition.entry_sample or 0, self._steady_since, *(self._sound_since[column] for column in columns)
        return now - max(since) if condition.in_cut else 0

    def listen(self, ring: Ring, condition: Condition, *, index: int, pass_index: int) -> Iterator[Heard]:
        for rank, band in enumerate(self._bands):
            every = SLOW_BAND_EVERY if rank else 1
            size = self._window_size(band, condition, ring.count) if (index + rank) % every == 0 else 0
            columns = listening_columns(self._job, [since <= ring.count - size for since in self._sound_since])
            if not (size and columns):
                continue
            tooth_hz, rpm = condition.tooth_hz if condition.in_cut else None, condition.spindle_rpm
            flutes = self._job.tool.flutes or (max(round(60 * tooth_hz / rpm), 1) if tooth_hz and rpm else 1)
            kind = self._job.sensor[columns[0]].kind
            load = Load.of(self._job, pass_index)
            summary = summarise(
                Window(ring.last(size)[columns], kind, tooth_hz, flutes, condition.tones_hz, load), band
            )
            seconds, ringing = size / self._rate_hz, self._job.cut.spindle_rpm != 0 and not condition.in_cut
            if len(summary.y):
                yield Heard(
                    summary, band, 0.0 if ringing else seconds, 1 if ringing else seconds / every / self._interval_s
                )

    def _window_size(self, band: Band, condition: Condition, now: int) -> int:
        """Zero if there is nothing to estimate from."""
        tooth_hz = condition.tooth_hz if condition.in_cut else None
        size = round(band.window_s(tooth_hz, echoing=self._echoing) * self._rate_hz)
        if self._job.cut.spindle_rpm == 0:
            return size if now >= size else 0
        if condition.in_cut:
            return size if tooth_hz and self.steady_samples(condition, now, ()) >= size else 0
        left = condition.exit_sample
        if left is None or self._rung.get(band) == left or not SHORTEST_RING_DOWN * size <= now - left <= 2 * size:
            return 0
        self._rung[band] = left
        return int(np.minimum(now - left, self.history_samples))
