"""The span of walls, tools, speeds and sensors from which random cuts are drawn. Importing this is cheap."""

import math
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from engine.job import MATERIALS, Job, Wall

FIRST_CANTILEVER_EIGENVALUE = 3.5


def _rising(span: tuple[float, float]) -> tuple[float, float]:
    if not 0 < span[0] <= span[1]:
        raise ValueError("a range is two positive numbers, the smaller first")
    return span


def _known(name: str) -> str:
    if name not in MATERIALS:
        raise ValueError(f"the materials are {', '.join(MATERIALS)}")
    return name


Span = Annotated[tuple[float, float], AfterValidator(_rising)]
Share = Annotated[float, Field(ge=0, le=1)]
Kind = Literal["accelerometer", "displacement", "velocity", "microphone"]
Some = Field(min_length=1)


def cantilever_hz(wall: Wall) -> float:
    """Roughly the first frequency of a wall that is clamped at its root alone."""
    material = wall.constants
    speed = math.sqrt(material.youngs_modulus_pa / (12 * material.density_kg_m3 * (1 - material.poisson_ratio**2)))
    return FIRST_CANTILEVER_EIGENVALUE / math.tau * speed * wall.thickness_mm * 1e3 / wall.height_mm**2


class Ranges(BaseModel):
    """Spans are drawn on a log scale. A value that a list repeats is drawn more often."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    first_mode_hz: Span = (20, 9000)
    thickness_mm: Span = (2, 5)  # Of a wall whose first mode is at 1500 Hz. Larger walls are thicker.
    length_over_height: Span = (0.8, 4)
    materials: Annotated[tuple[Annotated[str, AfterValidator(_known)], ...], Some] = (
        *("Al 7075",) * 3,
        *("Al 6061", "Ti-6Al-4V", "Ti-6Al-4V", "Inconel 718", "Steel 4140"),
    )
    damping_ratio: Span = (0.0005, 0.05)
    diameter_mm: Span = (6, 20)
    flutes: Annotated[tuple[Annotated[int, Field(ge=1, le=64)], ...], Some] = (1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 5, 6)
    helix_deg: Span = (15, 50)
    spindle_rpm: Span = (300, 24000)
    feed_per_tooth_mm: Span = (0.04, 0.2)
    axial_depth_mm: Span = (0.4, 4)
    radial_depth_mm: Span = (0.2, 1.2)
    passes: Span = (1, 16)
    sensors: Annotated[tuple[Kind, ...], Some] = (
        *("accelerometer",) * 5,
        *("microphone",) * 3,
        *("displacement", "velocity"),
    )
    rates_hz: Annotated[tuple[Annotated[int, Field(ge=500, le=400_000)], ...], Some] = (
        *(2000, 5000, 8000, 10000, 12800, 16000, 20000, 32000, 96000, 192000),
        *(25600, 44100, 48000, 51200) * 4,
    )
    snr_db: Span = (10, 70)
    reverberation_s: Span = (0.002, 0.15)  # The time in which a microphone's echo falls by 60 dB.
    clutter_modes: Annotated[int, Field(ge=0, le=200)] = 36  # At most.
    trouble: Share = 1.0  # Scales how often a cut has each of the rarer conditions of a real shop.
    job: Job | None = None  # Lends its edges, taper, path and sensors to every cut.

    @staticmethod
    def around(job: Job) -> "Ranges":
        """Cuts like the job's. What the job leaves out keeps its general range."""
        wall, tool, cut = job.wall, job.tool, job.cut
        first_hz = cantilever_hz(wall) if wall else min((mode.frequency_hz for mode in job.mode), default=None)
        centres = {
            "first_mode_hz": (first_hz, 1.25),
            "length_over_height": (wall and wall.length_mm / wall.height_mm, 1.1),
            "diameter_mm": (tool.diameter_mm, 1),
            "helix_deg": (max(tool.helix_deg, 0.1), 1),
            "spindle_rpm": (cut.spindle_rpm, 1.25),
            "feed_per_tooth_mm": (cut.feed_per_tooth_mm, 1.3),
            "axial_depth_mm": (cut.axial_depth_mm, 1.3),
            "radial_depth_mm": (cut.radial_depth_mm, 1.2),
            "passes": (cut.passes, 1),
        }
        fields: dict[str, object] = {name: (mid / by, mid * by) for name, (mid, by) in centres.items() if mid}
        if tool.flutes:
            fields["flutes"] = (tool.flutes,)
        if job.vibration_columns:
            fields["sensors"] = tuple(job.sensor[i].kind for i in job.vibration_columns)
        return Ranges.model_validate({**fields, "trouble": 0.3, "job": job})
