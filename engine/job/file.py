"""Reading and writing job files."""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.atomic import write_atomically
from engine.errors import WallwatchError
from engine.job.checks import find_problems
from engine.job.schema import JOB_FORMAT, Job
from engine.job.syntax import explain_syntax
from engine.job.typed import validate

MAX_CHARACTERS = 100_000
MAX_LINE_CHARACTERS = 4_000
_PROBLEMS_SHOWN = 8


def load_job(path: str | Path) -> Job:
    text = _read(path)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise WallwatchError(f"{path}, {explain_syntax(text, error)}") from error
    except RecursionError as error:
        raise WallwatchError(f"{path} has lists nested too deeply. Check that it is the right file.") from error
    return job_from_dict(table, source=str(path))


def _read(path: str | Path) -> str:
    try:
        with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise WallwatchError(f"{path} cannot be opened: {error.strerror}. Check the path of the job file.") from error
    if not text.strip():
        raise WallwatchError(f"{path} is empty. Fill it in, or go without a job file.")
    if len(text) > MAX_CHARACTERS or max(map(len, text.split("\n"))) > MAX_LINE_CHARACTERS:
        raise WallwatchError(f"{path} is too long for a job file. Check that it is the right file.")
    return text


def save_job(job: Job, path: str | Path) -> None:
    """A job that is there already keeps its comments, and the lines whose values stay."""
    import tomlkit

    table = job_to_dict(job)
    text = tomlkit.dumps(table)
    with suppress(ValueError, RecursionError, tomlkit.exceptions.TOMLKitError, WallwatchError):
        old = _read(path)
        comments = "".join(f"{line}\n" for line in old.split("\n") if line.startswith("#"))
        document = tomlkit.parse(old)
        text = comments + text  # For layouts that tomlkit cannot extend, such as dotted keys.
        _update(document, table)
        if tomllib.loads(edited := tomlkit.dumps(document)) == table:
            text = edited
    write_atomically(Path(path), text.encode(errors="replace"))


def _update(old: Any, new: dict[str, Any]) -> None:
    for key in old.keys() - new.keys():
        del old[key]
    for key, value in new.items():
        before = old.get(key)
        if isinstance(before, dict) and isinstance(value, dict):
            _update(before, value)
        elif isinstance(before, list) and before and isinstance(before[0], dict):
            for _ in before[len(value) :]:
                before.pop()
            for old_row, row in zip(before, value, strict=False):
                _update(old_row, row)
            before.extend(value[len(before) :])
        elif before != value:
            old[key] = value


def job_from_dict(table: dict[str, Any], *, source: str = "The job") -> Job:
    """Checks everything that a job file is checked for. `source` names it in the message."""
    version = table.get("format")
    if isinstance(version, int | float) and version > JOB_FORMAT:
        raise WallwatchError(
            f"{source} has job format {version}, which is newer than this Wallwatch's {JOB_FORMAT}. Update Wallwatch."
        )
    job, problems = validate(table)
    if job and not (problems := find_problems(job)):
        return job
    separator = " " if len(problems) == 1 else "\n  "
    raise WallwatchError(separator.join([f"{source}:", *problems[:_PROBLEMS_SHOWN]]))


def job_to_dict(job: Job) -> dict[str, Any]:
    """Plain values for TOML or JSON. Defaults are written out, so that a later release reads the same job."""

    def given(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: given(item) for key, item in value.items() if item not in (None, "", [])}
        return [given(item) for item in value] if isinstance(value, list) else value

    return dict(given(job.model_dump(mode="json")))


def override(
    job: Job,
    *,
    rpm: float | None = None,
    flutes: int | None = None,
    sensor: str | None = None,
    channel: int | str | None = None,
) -> Job:
    """The job with command-line options in place. The kind and the channel are its first vibration sensor's."""
    table = job_to_dict(job)
    first = table["sensor"][next(iter(job.vibration_columns), 0)]
    if flutes is not None and flutes != job.tool.flutes:
        table["tool"].pop("pitch_deg", None)  # It was another cutter's.
    options = [
        (option, part, key, value)
        for option, part, key, value in (
            ("--rpm", table["cut"], "spindle_rpm", rpm),
            ("--flutes", table["tool"], "flutes", flutes),
            ("--sensor", first, "kind", sensor),
            ("--channel", first, "channel", channel),
        )
        if value is not None
    ]
    for _, part, key, value in options:
        part[key] = value
    return (
        job_from_dict(table, source=" ".join(f"{option} {value}" for option, _, _, value in options))
        if options
        else job
    )
