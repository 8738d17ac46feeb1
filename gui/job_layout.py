"""Which fields the job editor shows, and the sensors it offers."""

from typing import get_args

from engine.job import MATERIALS, SensorKind
from engine.job.schema import SI_UNITS
from gui.job_fields import Field, Table

HELD, FREE = ("clamped", "supported", "free"), ("free", "supported", "clamped")
ON_WALL = ("accelerometer", "displacement", "velocity")

WALL = (
    Field("material", "Material", choices=("", *MATERIALS), hint="typed constants"),
    Field("length_mm", "Length", "mm", tip="Along the root and the feed"),
    Field("height_mm", "Height", "mm"),
    Field("thickness_mm", "Thickness", "mm", tip="At the root, before this job's first pass"),
    Field("top_thickness_mm", "At the top", "mm", hint="no taper"),
    Field("root_edge", "Root", choices=HELD),
    Field("top_edge", "Top edge", choices=FREE),
    Field("left_edge", "Left edge", choices=FREE),
    Field("right_edge", "Right edge", choices=FREE),
)
CONSTANTS = (
    Field("youngs_modulus_gpa", "Young's modulus", "GPa", hint="the material's"),
    Field("density_kg_m3", "Density", "kg/m³", hint="the material's"),
    Field("poisson_ratio", "Poisson's ratio", hint="the material's"),
)
TOOL = (
    Field("diameter_mm", "Diameter", "mm"),
    Field("flutes", "Flutes"),
    Field("helix_deg", "Helix", "°"),
    Field("pitch_deg", "Pitch", "°", "numbers", hint="even", tip="One angle per flute, as in 110; 120; 130"),
)
CUT = (
    Field("spindle_rpm", "Speed", "rpm", hint="from the signal", tip="As programmed. 0 means that there is no spindle"),
    Field("feed_per_tooth_mm", "Feed per tooth", "mm"),
    Field("axial_depth_mm", "Axial depth", "mm", tip="Per pass, stepping down from the top"),
    Field("radial_depth_mm", "Radial depth", "mm", tip="Taken from one face"),
    Field("passes", "Passes", hint="down to the root"),
    Field("direction", "Milling", choices=("down", "up")),
    Field("faces", "Faces", choices=("one", "alternate")),
    Field("path", "Path", choices=("one-way", "zigzag")),
    Field("start", "Starts at", choices=("right", "left")),
)
COEFFICIENTS = (
    Field("tangential_coefficient_mpa", "Tangential", "MPa", hint="the material's"),
    Field("normal_coefficient_mpa", "Normal", "MPa", hint="the material's"),
    Field("process_damping_n_per_mm", "Process damping", "N/mm", hint="the material's"),
)
MACHINE = (
    Field("min_rpm", "Lowest speed", "rpm", tip="Advice stays inside this range"),
    Field("max_rpm", "Highest speed", "rpm", tip="Advice stays inside this range"),
    Field("override_step_percent", "Override step (%)"),
    Field("tones_hz", "Own tones", "Hz", "numbers", hint="from an air run"),
)
SENSOR = (
    Field("name", "Name", kind="text"),
    Field("kind", "Kind", choices=get_args(SensorKind)),
    Field("channel", "Channel", kind="channel", tip="A number from 1, or a name"),
    Field("position", "Along; up", "%", "numbers", hint="unknown", tip="0; 100 is the top left corner", kinds=ON_WALL),
    Field("mass_g", "Mass", "g", kinds=("accelerometer", "velocity")),
    Field("full_scale", "Full scale", "SI", hint="unknown", tip="Live set-up works it out", kinds=tuple(SI_UNITS)),
    Field("bandwidth_hz", "Bandwidth", "Hz", hint="1000", tip="The highest it measures truly", kinds=("force",)),
    Field("pulses_per_rev", "Pulses a turn", kinds=("tachometer",)),
)
MODE = (
    Field("frequency_hz", "Frequency", "Hz"),
    Field("damping_ratio", "Damping", "%", hint="unknown"),
    Field("stiffness_n_per_um", "Stiffness", "N/µm", hint="unknown"),
)
LIMIT = (
    Field("mode", "Mode"),
    Field("min_frequency_hz", "Lowest frequency", "Hz", hint="none"),
    Field("max_frequency_hz", "Highest frequency", "Hz", hint="none"),
    Field("min_damping_ratio", "Lowest damping", "%", hint="none"),
    Field("max_damping_ratio", "Highest damping", "%", hint="none"),
)

# A free top corner moves in every low mode of a cantilever wall.
SENSOR_PRESETS: dict[str, Table] = {
    "Miniature accelerometer, 0.5 g": {"channel": 1, "kind": "accelerometer", "mass_g": 0.5, "position": [0, 1]},
    "Small accelerometer, 2 g": {"channel": 1, "kind": "accelerometer", "mass_g": 2, "position": [0, 1]},
    "Standard accelerometer, 6 g": {"channel": 1, "kind": "accelerometer", "mass_g": 6, "position": [0, 1]},
    "Displacement probe": {"channel": 1, "kind": "displacement", "position": [0, 1]},
    "Laser vibrometer": {"channel": 1, "kind": "velocity", "position": [0, 1]},
    "Microphone": {"channel": 1, "kind": "microphone"},
    "Table dynamometer, 1 kHz": {"channel": 1, "kind": "force", "bandwidth_hz": 1000},
    "Tachometer": {"channel": 1, "kind": "tachometer", "pulses_per_rev": 1},
}
