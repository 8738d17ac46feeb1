"""What a job holds, in shop units. Every part of it is optional."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from engine.job.materials import MATERIALS, Material

JOB_FORMAT = 1

Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Edge = Literal["clamped", "supported", "free"]
SensorKind = Literal["accelerometer", "displacement", "velocity", "microphone", "force", "tachometer"]
VIBRATION_KINDS = ("accelerometer", "displacement", "velocity", "microphone")
SI_UNITS = {"accelerometer": "m/s²", "displacement": "m", "velocity": "m/s", "microphone": "Pa", "force": "N"}


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Wall(Table):
    """u runs along the length from the left edge (0) to the right (1), and v from the root (0) to the top (1)."""

    material: str | None = None
    youngs_modulus_gpa: Positive | None = None
    density_kg_m3: Positive | None = None
    poisson_ratio: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    length_mm: Positive
    height_mm: Positive
    thickness_mm: Positive
    top_thickness_mm: Positive | None = None
    root_edge: Edge = "clamped"
    top_edge: Edge = "free"
    left_edge: Edge = "free"
    right_edge: Edge = "free"

    @property
    def constants(self) -> Material:
        """The named alloy's constants, with typed ones in their place. An unnamed alloy cuts like aluminium."""
        base = MATERIALS[self.material or "Al 7075"]
        return replace(
            base,
            youngs_modulus_pa=self.youngs_modulus_gpa * 1e9 if self.youngs_modulus_gpa else base.youngs_modulus_pa,
            density_kg_m3=self.density_kg_m3 or base.density_kg_m3,
            poisson_ratio=self.poisson_ratio or base.poisson_ratio,
        )


class Mode(Table):
    """A mode from a tap test, or typed."""

    frequency_hz: Positive
    damping_ratio: Annotated[float, Field(gt=0, lt=1)] | None = None
    stiffness_n_per_um: Positive | None = None


class Tool(Table):
    diameter_mm: Positive | None = None
    flutes: Annotated[int, Field(ge=1, le=64)] | None = None
    helix_deg: Annotated[float, Field(ge=0, lt=80)] = 30
    pitch_deg: tuple[Positive, ...] | None = None
    mode: tuple[Mode, ...] = ()


class Cut(Table):
    spindle_rpm: Annotated[float, Field(ge=0)] | None = None
    feed_per_tooth_mm: Positive | None = None
    axial_depth_mm: Positive | None = None
    radial_depth_mm: Positive | None = None
    direction: Literal["down", "up"] = "down"
    passes: Annotated[int, Field(ge=1)] | None = None
    faces: Literal["one", "alternate"] = "one"
    path: Literal["one-way", "zigzag"] = "one-way"
    start: Literal["left", "right"] = "right"
    tangential_coefficient_mpa: Positive | None = None
    normal_coefficient_mpa: Positive | None = None
    process_damping_n_per_mm: Annotated[float, Field(ge=0)] | None = None


class Machine(Table):
    min_rpm: Positive | None = None
    max_rpm: Positive | None = None
    override_step_percent: Positive = 5
    tones_hz: tuple[Positive, ...] = ()


class Sensor(Table):
    channel: Annotated[int, Field(ge=1)] | str = 1
    kind: SensorKind = "accelerometer"
    name: str = ""
    full_scale: Positive | None = None
    position: tuple[Fraction, Fraction] | None = None
    mass_g: Annotated[float, Field(ge=0)] = 0
    bandwidth_hz: Positive | None = None
    range_v: Positive | None = None  # NI inputs: the voltage at a sample value of 1.
    iepe: bool | None = None  # NI inputs: power the sensor. By default, accelerometers and microphones.
    pulses_per_rev: Annotated[int, Field(ge=1)] = 1

    @property
    def si_unit(self) -> str:
        """The unit of `full_scale`."""
        return SI_UNITS.get(self.kind, "")

    @property
    def powered(self) -> bool:
        return self.kind in ("accelerometer", "microphone") if self.iepe is None else self.iepe


class Limit(Table):
    """Bounds on one mode, counted from 1. Passing one raises a warning."""

    mode: Annotated[int, Field(ge=1)] = 1
    min_frequency_hz: Positive | None = None
    max_frequency_hz: Positive | None = None
    min_damping_ratio: Positive | None = None
    max_damping_ratio: Positive | None = None


class Job(Table):
    format: Annotated[int, Field(ge=1, le=JOB_FORMAT)] = JOB_FORMAT
    name: str = ""
    wall: Wall | None = None
    tool: Tool = Tool()
    cut: Cut = Cut()
    machine: Machine = Machine()
    sensor: tuple[Sensor, ...] = (Sensor(),)
    mode: tuple[Mode, ...] = ()
    limit: tuple[Limit, ...] = ()

    @property
    def vibration_columns(self) -> list[int]:
        """Which of the sensors, counted from 0, feel the wall."""
        return [i for i, sensor in enumerate(self.sensor) if sensor.kind in VIBRATION_KINDS]
