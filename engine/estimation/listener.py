"""Picks the windows that are fit to estimate from, and summarises them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.dsp.bands import FILTER_SPAN, LONGEST_WINDOW_S, Band, plan_bands, without_spikes
from engine.dsp.condition import Condition
from engine.dsp.flights import just_struck
from engine.dsp.ring import Ring
from engine.dsp.steady import PAST_S
from engine.estimation.forced import forced_in_machine, forced_on_rig
from engine.estimation.load import Load
from engine.estimation.summary import Summary, Window, listening_columns, summarise
from engine.job import Job

# Slower bands have longer windows, which overlap enough when taken at every second update.
SLOW_BAND_EVERY = 2
# Without clean flights the errors are the same from one window to the next, so once a cut has settled half will do.
UNCLEAN_EVERY, SETTLED_S = 2, 1.5
# Most walls have no slow mode, so a slow band that shows none this sharply is looked at less often.
EMPTY_BAND_EVERY, PROMISING_SD = 8, 0.012
# The shortest ring-downs worth fitting, after an exit and after a blow, as shares of a window.
SHORTEST_RING_DOWN, SHORTEST_TAP = 0.5, 0.35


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
        self._rig = job.cut.spindle_rpm == 0
        history_s = PAST_S if self._rig else LONGEST_WINDOW_S
        self.history_samples = round(history_s * rate_hz) + FILTER_SPAN * self._bands[-1].decimation
        self._sound_since = [0] * len(job.sensor)  # The sample from which each sensor has been usable.
        self._steady_since = 0
        self._echoing = all(job.sensor[column].kind == "microphone" for column in job.vibration_columns)
        self._every = dict.fromkeys(self._bands, SLOW_BAND_EVERY)
        self._rung: dict[Band, int] = {}  # The exit whose ring-down each band has had.

    def note(self, condition: Condition, sample: int) -> None:
        """Call at every update, also when its estimates are left out."""
        for column, usable in enumerate(condition.usable):
            if not usable:
                self._sound_since[column] = sample
        if not condition.steady:
            self._steady_since = sample

    def struck(self, ring: Ring) -> bool:
        """Whether a test rig has had a blow since the last update. No later window reaches back past that."""
        fresh = round(self._interval_s * self._rate_hz)
        if not (self._rig and just_struck(ring.last(2 * fresh)[self._sound_columns(ring.count - 2 * fresh)], fresh)):
            return False
        self._steady_since = ring.count - fresh
        return True

    def steady_samples(self, condition: Condition, now: int, columns: Sequence[int]) -> int:
        """For how long these sensors have been hearing one steady cut."""
        since = condition.entry_sample or 0, self._steady_since, *(self._sound_since[column] for column in columns)
        return now - max(since) if condition.in_cut else 0

    def listen(self, ring: Ring, condition: Condition, *, index: int, pass_index: int) -> Iterator[Heard]:
        settled = self.steady_samples(condition, ring.count, ()) > SETTLED_S * self._rate_hz
        for rank, band in enumerate(self._bands):
            every = self._every[band] if condition.in_cut and (rank or settled) else 1
            size = self._window_size(band, condition, ring.count) if (index + rank) % every == 0 else 0
            columns = self._sound_columns(ring.count - size)
            if not (size and columns):
                continue
            tooth_hz, rpm = condition.tooth_hz if condition.in_cut else None, condition.spindle_rpm
            signals = ring.last(size)[columns]
            window = Window(
                signals=without_spikes(signals, band) if rank and self._rig else signals,
                kind=self._job.sensor[columns[0]].kind,
                tooth_hz=tooth_hz,
                flutes=self._job.tool.flutes or (max(round(60 * tooth_hz / rpm), 1) if tooth_hz and rpm else 1),
                tones_hz=condition.tones_hz,
                load=Load.of(self._job, pass_index),
                spindle=not self._rig,
            )
            summary, seconds = summarise(window, band), size / self._rate_hz
            summary = summary.only(~self._forced(summary, window, ring, columns[0]))
            if not rank:
                self._every[band] = 1 if summary.clean else UNCLEAN_EVERY
            if not len(summary.y):
                self.found(band, np.zeros(0))
                continue
            if self._rig or condition.in_cut:
                yield Heard(summary, band, seconds, max(seconds / every / self._interval_s, 1))
            else:
                yield Heard(summary, band, 0.0, 1)

    def found(self, band: Band, frequency_sd: FloatArray) -> None:
        """Take how sharp the posteriors of a band's candidates were."""
        if band != self._bands[0]:
            self._every[band] = SLOW_BAND_EVERY if np.any(frequency_sd < PROMISING_SD) else EMPTY_BAND_EVERY

    def _sound_columns(self, first: int) -> list[int]:
        """The sensors to listen to from this sample on."""
        return listening_columns(self._job, [since <= first for since in self._sound_since])

    def _forced(self, summary: Summary, window: Window, ring: Ring, column: int) -> BoolArray:
        if not self._rig:
            return forced_in_machine(summary, window)
        past = ring.last(min(ring.count - self._sound_since[column], round(PAST_S * self._rate_hz)))[column]
        return forced_on_rig(summary, past, rate_hz=self._rate_hz)

    def _window_size(self, band: Band, condition: Condition, now: int) -> int:
        """Zero if there is nothing to estimate from."""
        tooth_hz = condition.tooth_hz if condition.in_cut else None
        size = round(band.window_s(tooth_hz, echoing=self._echoing) * self._rate_hz)
        if self._rig:
            return min(size, now - self._steady_since) if now - self._steady_since >= SHORTEST_TAP * size else 0
        if condition.in_cut:
            return size if tooth_hz and self.steady_samples(condition, now, ()) >= size else 0
        left = condition.exit_sample
        if left is None or self._rung.get(band) == left or not SHORTEST_RING_DOWN * size <= now - left <= 2 * size:
            return 0
        self._rung[band] = left
        return int(np.minimum(now - left, self.history_samples))
