"""Opens a run folder, also one that is still being written or whose program was killed."""

from __future__ import annotations

import io
import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.condition import State
from engine.errors import WallwatchError
from engine.estimation.advice import Advice
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.events import Event, EventKind, Gap
from engine.formats.rawstore import is_raw
from engine.job import Job, job_from_dict
from engine.runs import layout
from engine.runs.episodes import AlarmEpisode, Pass, alarm_episodes, passes
from engine.runs.journal import whole_lines
from engine.runs.lookup import Row, rows_at

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ModelUse:
    sample: int  # In use from here on.
    name: str
    hash: str
    device: str
    path: Path | None  # The run's own copy; None for the shipped model.


@dataclass(frozen=True)
class TimedAdvice:
    time_s: float  # In force from here on.
    advice: Advice


@dataclass(frozen=True)
class Run:
    """The tables are read on first use."""

    folder: Path
    job: Job
    source: dict[str, Any]  # The fields of `SourceInfo`.
    rate_hz: float
    seed: int
    program_version: str
    started: datetime
    finished: bool  # False while it is being written, and after a kill.
    models: tuple[ModelUse, ...]
    events: tuple[Event, ...]
    gaps: tuple[Gap, ...]
    notices: tuple[str, ...]

    @property
    def simulated(self) -> bool:
        return self.source["kind"] == "simulated"

    @property
    def recording_path(self) -> Path | None:
        """What `open_recording` takes to give this run's samples. None when they are gone."""
        if is_raw(self.folder):
            return self.folder
        path = self.source.get("path")
        return Path(path) if path and Path(path).exists() else None

    @cached_property
    def states(self) -> pd.DataFrame:
        """states.csv, with NaN for unknown numbers."""
        return self._table(layout.STATES, layout.STATE_COLUMNS, text=("state", "cause"))

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """estimates.csv, with NaN for unknown numbers."""
        return self._table(layout.ESTIMATES, layout.ESTIMATE_COLUMNS, text=("status",))

    @cached_property
    def advice(self) -> tuple[dict[str, Any], ...]:
        """Each change of advice: `time_s` and the fields of `Advice`."""
        with _reading(self.folder / layout.ADVICE) as path:
            return tuple(json.loads(line) for line in whole_lines(path).splitlines())

    @cached_property
    def alarms(self) -> tuple[AlarmEpisode, ...]:
        return alarm_episodes(self.states)

    @cached_property
    def passes(self) -> tuple[Pass, ...]:
        return passes(self.states)

    @property
    def duration_s(self) -> float:
        return float(self.states["time_s"].iloc[-1]) if len(self.states) else 0.0

    def update_at(self, time_s: float) -> Update | None:
        """The update in force at an instant, with its posterior draws but without belief or samples.

        It is None before the first update and after the last one's interval. No table is read as a whole.
        """
        index = int(time_s / UPDATE_INTERVAL_S + 1e-6)
        time_s = round(index * UPDATE_INTERVAL_S, 6)
        draws = self._draws(time_s)
        with _reading(self.folder / layout.ESTIMATES) as path:
            modes = tuple(_mode(row, draws.get(int(row["mode"]))) for row in rows_at(path, time_s))
        with _reading(self.folder / layout.STATES) as path:
            if not (rows := rows_at(path, time_s)):
                return None
            state = rows[0]
            return Update(
                index=index,
                time_s=time_s,
                sample=int(time_s * self.rate_hz + 1e-6),
                state=State(state["state"]),
                cause=state["cause"],
                spindle_rpm=_known(state["spindle_rpm"]),
                chatter_hz=_known(state["chatter_hz"]),
                chatter_share=float(state["chatter_share"] or "nan"),
                in_cut=state["in_cut"] == "1",
                part=int(state["part"]),
                pass_number=int(state["pass"]),
                tool_position=(float(state["tool_u"]), float(state["tool_v"])) if state["tool_u"] else None,
                modes=modes,
                suspended=state["suspended"] == "1",
                unfamiliar=state["unfamiliar"] == "1",
            )

    def _draws(self, time_s: float) -> dict[int, FloatArray]:
        with _reading(self.folder / layout.DRAWS) as path:
            count = path.stat().st_size // layout.DRAW_RECORD.itemsize
            if not count:
                return {}
            records = np.memmap(path, layout.DRAW_RECORD, mode="r", shape=count)
        times = records["time_s"]
        return {
            int(record["mode"]): record["median"] * np.exp(record["log_ratio"].astype(float))
            for record in records[bisect_left(times, time_s) : bisect_right(times, time_s)]
        }

    def _table(self, name: str, columns: tuple[str, ...], *, text: tuple[str, ...]) -> pd.DataFrame:
        import pandas as pd

        whole = ("mode", "part", "pass", "in_cut", "suspended", "unfamiliar")
        types = {column: str if column in text else int if column in whole else float for column in columns}
        empty = {column: [""] for column in columns if column not in text}
        with _reading(self.folder / name) as path:
            lines = io.BytesIO(whole_lines(path))
            return pd.read_csv(lines, usecols=columns, dtype=types, keep_default_na=False, na_values=empty)


