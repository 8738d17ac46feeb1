"""Makes room for a run without losing anything."""

import re
import shutil
from datetime import datetime
from itertools import chain, count
from pathlib import Path

from platformdirs import user_documents_path

from engine.errors import WallwatchError
from engine.runs import layout

NAME_LENGTH = 80
OWN_FILES = (layout.ESTIMATES, layout.STATES, layout.EVENTS, layout.ADVICE, layout.DRAWS, layout.HEADER)


def check_folder(folder: Path, *, overwrite: bool = False, recording: Path | None = None) -> None:
    """Refuse a folder whose content writing a run would destroy."""
    if folder.exists() and not folder.is_dir():
        raise WallwatchError(f"{folder} is a file. Give a folder for the run.")
    if recording is not None:
        source, target = recording.resolve(), folder.resolve()
        if source in (target, *(target / name for name in OWN_FILES)) or source.is_relative_to(target / layout.SAMPLES):
            raise WallwatchError(f"Writing to {folder} would destroy the recording {recording}. Choose another folder.")
    if not overwrite and folder.is_dir() and any(folder.iterdir()):
        raise WallwatchError(f"{folder} is not empty. Choose another folder, or pass --overwrite to replace its run.")


def make_folder(folder: Path, *, overwrite: bool = False) -> None:
    """Create the folder. Overwriting removes the run in it, and leaves all other files."""
    check_folder(folder, overwrite=overwrite)
    if (folder / layout.HEADER).exists():
        (folder / layout.REPORT).unlink(missing_ok=True)
        for name in (layout.SAMPLES, layout.MODELS):
            if (folder / name).is_dir():
                shutil.rmtree(folder / name)
    for name in OWN_FILES:
        (folder / name).unlink(missing_ok=True)
    folder.mkdir(parents=True, exist_ok=True)


def default_runs_folder() -> Path:
    return user_documents_path() / "Wallwatch" / "runs"


def safe_name(label: str) -> str:
    """A label as a folder name that is the same on every system."""
    return re.sub(r"[^\w.-]+", "-", label).strip("-.")[:NAME_LENGTH]


def new_run_folder(label: str, parent: Path | None = None) -> Path:
    """A folder that does not exist yet, named after the time and the label."""
    name = safe_name(f"{datetime.now():%Y-%m-%d_%H-%M-%S} {label}")
    candidates = chain([name], (f"{name}-{number}" for number in count(2)))
    parent = parent or default_runs_folder()
    return next(parent / name for name in candidates if not (parent / name).exists())
