"""A run's results over time, in the form that the plots draw and in bounded memory. No Qt here."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.arrays import BoolArray, FloatArray
from engine.dsp.condition import State
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.events import Event, EventKind
from engine.runs.episodes import ALARM_STATES, SAME_ALARM_S
from engine.runs.run import Run

# From the least to the most pressing, so that a maximum over many updates keeps the one that matters.
STATES = (State.LISTENING, State.AIR, State.STABLE, *ALARM_STATES)
MAX_MODES = 8
MAX_MARKS = 1000
MAX_PARTS = 200
EXIT_UPDATES = 5  # The tool is leaving the wall during the last of a pass.
SAME_MODE = 0.1  # Two parts made to one drawing differ by less than this in the logarithm of a frequency.
INTERVAL_COLUMNS = tuple(f"{name}{end}" for name in ("frequency_hz", "damping_ratio") for end in ("", "_low", "_high"))

_EVENT_TEXTS = {
    EventKind.NOTE: "{text}",
    EventKind.NEXT_PART: "Next part started",
    EventKind.SET_PASS: "Pass set to {number}",
    EventKind.SUSPEND: "Estimates suspended",
    EventKind.RESUME: "Estimates resumed",
    EventKind.MODEL: "Model changed to {text}",
    EventKind.COMPUTE: "Computing on {text}",
    EventKind.ACKNOWLEDGE: "Alarm acknowledged",
}


class Columns:
    """Equally long arrays that grow at the end. When they are full, the oldest quarter goes."""

    def __init__(self, capacity: int, **types: Any) -> None:
        self._arrays = {name: np.zeros(max(capacity, 4), kind) for name, kind in types.items()}
        self._count = 0
        self.dropped = 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._count]

    def append(self, **row: Any) -> None:
        if self._count == len(self._arrays["time_s"]):
            gone = self._count // 4
            for array in self._arrays.values():
                array[:-gone] = array[gone:]
            self._count -= gone
            self.dropped += gone
        for name, value in row.items():
            self._arrays[name][self._count] = value
        self._count += 1

    def allocate(self, count: int) -> None:
        """Make `count` rows of zeros, to be filled in place."""
        self._count = count

    def between(self, start_s: float, stop_s: float, most: int) -> slice:
        """At most about `most` rows that span the times. The same rows stay chosen as the view scrolls."""
        first, last = np.searchsorted(self["time_s"], (start_s, stop_s))
        step = max(1, -(-int(last - first) // most))
        first = max(first - 1, 0)
        first -= (first + self.dropped) % step
        return slice(int(first if first >= 0 else first + step), int(min(last + step, self._count)), step)


@dataclass(frozen=True)
class Mark:
    """Something at one time that the user may want to go back to."""

    time_s: float
    text: str
    state: State | None = None  # Set for an alarm.
    note: bool = False


@dataclass(frozen=True)
class Track:
    """One mode over time. Intervals are rows of (median, low, high), and NaN where the mode is absent or lost."""

    time_s: FloatArray
    frequency_hz: FloatArray
    damping_ratio: FloatArray
    tracked: BoolArray


class Timeline:
    def __init__(self, capacity_s: float) -> None:
        self.rows = Columns(
            round(capacity_s / UPDATE_INTERVAL_S) + 2,
            time_s=np.float64,
            state=np.uint8,
            cutting=np.int32,  # The pass being cut, or 0.
            number=(np.int32, MAX_MODES),  # Of the mode in each slot, or 0.
            tracked=(np.bool_, MAX_MODES),
            intervals=(np.float32, (MAX_MODES, len(INTERVAL_COLUMNS))),
        )
        self.marks: deque[Mark] = deque(maxlen=MAX_MARKS)
        self.parts: dict[int, dict[int, tuple[ModeEstimate, ...]]] = {}  # The modes after each pass of each part.
        self.first_tracked_hz: dict[int, float] = {}
        self._alarm_seen_s: dict[State, float] = {}

    @classmethod
    def of(cls, run: Run) -> Timeline:
        states, estimates = run.states, run.estimates
        timeline = cls(len(states) * UPDATE_INTERVAL_S)
        rows = timeline.rows
        rows.allocate(len(states))
        rows["time_s"][:] = states["time_s"]
        rows["state"][:] = states["state"].map({state.value: code for code, state in enumerate(STATES)}).fillna(0)
        rows["cutting"][:] = states["pass"] * states["in_cut"]
        shown = estimates[(estimates["status"] != Status.LOST) & (estimates["time_s"] <= run.duration_s)]
        shown = shown.groupby("time_s").head(MAX_MODES)
        at = np.searchsorted(rows["time_s"], shown["time_s"]), shown.groupby("time_s").cumcount().to_numpy()
        rows["number"][at] = shown["mode"]
        rows["tracked"][at] = shown["status"] == Status.TRACKED
        rows["intervals"][at] = shown[list(INTERVAL_COLUMNS)]
        tracked = shown[shown["status"] == Status.TRACKED]
        timeline.first_tracked_hz = tracked.groupby("mode")["frequency_hz"].first().to_dict()
        between_passes = states[(states["in_cut"] == 0) & (states["pass"] > 0)]
        ends = between_passes.drop_duplicates(["part", "pass"], keep="last")
        for row, part, number in ends[["part", "pass"]].itertuples():
            timeline._note_pass_end(part, number, row)
        timeline.marks.extend(Mark(alarm.start_s, alarm.cause, alarm.state) for alarm in run.alarms)
        for event in run.events:
            timeline.add_event(event, rate_hz=run.rate_hz)
        return timeline

    @property
    def end_s(self) -> float:
        return float(self.rows["time_s"][-1]) if len(self.rows) else 0.0

    @property
    def numbers(self) -> list[int]:
        """The modes that have been tracked, and those of the newest update, from the lowest in frequency."""
        newest = zip(self.rows["number"][-1:].ravel().tolist(), self.rows["intervals"][-1:, :, 0].ravel(), strict=True)
        frequency_hz = {number: hz for number, hz in newest if number} | self.first_tracked_hz
        return sorted(frequency_hz, key=frequency_hz.__getitem__)

    @property
    def first_cut_s(self) -> float:
        return float(self.rows["time_s"][(self.rows["cutting"] > 0).argmax()]) if len(self.rows) else 0.0

    def last_tracked_s(self, before_s: float) -> float:
        """The last instant up to a time that is worth a look: in a steady cut, with the most modes measured."""
        count = np.searchsorted(self.rows["time_s"], before_s, side="right")
        stable = self.rows["state"][:count] == STATES.index(State.STABLE)
        steady = stable & np.roll(stable, -EXIT_UPDATES)
        measured = (self.rows["tracked"][:count].sum(axis=1) * (1 + steady))[::-1]
        return float(self.rows["time_s"][count - 1 - measured.argmax()]) if count else 0.0

    def add(self, update: Update) -> None:
        number, tracked = np.zeros(MAX_MODES), np.zeros(MAX_MODES)
        intervals = np.zeros((MAX_MODES, len(INTERVAL_COLUMNS)))
        for slot, mode in enumerate([mode for mode in update.modes if mode.status != Status.LOST][:MAX_MODES]):
            number[slot], tracked[slot] = mode.number, mode.status == Status.TRACKED
            intervals[slot] = (*mode.frequency_hz, *mode.damping_ratio)
            if tracked[slot]:
                self.first_tracked_hz.setdefault(mode.number, mode.frequency_hz.value)
        self.rows.append(
            time_s=update.time_s,
            state=STATES.index(update.state),
            cutting=update.pass_number * update.in_cut,
            number=number,
            tracked=tracked,
            intervals=intervals,
        )
        if update.pass_number and not update.in_cut:
            self._note_pass_end(update.part, update.pass_number, -1)
        if update.state in ALARM_STATES:
            if update.time_s - self._alarm_seen_s.get(update.state, -np.inf) > SAME_ALARM_S:
                self.marks.append(Mark(update.time_s - UPDATE_INTERVAL_S, update.cause, update.state))
            self._alarm_seen_s[update.state] = update.time_s

    def add_event(self, event: Event, *, rate_hz: float) -> None:
        if text := _EVENT_TEXTS.get(event.kind):
            text = text.format(text=event.text, number=event.number)
            self.marks.append(Mark(event.sample / rate_hz, text, note=event.kind == EventKind.NOTE))

    def tracks(self, start_s: float, stop_s: float, most: int) -> dict[int, Track]:
        chosen = self.rows.between(start_s, stop_s, most)
        time_s, numbers, tracked, intervals = (
            self.rows[name][chosen] for name in ("time_s", "number", "tracked", "intervals")
        )
        tracks = {}
        for number in np.unique(numbers[numbers > 0]):
            found = numbers == number
            values = intervals[np.arange(len(found)), found.argmax(axis=1)].astype(float)
            values[~found.any(axis=1)] = np.nan
            tracks[int(number)] = Track(time_s, values[:, :3], values[:, 3:], (tracked & found).any(axis=1))
        return tracks

    def renumbered(self, other: Timeline, start_s: float, stop_s: float, most: int) -> dict[int, Track]:
        """Another run's tracks, each under the number of this run's mode that began nearest to it in frequency."""
        tracks = other.tracks(start_s, stop_s, most)
        distances = sorted(
            (abs(math.log(own_hz / other_hz)), own, theirs)
            for own, own_hz in self.first_tracked_hz.items()
            for theirs, other_hz in other.first_tracked_hz.items()
        )
        pairs: dict[int, int] = {}
        for distance, own, theirs in distances:
            if distance < SAME_MODE and own not in pairs and theirs not in pairs.values():
                pairs[own] = theirs
        return {own: tracks[theirs] for own, theirs in pairs.items() if theirs in tracks}

    def _note_pass_end(self, part: int, pass_number: int, row: int) -> None:
        slots = zip(*(self.rows[name][row].tolist() for name in ("number", "tracked", "intervals")), strict=True)
        self.parts.setdefault(part, {})[pass_number] = tuple(
            ModeEstimate(number, Status.TRACKED if tracked else Status.PREDICTED, Interval(*v[:3]), Interval(*v[3:]))
            for number, tracked, v in slots
            if number
        )
        if len(self.parts) > MAX_PARTS:
            del self.parts[min(self.parts)]
