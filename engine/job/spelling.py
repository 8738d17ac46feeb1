"""Keys and keywords as people type them. What can mean only one thing is accepted; the rest gets a suggestion."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from engine.job.materials import MATERIALS

# Other words for our keys, without their units.
_KEY_SYNONYMS = {
    "spindle_rpm": "rpm speed spindle spindle_speed n",
    "flutes": "teeth z tooth_count number_of_teeth number_of_flutes",
    "feed_per_tooth_mm": "fz feed feed_rate chip_load chipload",
    "axial_depth_mm": "ap doc depth stepdown",
    "radial_depth_mm": "ae woc stepover",
    "helix_deg": "helix_angle",
    "length_mm": "width",
    "youngs_modulus_gpa": "e modulus elastic_modulus",
    "damping_ratio": "damping zeta",
    "frequency_hz": "f fn freq natural_frequency",
    "kind": "type",
    "material": "alloy",
    "tool": "cutter",
    "wall": "part workpiece",
}
# For each unit that a key may end in: its value in the units that our keys use for the same quantity.
_UNITS: dict[str, dict[str, float]] = {
    "mm": {"mm": 1, "m": 1e3, "cm": 10, "um": 1e-3, "in": 25.4, "inch": 25.4, "inches": 25.4, "thou": 0.0254},
    "hz": {"hz": 1, "khz": 1e3},
    "g": {"g": 1, "kg": 1e3, "mg": 1e-3},
    "deg": {"deg": 1, "degrees": 1, "rad": 57.29577951},
    "gpa": {"gpa": 1, "mpa": 1e-3, "pa": 1e-9},
    "mpa": {"mpa": 1, "gpa": 1e3, "pa": 1e-6},
    "kg_m3": {"kg_m3": 1, "g_cm3": 1e3},
    "n_per_um": {"n_per_um": 1, "n_per_mm": 1e-3, "n_per_m": 1e-6},
    "ratio": {"ratio": 1, "percent": 0.01, "pct": 0.01, "%": 0.01},
    "rpm": {"rpm": 1},
}
_KEYWORD_SYNONYMS = {
    "climb": "down",
    "conventional": "up",
    "fixed": "clamped",
    "simplysupported": "supported",
    "pinned": "supported",
    "mic": "microphone",
    "accel": "accelerometer",
    "acceleration": "accelerometer",
    "dynamometer": "force",
    "tacho": "tachometer",
}
_ALLOY_WORDS = re.compile(
    r"alumin(i)?um|titanium|stainless|steel|magnesium|inconel|aisi|enaw|alloy|^(aa|al|ti|mg|ss|in)"
)
_TEMPER = re.compile(r"[-\s](t\d+|h\d+)$", re.IGNORECASE)
_ALLOY_SYNONYMS = dict.fromkeys(("64", "grade5", "gr5", "tc4", "ta6v", "al6v4"), "6al4v") | {
    "304l": "304",
    "316l": "316",
    "174": "174ph",
    "az31b": "az31",
}


def bare(text: str) -> str:
    """Without case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).casefold())


def same_key(typed: str, keys: Iterable[str]) -> str | None:
    return next((key for key in keys if bare(key) == bare(typed)), None)


def same_keyword(typed: str, keywords: Iterable[str]) -> str | None:
    return same_key(_KEYWORD_SYNONYMS.get(bare(typed), typed), keywords)


def same_material(typed: str) -> str | None:
    """Alloys go by their number: 7075-T6 and Aluminium 7075 are Al 7075. A temper hardly changes stiffness."""

    def grade(name: str) -> str:
        number = _ALLOY_WORDS.sub("", bare(_TEMPER.sub("", name.strip())))
        return _ALLOY_SYNONYMS.get(number, number)

    return next((name for name in MATERIALS if grade(name) == grade(typed)), None)


def nearest(typed: str, choices: Iterable[str]) -> str | None:
    spellings = {bare(choice): choice for choice in choices}
    close = difflib.get_close_matches(bare(typed)[:80], spellings, n=1)
    return spellings[close[0]] if close else None


def meant_key(typed: str, keys: Iterable[str]) -> tuple[str, float] | None:
    """The key that has this meaning, and what a value in the typed key's unit is to be multiplied by."""
    for key in keys:
        unit = next((unit for unit in _UNITS if key.endswith(f"_{unit}")), "")
        for stem in (key.removesuffix(f"_{unit}"), *_KEY_SYNONYMS.get(key, "").split()):
            for suffix, factor in ({"": 1, "s": 1} | _UNITS.get(unit, {})).items():
                if bare(typed) == bare(stem + suffix):
                    return key, factor
    return None


def in_key_unit(key: str, text: str) -> float | None:
    """The number in a text like "0.16 in" or "2,5 %", in the key's own unit."""
    match = re.fullmatch(r"\s*([-+]?(?:\d+[.,]?\d*|[.,]\d+))\s*(\S*)\s*", unicodedata.normalize("NFKC", text))
    if not match:
        return None
    units = next((units for unit, units in _UNITS.items() if key.endswith(f"_{unit}")), {})
    factor = ({"": 1} | units).get(match[2].casefold().replace("μ", "u").replace("°", "deg").replace('"', "in"))
    return None if factor is None else float(match[1].replace(",", ".")) * factor
