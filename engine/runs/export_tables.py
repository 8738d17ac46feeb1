"""A run's tables, for the report and as CSV files for spreadsheets."""

from collections.abc import Callable
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pandas as pd

from engine.atomic import write_atomically
from engine.estimation.advice import Advice
from engine.runs.episodes import AlarmEpisode, Pass
from engine.runs.run import Run
from engine.runs.writer import csv_bytes


def passes(run: Run) -> pd.DataFrame:
    """One row for each pass and mode, with the estimates at the end of the pass."""
    table = _frame(run.passes, Pass).rename(columns={"number": "pass"}).astype({"end_s": float})
    estimates = run.estimates.drop(columns=["part", "pass"]).rename(columns={"time_s": "end_s"})
    return table.merge(estimates, on="end_s", how="left")


def advice(run: Run) -> pd.DataFrame:
    return pd.DataFrame(list(run.advice), columns=["time_s", *(field.name for field in fields(Advice))])


def events(run: Run) -> pd.DataFrame:
    rows = [(event.sample / run.rate_hz, event.kind, event.text, event.number) for event in run.events]
    return pd.DataFrame(rows, columns=["time_s", "kind", "text", "number"])


def gaps(run: Run) -> pd.DataFrame:
    rows = [(gap.start / run.rate_hz, gap.stop / run.rate_hz, gap.cause) for gap in run.gaps]
    return pd.DataFrame(rows, columns=["start_s", "end_s", "cause"])


TABLES: dict[str, Callable[[Run], pd.DataFrame]] = {
    "passes": passes,
    "estimates": lambda run: run.estimates,
    "states": lambda run: run.states,
    "alarms": lambda run: _frame(run.alarms, AlarmEpisode),
    "advice": advice,
    "events": events,
    "gaps": gaps,
}


def export_table(run: Run, name: str, path: Path) -> None:
    """With a byte-order mark, without which Excel misreads any letter outside ASCII."""
    table = TABLES[name](run)
    write_atomically(
        path, b"\xef\xbb\xbf" + csv_bytes([list(table.columns)]) + csv_bytes(table.itertuples(index=False))
    )


def _frame(items: tuple[Any, ...], kind: Any) -> pd.DataFrame:
    return pd.DataFrame([asdict(item) for item in items], columns=[field.name for field in fields(kind)])
