"""Values that no real job has, and combinations that cannot be cut."""

import math
from collections.abc import Iterator

from engine.job.schema import Cut, Job, Table, Wall
from engine.job.typed import Place, where

# Above this, transverse shear rules a wall's modes, and plate theory is no guide to them.
MAX_THICKNESS_SHARE = 1 / 3
MAX_PASSES = 10_000
MAX_SENSORS = 16

_MILLIMETRES = "It is in millimetres, not metres or inches."
_RPM = "It is in revolutions per minute, without a thousands separator."
_HERTZ = "It is in hertz, without a thousands separator."
# Wider than any real job, and narrow enough to catch a value in the wrong unit.
_RANGES = {
    "length_mm": (3, 20_000, _MILLIMETRES),
    "height_mm": (2, 5_000, _MILLIMETRES),
    "thickness_mm": (0.05, 200, _MILLIMETRES),
    "top_thickness_mm": (0.05, 200, _MILLIMETRES),
    "diameter_mm": (0.1, 1_000, _MILLIMETRES),
    "axial_depth_mm": (0.01, 1_000, _MILLIMETRES),
    "radial_depth_mm": (0.005, 1_000, _MILLIMETRES),
    "feed_per_tooth_mm": (
        0.0005,
        5,
        "It is in millimetres for each tooth: mm/min divided by the speed and the flutes.",
    ),
    "youngs_modulus_gpa": (0.1, 1_300, "It is in gigapascals: aluminium has 70."),
    "density_kg_m3": (100, 25_000, "It is in kilograms per cubic metre: aluminium has 2700."),
    "tangential_coefficient_mpa": (10, 50_000, "It is in megapascals (N/mm²): aluminium has 800."),
    "normal_coefficient_mpa": (1, 50_000, "It is in megapascals (N/mm²): aluminium has 240."),
    "spindle_rpm": (61, 300_000, f"{_RPM} 0 means that there is no spindle."),
    "min_rpm": (1, 300_000, _RPM),
    "max_rpm": (61, 300_000, _RPM),
    "override_step_percent": (0.1, 50, "It is in per cent."),
    "frequency_hz": (10, 100_000, _HERTZ),
    "min_frequency_hz": (10, 100_000, _HERTZ),
    "max_frequency_hz": (10, 100_000, _HERTZ),
    "bandwidth_hz": (30, 1e7, _HERTZ),
    "stiffness_n_per_um": (1e-4, 1e4, "It is in newtons per micrometre: 1e6 N/m is 1."),
    "damping_ratio": (1e-6, 0.25, "It is a ratio, not a percentage."),
    "min_damping_ratio": (1e-6, 0.25, "It is a ratio, not a percentage."),
    "max_damping_ratio": (1e-6, 0.99, "It is a ratio, not a percentage."),
    "mass_g": (0, 5_000, "It is in grams."),
    "passes": (1, MAX_PASSES, "It counts the passes of one part."),
    "pulses_per_rev": (1, 10_000, "It counts the tachometer's pulses in one turn."),
}


def find_problems(job: Job) -> list[str]:
    """Combinations are looked at once every value is plausible by itself."""
    return list(_out_of_range(job, ())) or [
        *(_wall(job.wall) if job.wall else ()),
        *(_removal(job.wall, job.cut) if job.wall else ()),
        *_tool(job),
        *_sensors(job),
        *_bounds(job),
    ]


def _out_of_range(table: Table, place: Place) -> Iterator[str]:
    for key, value in table:
        if isinstance(value, Table):
            yield from _out_of_range(value, (*place, key))
        elif isinstance(value, tuple):
            for index, item in enumerate(value):
                if isinstance(item, Table):
                    yield from _out_of_range(item, (*place, key, index))
        elif key in _RANGES and value:
            low, high, unit = _RANGES[key]
            if not low <= value <= high:
                fix = f" For {value:g} % write `{key} = {value / 100:g}`." if "damping" in key and value > high else ""
                yield f"{where((*place, key))} = {value!s:.20} is outside {low:g} to {high:g}. {unit}{fix}"


