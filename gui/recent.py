"""The runs that were last made or opened."""

from dataclasses import dataclass
from pathlib import Path

from engine.errors import WallwatchError
from engine.runs.run import open_run
from gui.settings import settings

MOST_RUNS = 12


@dataclass(frozen=True)
class RecentRun:
    folder: Path
    title: str
    kind: str
    started: str


def remember_run(folder: Path) -> None:
    folders = dict.fromkeys([folder.resolve(), *recent_folders()])
    settings().setValue("recent/runs", [str(each) for each in folders][:MOST_RUNS])


def recent_folders() -> list[Path]:
    names = settings().value("recent/runs", [], type=list)
    assert isinstance(names, list)
    return list(map(Path, names))


def describe_runs(folders: list[Path]) -> list[RecentRun]:
    """Those that can still be opened. It reads files."""
    runs = []
    for folder in folders:
        try:
            run = open_run(folder)
        except (WallwatchError, OSError):
            continue
        kind = "Simulated" if run.simulated else "Recording" if run.source["kind"] == "file" else "Live"
        title = ": ".join(dict.fromkeys(filter(None, (run.job.name, run.source["name"]))))
        runs.append(RecentRun(folder, title, kind, f"{run.started.astimezone():%Y-%m-%d %H:%M}"))
    return runs
