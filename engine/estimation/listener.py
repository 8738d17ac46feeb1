"""Picks the windows that are fit to estimate from, and summarises them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.dsp.bands import FILTER_SPAN, LONGEST_WINDOW_S, SHORTEST_WINDOW_S, Band, plan_bands
from engine.dsp.condition import Condition
from engine.dsp.ring import Ring
from engine.dsp.steady import SteadyTones
from engine.estimation.load import Load
from engine.estimation.summary import Summary, Window, listening_columns, summarise
from engine.job import Job

# Slower bands have longer windows, which overlap enough when taken at every second update.
SLOW_BAND_EVERY = 2
# The shortest ring-down worth fitting, as a share of a window.
SHORTEST_RING_DOWN = 0.5
# With no spindle: how often the tones are looked for, and the resolution cells around one that hold only its remains.
TONES_EVERY, TONE_CELLS = 3, 1.5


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
        self._rig = SteadyTones(rate_hz) if job.cut.spindle_rpm == 0 else None
        self.history_samples = max(self.history_samples, self._rig.history_samples if self._rig else 0)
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
        tones_hz = condition.tones_hz + self._rig_tones(ring, index)
        for rank, band in enumerate(self._bands):
            every = SLOW_BAND_EVERY if rank and not self._rig else 1
            size = self._window_size(band, condition, ring.count) if (index + rank) % every == 0 else 0
            columns = self._sound_columns(ring.count - size)
            if not (size and columns):
                continue
            tooth_hz, rpm = condition.tooth_hz if condition.in_cut else None, condition.spindle_rpm
            window = Window(
                signals=ring.last(size)[columns],
                kind=self._job.sensor[columns[0]].kind,
                tooth_hz=tooth_hz,
                flutes=self._job.tool.flutes or (max(round(60 * tooth_hz / rpm), 1) if tooth_hz and rpm else 1),
                tones_hz=tones_hz,
                load=Load.of(self._job, pass_index),
                spindle=not self._rig,
            )
            summary, seconds = summarise(window, band), size / self._rate_hz
            if self._rig:
                summary = summary.clear_of(tones_hz, TONE_CELLS / seconds)
            if not len(summary.y):
                continue
            if self._rig or condition.in_cut:
                yield Heard(summary, band, seconds, seconds / every / self._interval_s)
            else:
                yield Heard(summary, band, 0.0, 1)

    def _sound_columns(self, first: int) -> list[int]:
        """The sensors to listen to from this sample on."""
        return listening_columns(self._job, [since <= first for since in self._sound_since])

    def _rig_tones(self, ring: Ring, index: int) -> tuple[float, ...]:
        if not self._rig:
            return ()
        for column in self._sound_columns(ring.count - round(SHORTEST_WINDOW_S * self._rate_hz))[:1]:
            size = min(ring.count - self._sound_since[column], self._rig.history_samples)
            if size < self._rig.history_samples or index % TONES_EVERY == 0:
                self._rig.look(ring.last(size)[column])
        return self._rig.hz

    def _window_size(self, band: Band, condition: Condition, now: int) -> int:
        """Zero if there is nothing to estimate from."""
        tooth_hz = condition.tooth_hz if condition.in_cut else None
        size = round(band.window_s(tooth_hz, echoing=self._echoing) * self._rate_hz)
        if self._rig:
            return size if now >= size else 0
        if condition.in_cut:
            return size if tooth_hz and self.steady_samples(condition, now, ()) >= size else 0
        left = condition.exit_sample
        if left is None or self._rung.get(band) == left or not SHORTEST_RING_DOWN * size <= now - left <= 2 * size:
            return 0
        self._rung[band] = left
        return int(np.minimum(now - left, self.history_samples))
