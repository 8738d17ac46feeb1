"""Reading and writing job files."""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w
from pydantic import ValidationError

from engine.errors import WallwatchError
from engine.job.schema import JOB_FORMAT, Job


def job_from_dict(table: dict[str, Any], *, source: str = "The job") -> Job:
    try:
        return Job.model_validate(table)
    except ValidationError as error:
        raise WallwatchError(f"{source}: {error}") from error


def job_to_dict(job: Job) -> dict[str, Any]:
    return {"format": JOB_FORMAT} | job.model_dump(mode="json", exclude_none=True)


def load_job(path: str | Path) -> Job:
    return job_from_dict(tomllib.loads(Path(path).read_text(encoding="utf-8-sig")), source=str(path))


def save_job(job: Job, path: str | Path) -> None:
    Path(path).write_text(tomli_w.dumps(job_to_dict(job)), encoding="utf-8")


def override(
    job: Job,
    *,
    rpm: float | None = None,
    flutes: int | None = None,
    sensor: str | None = None,
    channel: int | str | None = None,
) -> Job:
    table = job_to_dict(job)
    for part, key, value in (
        (table["cut"], "spindle_rpm", rpm),
        (table["tool"], "flutes", flutes),
        (table["sensor"][0], "kind", sensor),
        (table["sensor"][0], "channel", channel),
    ):
        if value is not None:
            part[key] = value
    return job_from_dict(table, source="The options")