def is_run(path: Path) -> bool:
    return (path / layout.HEADER).is_file()


def open_run(folder: Path) -> Run:
    if not is_run(folder):
        raise WallwatchError(f"{folder} is not a run: it has no {layout.HEADER}. Give a folder that Wallwatch wrote.")
    with _reading(folder / layout.HEADER) as path:
        header = json.loads(path.read_bytes())
        if header["format"] > layout.RUN_FORMAT:
            raise WallwatchError(
                f"{folder} has run format {header['format']}, and this Wallwatch reads up to {layout.RUN_FORMAT}. "
                "Update Wallwatch."
            )
        return Run(
            folder=folder,
            job=job_from_dict(header["job"], source=str(path)),
            source=header["source"],
            rate_hz=float(header["source"]["rate_hz"]),
            seed=int(header["seed"]),
            program_version=header["program_version"],
            started=datetime.fromisoformat(header["started"]),
            finished=header["finished"],
            models=tuple(_model_use(folder, model) for model in header["models"]),
            events=_events(folder),
            gaps=tuple(Gap(int(gap["start"]), int(gap["stop"]), gap["cause"]) for gap in header["gaps"]),
            notices=tuple(header["notices"]),
        )


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    try:
        yield path
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise WallwatchError(
            f"{path} is damaged or missing ({type(error).__name__}: {error}). "
            "Restore it, or analyse the recording again."
        ) from error


def _events(folder: Path) -> tuple[Event, ...]:
    with _reading(folder / layout.EVENTS) as path:
        rows = map(json.loads, whole_lines(path).splitlines())
        events = [Event(EventKind(row["kind"]), int(row["sample"]), row["text"], int(row["number"])) for row in rows]
    return tuple(sorted(events, key=lambda event: event.sample))


def _model_use(folder: Path, model: dict[str, Any]) -> ModelUse:
    path = folder / layout.MODELS / Path(model["file"]).name if model["file"] else None
    return ModelUse(int(model["sample"]), model["name"], model["hash"], model["device"], path)


def _known(cell: str) -> float | None:
    return float(cell) if cell else None


def _mode(row: Row, draws: FloatArray | None) -> ModeEstimate:
    def interval(name: str) -> Interval:
        return Interval(*(float(row[name + end] or "nan") for end in ("", "_low", "_high")))

    return ModeEstimate(
        number=int(row["mode"]),
        status=Status(row["status"]),
        frequency_hz=interval("frequency_hz"),
        damping_ratio=interval("damping_ratio"),
        shape_at_tool=_known(row["shape_at_tool"]),
        stiffness_n_per_m=interval("stiffness_n_per_m") if row["stiffness_n_per_m"] else None,
        draws=draws,
    )
