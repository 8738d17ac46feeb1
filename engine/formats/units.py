"""Units and column labels as instruments write them."""

import re
import unicodedata

from engine.formats.recording import Channel

STANDARD_GRAVITY = 9.80665
_POUND_FORCE_N = 4.4482216152605
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "um": 1e-6, "nm": 1e-9, "in": 0.0254, "mil": 2.54e-5, "micron": 1e-6}

# The SI value of each unit, by the quantity it measures.
_QUANTITIES = {
    "displacement": _LENGTHS,
    "velocity": {f"{name}/s": factor for name, factor in _LENGTHS.items()},
    "acceleration": {f"{name}/{per}": factor for name, factor in _LENGTHS.items() for per in ("s2", "s/s")}
    | {"g": STANDARD_GRAVITY, "gs": STANDARD_GRAVITY, "mg": STANDARD_GRAVITY * 1e-3},
    "force": {"n": 1.0, "newton": 1.0, "newtons": 1.0, "kn": 1e3, "kgf": STANDARD_GRAVITY}
    | dict.fromkeys(("lb", "lbs", "lbf", "pounds"), _POUND_FORCE_N),
    "pressure": {"pa": 1.0, "pascal": 1.0, "pascals": 1.0, "kpa": 1e3},
}
_SECONDS = {
    name: factor
    for names, factor in (
        ("s sec secs second seconds sek sekunden 秒 с", 1.0),
        ("ms msec millis millisecond milliseconds 毫秒 мс", 1e-3),
        ("us usec micros microsecond microseconds", 1e-6),
        ("ns nsec nanos nanosecond nanoseconds", 1e-9),
        ("min minute minutes", 60.0),
        ("h hr hour hours", 3600.0),
    )
    for name in names.split()
}
_HERTZ = {"hz": 1.0, "hertz": 1.0, "khz": 1e3, "rad/s": 0.15915494309189535, "cpm": 1 / 60}
_OTHER = re.compile(
    r"[munk]?(v|a|t|pa|nm|w|l|rad|bar|volts?|amps?|strain|m)|volt(age)?|rpm|deg(rees?)?|°[cf]?|%|-|db[avmu]?|psi|counts?|lsb|eu"
)


def plain(text: str) -> str:
    """Lower case, with m/s², m/s^2 and m/s2 alike, and u for micro."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("μ", "u")
    return re.sub(r"[\s^'\[\]()]|\*\*", "", text)


def quantity(unit: str) -> str | None:
    """What a unit measures: displacement, velocity, acceleration, force or pressure."""
    return next((name for name, units in _QUANTITIES.items() if plain(unit) in units), None)


def si_factor(unit: str) -> float | None:
    """The SI value of one `unit` of motion, force or pressure. None for volts and the like."""
    name = quantity(unit)
    return _QUANTITIES[name][plain(unit)] if name else None


def seconds_per(unit: str) -> float | None:
    return _SECONDS.get(plain(unit))


def hertz_per(unit: str) -> float | None:
    return _HERTZ.get(plain(unit))


def is_unit(text: str) -> bool:
    def known(part: str) -> bool:
        return bool(quantity(part) or seconds_per(part) or hertz_per(part) or _OTHER.fullmatch(part))

    # A byte that was not UTF-8 is nearly always the ², µ or ° of a unit.
    parts = re.split(r"[/*·]", plain(text).replace("\ufffd", ""))
    return all(known(part) or (len(parts) > 1 and known(part.removesuffix("2"))) for part in parts)


def words(name: str) -> list[str]:
    """The words of "timeStamp_ms" or "Time (s)"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return [plain(word) for word in re.findall(r"[^\W\d_]+", spaced)]


def split_label(label: str) -> Channel:
    """A name and a unit from "Accel X (m/s^2)", "Fx [N]", "t / ms" or "Time in s"."""
    label = " ".join(label.translate(str.maketrans("（）［］【】", "()[][]")).split())[:200]
    for pattern in (r"(.*?) ?\((.*)\)", r"(.*) ?\((.*)\)", r"(.*?) ?\[(.*)\]", r"(.+?)(?: in |, | / ?|/)(.+)"):
        match = re.fullmatch(pattern, label)
        if match and (is_unit(match[2]) or (label.endswith("]") and "[" in pattern and not match[2].isdecimal())):
            return Channel(match[1].strip(), match[2].strip())
    return Channel(label)
