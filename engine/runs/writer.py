"""Writes a run's results as they come."""

import copy
import csv
import io
import json
import math
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from engine import __version__
from engine.errors import WallwatchError
from engine.estimation.update import Update
from engine.events import Event, EventKind, Gap
from engine.job import Job, job_to_dict
from engine.runs import layout
from engine.runs.journal import Journal, replace_json, whole_lines
from engine.runs.run import ModelUse, TimedAdvice, open_run

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class RunWriter:
    """Every method may raise `OSError` or `WallwatchError`. What was written stays whole, and writing can go on."""

    def __init__(self, folder: Path, job: Job, *, source: dict[str, Any], seed: int) -> None:
        self.folder = folder
        self._rate_hz = source["rate_hz"]
        self._header: dict[str, Any] = {
            "format": layout.RUN_FORMAT,
            "program_version": __version__,
            "started": datetime.now().astimezone().isoformat(timespec="seconds"),
            "finished": False,
            "job": job_to_dict(job),
            "source": source,
            "seed": seed,
            "model_hash": None,
            "models": [],
            "gaps": [],
            "notices": [],
        }
        self._saved: dict[str, Any] = {}
        names = (layout.ESTIMATES, layout.STATES, layout.EVENTS, layout.ADVICE, layout.DRAWS)
        self._journals = {name: Journal(folder / name) for name in names}
        self._journals[layout.ESTIMATES].append(csv_bytes([layout.ESTIMATE_COLUMNS]))
        self._journals[layout.STATES].append(csv_bytes([layout.STATE_COLUMNS]))
        self._vibration = (job.vibration_columns or [0])[0]
        self.save_header(gaps=(), notices=())

    def add(self, item: Update | Event | TimedAdvice | ModelUse) -> None:
        if isinstance(item, Update):
            self._journals[layout.STATES].append(csv_bytes([_state_row(item, self._vibration)]))
            self._journals[layout.ESTIMATES].append(csv_bytes(_estimate_rows(item)))
            self._journals[layout.DRAWS].append(_draw_records(item))
        elif isinstance(item, Event):
            self._journals[layout.EVENTS].append(_event_line(item, self._rate_hz))
        elif isinstance(item, TimedAdvice):
            self._journals[layout.ADVICE].append(_json_line({"time_s": item.time_s, **asdict(item.advice)}))
        else:
            self._add_model(item)

    def _add_model(self, model: ModelUse) -> None:
        """Any model but the shipped one is copied into the run, so that the run can be repeated."""
        file = model.path and f"{layout.MODELS}/{model.hash[:16]}.safetensors"
        entry = {"sample": model.sample, "name": model.name, "hash": model.hash, "device": model.device, "file": file}
        self._header["models"].append(entry)
        self._header["model_hash"] = self._header["models"][0]["hash"]
        if model.path and file:
            (self.folder / layout.MODELS).mkdir(exist_ok=True)
            shutil.copyfile(model.path, self.folder / file)

    def save_header(self, *, gaps: Sequence[Gap], notices: Sequence[str], finished: bool = False) -> None:
        self._header["gaps"] = [
            {"start_s": gap.start / self._rate_hz, "end_s": gap.stop / self._rate_hz, **asdict(gap)} for gap in gaps
        ]
        self._header.update(notices=list(notices), finished=finished)
        header = copy.deepcopy(self._header)
        if header != self._saved:
            replace_json(self.folder / layout.HEADER, header)
            self._saved = header

    def sync(self) -> None:
        for journal in self._journals.values():
            journal.sync()

    def close(self) -> None:
        for journal in self._journals.values():
            journal.close()


def add_note(folder: Path, time_s: float, text: str) -> None:
    """Mark an instant of a finished run."""
    rate_hz = open_run(folder).rate_hz
    try:
        path = folder / layout.EVENTS
        os.truncate(path, len(whole_lines(path)))  # A power cut can leave half a line.
        with closing(Journal(path)) as events:
            events.append(_event_line(Event(EventKind.NOTE, round(time_s * rate_hz), text), rate_hz))
    except OSError as error:
        raise WallwatchError(
            f"The note cannot be saved in {folder}: {error.strerror}. Copy the run to a disk that can be written."
        ) from error


def _event_line(event: Event, rate_hz: float) -> bytes:
    return _json_line({"time_s": event.sample / rate_hz, **asdict(event)})


def _state_row(update: Update, vibration: int) -> tuple[object, ...]:
    level: tuple[float | None, ...] = (None, None, None)
    if update.samples is not None:
        signal = update.samples[vibration]
        signal = signal[np.isfinite(signal)]
        if signal.size:
            level = (float(signal.min()), float(signal.max()), float(signal.std()))
    return (
        _time(update),
        update.state,
        update.spindle_rpm,
        update.chatter_hz,
        update.part,
        update.pass_number,
        update.cause,
        int(update.in_cut),
        update.chatter_share,
        *(update.tool_position or (None, None)),
        int(update.suspended),
        int(update.unfamiliar),
        *level,
    )


def _estimate_rows(update: Update) -> list[tuple[object, ...]]:
    return [
        (
            _time(update),
            mode.number,
            mode.status,
            *mode.frequency_hz,
            *mode.damping_ratio,
            mode.shape_at_tool,
            *(mode.stiffness_n_per_m or (None, None, None)),
            update.part,
            update.pass_number,
        )
        for mode in update.modes
    ]


def _draw_records(update: Update) -> bytes:
    drawn = [(mode.number, mode.draws) for mode in update.modes if mode.draws is not None and len(mode.draws)]
    records = np.zeros(len(drawn), layout.DRAW_RECORD)
    for row, (number, draws) in enumerate(drawn):
        kept = np.resize(draws, (layout.STORED_DRAWS, 2))
        median = np.partition(kept, layout.STORED_DRAWS // 2, axis=0)[layout.STORED_DRAWS // 2]
        records[row] = (_time(update), number, median, np.log(kept / median))
    return records.tobytes()


def _time(update: Update) -> float:
    return round(update.time_s, 6)


def _cell(value: object) -> object:
    if isinstance(value, float | np.floating):
        return f"{value:.9g}" if math.isfinite(value) else ""
    if isinstance(value, str):
        # A cause can quote a sensor's name, which a spreadsheet must not run as a formula.
        return " ".join((f"'{value}" if value.startswith(FORMULA_STARTS) else value).splitlines())
    return value


def csv_bytes(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode(errors="replace")


def _json_line(content: dict[str, Any]) -> bytes:
    return f"{json.dumps(content)}\n".encode()
