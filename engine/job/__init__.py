"""The validated job file."""

from engine.job.file import job_from_dict, job_to_dict, load_job, override, save_job
from engine.job.materials import MATERIALS, Material
from engine.job.schema import Cut, Job, Limit, Machine, Mode, Sensor, SensorKind, Tool, Wall

__all__ = [
    "MATERIALS",
    "Cut",
    "Job",
    "Limit",
    "Machine",
    "Material",
    "Mode",
    "Sensor",
    "SensorKind",
    "Tool",
    "Wall",
    "job_from_dict",
    "job_to_dict",
    "load_job",
    "override",
    "save_job",
]
