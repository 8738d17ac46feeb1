"""A run folder as a recording: a live run's own samples, or the file that was analysed."""

import json
from pathlib import Path
from typing import NamedTuple

from engine.errors import WallwatchError
from engine.formats.rawstore import is_raw

HEADER = "run.json"


class Origin(NamedTuple):
    path: Path  # A file, or a run that holds samples.
    rate_hz: float | None = None
    channel: int | str | None = None


def find_samples(folder: Path) -> Origin:
    """Follows runs that were made from runs."""
    origin, seen = Origin(folder), set()
    while origin.path.is_dir() and not is_raw(origin.path):
        run = origin.path
        if not (run / HEADER).is_file():
            raise WallwatchError(
                f"{run} is a folder, but no run: it has no {HEADER}. Give a recording or a run folder."
            )
        header = json.loads((run / HEADER).read_bytes())
        source = header["source"].get("path")
        seen.add(run.resolve())
        if not source or not Path(source).exists() or Path(source).resolve() in seen:
            gone = f", and {source}, which it was made from, is no longer there" if source else ""
            raise WallwatchError(f"{run} holds no samples of its own{gone}. Open the recording itself.")
        origin = Origin(Path(source), header["source"]["rate_hz"], header["job"]["sensor"][0]["channel"])
    return origin
