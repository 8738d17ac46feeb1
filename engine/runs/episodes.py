"""A run's passes and alarms, read off its table of states."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S

if TYPE_CHECKING:
    import pandas as pd

ALARM_STATES = (State.WARNING, State.FAULT, State.CHATTER)  # From the mildest to the worst.
# A state that comes back within this time is still the same alarm.
SAME_ALARM_S = 1.0


@dataclass(frozen=True)
class Pass:
    part: int
    number: int
    start_s: float
    end_s: float
    spindle_rpm: float | None  # The median.
    chatter_s: float


@dataclass(frozen=True)
class AlarmEpisode:
    state: State
    start_s: float
    end_s: float
    cause: str  # At its start.
    chatter_hz: float | None  # The median.


def passes(states: pd.DataFrame) -> tuple[Pass, ...]:
    cutting = states[(states["in_cut"] == 1) & (states["pass"] > 0) & (states["suspended"] == 0)]
    changes = cutting[["part", "pass"]].diff().ne(0).any(axis=1)
    return tuple(
        Pass(
            int(rows["part"].iloc[0]),
            int(rows["pass"].iloc[0]),
            *_span(rows),
            spindle_rpm=_median(rows["spindle_rpm"]),
            chatter_s=float((rows["state"] == State.CHATTER).sum() * UPDATE_INTERVAL_S),
        )
        for _, rows in cutting.groupby(changes.cumsum())
    )


def alarm_episodes(states: pd.DataFrame) -> tuple[AlarmEpisode, ...]:
    episodes = []
    for state in ALARM_STATES:
        raised = states[states["state"] == state]
        for _, rows in raised.groupby((raised["time_s"].diff() > SAME_ALARM_S).cumsum()):
            episodes.append(AlarmEpisode(state, *_span(rows), rows["cause"].iloc[0], _median(rows["chatter_hz"])))
    return tuple(sorted(episodes, key=lambda episode: episode.start_s))


def _span(rows: pd.DataFrame) -> tuple[float, float]:
    """An update speaks for the interval that ends with it."""
    return round(float(rows["time_s"].iloc[0]) - UPDATE_INTERVAL_S, 6), float(rows["time_s"].iloc[-1])


def _median(values: pd.Series) -> float | None:
    known = values.to_numpy()
    known = known[~np.isnan(known)]
    return float(np.median(known)) if len(known) else None
