"""The sample rate that a header, an attribute or a variable states."""

import math
import re
from collections.abc import Iterable

from engine.formats.units import plain, seconds_per

_RATE_KEY = (
    r"(sampl(e|ing)|scan|acquisition|data|output ?data) ?(rate|freq(uency)?)|samples ?per ?sec(ond)?"
    r"|abtast(rate|frequenz)|messrate|采样(频)?率|rate|fs|sr|srate|sfreq|fsamp(le)?"
)
_INTERVAL_KEY = (
    r"(sampl(e|ing)|time|t) ?(interval|period|step|increment)|delta ?[xt]|dt|[tx] ?inc(rement)?|increment|wf increment"
)
_NUMBER = r"\d{1,3}(?:[ ']\d{3})+(?!\d)|(?:\d+(?:[.,]\d+)?|\.\d+)(?:e[-+]?\d+)?"
_STATEMENT = re.compile(
    rf"(?:^|[,;\t|(]|  )[\s\"#%*/]*(?:(?P<rate>{_RATE_KEY})|{_INTERVAL_KEY})"
    r" ?(?:in )?[\[(]?(?P<before>[a-zµμ/]{0,9})[\])]?(?P<between>(?:[\s\":：=,;]| - )+)(?:ch ?\d: ?)?\+?"
    rf"(?P<number>{_NUMBER})(?![\d:]|\.\d) ?[\[(]?(?P<after>[a-zµμ/]*)",
    re.IGNORECASE,
)
_RATE_UNIT = re.compile(r"([kmg]?)(hz|sps|(s|sa|samples?)/(s|sec|second)|samples)|(k)|")
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}
# An interval written with three digits, such as 0.000977, may stand for a round rate that is this far off.
_MAX_ROUNDING = 5e-4


def tidy_rate(rate_hz: float, tolerance: float) -> float:
    """The roundest rate within a relative tolerance: 51200 for 51199.998, 65536 for 65535.95."""
    if not 0 < rate_hz < 1e300:
        return rate_hz
    binary = [scale * 2.0 ** round(math.log2(rate_hz / scale)) for scale in (1, 10, 100, 1000)]
    decimal = [float(f"{rate_hz:.{digits}g}") for digits in (1, 2, 3)]
    rounded = [*decimal[:2], *binary, decimal[2], float(round(rate_hz))]
    close = (candidate for candidate in rounded if abs(candidate / rate_hz - 1) <= max(tolerance, 1e-9))
    return next(close, rate_hz)


def rate_of_interval(interval_s: float) -> float | None:
    """The rate that a written interval stands for, given the digits it was rounded to."""
    if not 0 < interval_s < math.inf:
        return None
    digits = f"{interval_s:.6e}".split("e")[0].replace(".", "").rstrip("0")
    return tidy_rate(1 / interval_s, min(0.5 / int(digits), _MAX_ROUNDING) if len(digits) >= 3 else 0)


def stated_rate(lines: Iterable[str]) -> float | None:
    """The one rate that lines like "Sampling rate [Hz]:,10000" or "dt = 20 us" agree on."""
    rates = [
        rate for line in lines for match in _STATEMENT.finditer(line[:500].replace("_", " ")) if (rate := _rate(match))
    ]
    return rates[0] if rates and max(rates) < min(rates) * 1.001 else None


def _rate(match: re.Match[str]) -> float | None:
    unit = plain(match["before"] or match["after"])
    number = match["number"]
    if "," in match["between"] and "," in number:  # Commas part the cells, so these are two: one for each channel.
        number, _, second = number.partition(",")
        if second != number:
            return None
    value = float(re.sub("[ ']", "", number).replace(",", "."))
    if not match["rate"]:
        return rate_of_interval(value * (seconds_per(unit or "s") or 0))
    known = _RATE_UNIT.fullmatch(unit)
    if not known:
        return None
    prefix = known[1] or known[5] or ""
    if not prefix and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", number):
        return None  # 25,600 and 25.600 are each thousands in one country and a fraction in another.
    return value * _PREFIXES[prefix] if 0 < value < math.inf else None
