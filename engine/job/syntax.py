"""What to type instead of a line that is not TOML."""

import re
import tomllib
import unicodedata

from engine.job.spelling import in_key_unit

_THOUSANDS = re.compile(r"[1-9]\d{0,2}([,' ]\d{3})+")


def explain_syntax(text: str, error: tomllib.TOMLDecodeError) -> str:
    cause, _, place = str(error).rpartition(" (at ")
    lines = text.rstrip().split("\n")
    match = re.match(r"line (\d+)", place)
    number = min(int(match[1]), len(lines)) if match else len(lines)
    line = lines[number - 1].strip()
    return f"line {number}, `{line[:80]}`: {_advice(line, cause)}"


def _advice(line: str, cause: str) -> str:
    if "\0" in line:
        return "The file is not UTF-8 text. Save it as UTF-8."
    if line.startswith("```"):
        return "This is a code fence from a chat or a web page. Remove the line."
    if "twice" in cause or "overwrite" in cause or "immutable" in cause:
        return "This is given twice. Keep one; each further sensor or mode starts with [[sensor]] or [[mode]]."
    straight = re.sub("[“”„‘’]", '"', unicodedata.normalize("NFKC", line)).replace("−", "-")
    if straight != line and _is_toml(straight):
        return f"It holds a typographic quote, sign or no-break space. Type it again as `{straight}`."
    match = re.fullmatch(r"([\w -]+?)\s*([=:])\s*(.*?)\s*[,;]?\s*(#.*)?", straight[:200])
    if not match:
        return f"{cause}. A line is `key = value`, a [table], or a # comment."
    key, value = match[1].replace(" ", "_"), match[3]
    if not value:
        return f"{key} has no value. Give one, or remove the line."
    if _THOUSANDS.fullmatch(value):
        decimal = f", or `{key} = {value.replace(',', '.')}` for a fraction" if value.count(",") == 1 else ""
        return f"Write `{key} = {re.sub(r'[^0-9]', '', value)}`, without a thousands separator{decimal}."
    if (number := in_key_unit(key, value)) is not None:
        fault = "a decimal point, not a comma" if "," in value else "a plain number, in the unit that ends the key"
        return f"It needs {fault}: write `{key} = {number:.10g}`."
    candidates = [value, value.lower(), value.replace(",", ".").replace(";", ",")]
    if value[0].isalpha() or value[0] == '"':
        candidates.append('"' + value.strip('"').replace("\\", "/") + '"')
    fixed = next((candidate for candidate in candidates if _is_toml(f"{key} = {candidate}")), None)
    return f"Write `{key} = {fixed}`." if fixed else f"{cause}. Write a plain number, a text in quotes, or a [list]."


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
