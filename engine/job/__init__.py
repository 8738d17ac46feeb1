"""The validated job file."""

from engine.job.materials import MATERIALS, Material
from engine.job.schema import Cut, Job, Limit, Machine, Mode, Sensor, SensorKind, Tool, Wall

__all__ = ["MATERIALS", "Cut", "Job", "Limit", "Machine", "Material", "Mode", "Sensor", "SensorKind", "Tool", "Wall"]