def _wall(wall: Wall) -> Iterator[str]:
    constants = ("youngs_modulus_gpa", "density_kg_m3", "poisson_ratio")
    absent = [key for key in constants if getattr(wall, key) is None]
    if wall.material is None and absent:
        yield f'[wall] needs a material, such as `material = "Al 7075"`, or else {" and ".join(absent)}.'
    thickness, span = max(wall.thickness_mm, wall.top_thickness_mm or 0), min(wall.length_mm, wall.height_mm)
    if thickness > MAX_THICKNESS_SHARE * span:
        yield (
            f"[wall] is no thin plate: its thickness_mm, {thickness:g}, is more than a third of its length or height, "
            f"{span:g}. Check the three, or remove [wall]: the modes are then found from the signal."
        )
    edges = (wall.root_edge, wall.top_edge, wall.left_edge, wall.right_edge)
    if "clamped" not in edges and edges.count("supported") < 2:
        yield '[wall] is not held, and could move freely. Write `root_edge = "clamped"`, or support two edges.'


def _removal(wall: Wall, cut: Cut) -> Iterator[str]:
    faces = 2 if cut.faces == "alternate" else 1
    lowest_v = 0.0
    if cut.axial_depth_mm and cut.axial_depth_mm > wall.height_mm:
        yield f"[cut] axial_depth_mm = {cut.axial_depth_mm:g} is more than height_mm, {wall.height_mm:g}. Lower it."
    elif cut.axial_depth_mm and cut.passes:
        most = faces * math.ceil(wall.height_mm / cut.axial_depth_mm - 1e-9)
        lowest_v = max(1 - math.ceil(cut.passes / faces) * cut.axial_depth_mm / wall.height_mm, 0)
        if cut.passes > most:
            yield (
                f"[cut] passes = {cut.passes} of {cut.axial_depth_mm:g} mm would go below the root of a wall "
                f"{wall.height_mm:g} mm high. Write `passes = {most}` or fewer."
            )
    top = wall.top_thickness_mm or wall.thickness_mm
    thinnest = min(top, wall.thickness_mm + lowest_v * (top - wall.thickness_mm))
    if cut.radial_depth_mm and faces * cut.radial_depth_mm >= thinnest:
        yield (
            f"[cut] radial_depth_mm = {cut.radial_depth_mm:g}{' from both faces' * (faces - 1)} leaves nothing "
            f"of a wall {thinnest:g} mm thick. It must be less than {thinnest / faces:g}; "
            "thickness_mm is the thickness before cutting."
        )


def _tool(job: Job) -> Iterator[str]:
    tool, radial_mm = job.tool, job.cut.radial_depth_mm
    if radial_mm and tool.diameter_mm and radial_mm > tool.diameter_mm:
        yield f"[cut] radial_depth_mm = {radial_mm:g} is more than diameter_mm, {tool.diameter_mm:g}. Check both."
    if tool.pitch_deg and len(tool.pitch_deg) != tool.flutes:
        yield f"[tool] pitch_deg has {len(tool.pitch_deg)} angles, and needs one for each of the flutes. Check both."
    elif tool.pitch_deg and abs(sum(tool.pitch_deg) - 360) > 0.5:
        yield f"[tool] pitch_deg adds up to {sum(tool.pitch_deg):g}. Give the angles between teeth, 360 in all."


def _sensors(job: Job) -> Iterator[str]:
    if not 1 <= len(job.sensor) <= MAX_SENSORS:
        yield f"A job needs 1 to {MAX_SENSORS} of [[sensor]], and this has {len(job.sensor)}. Add or remove some."
    channels = [str(sensor.channel).casefold() for sensor in job.sensor]
    for index, channel in enumerate(channels):
        if channel in channels[:index]:
            yield f"{where(('sensor', index, 'channel'))} {channel} is an earlier sensor's too. Give each its own."


def _bounds(job: Job) -> Iterator[str]:
    tables: list[tuple[Place, Table]] = [(("machine",), job.machine)]
    for place, table in tables + [(("limit", index), limit) for index, limit in enumerate(job.limit)]:
        for key, low in table:
            other = key.replace("min_", "max_")
            if key.startswith("min_") and low and (high := getattr(table, other)) and low > high:
                yield f"{where((*place, key))} = {low:g} is above {other}, {high:g}. Swap them."
