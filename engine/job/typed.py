"""A table of typed keys and values, made into a job or into a list of what is wrong with it."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from engine.job.materials import MATERIALS
from engine.job.schema import Job, Table
from engine.job.spelling import in_key_unit, meant_key, nearest, same_key, same_keyword, same_material

Place = Sequence[str | int]

MAX_ITEMS = 64  # Sensors, modes, limits or numbers in one list.

_RULES = {
    "greater_than": "must be more than {gt:g}",
    "greater_than_equal": "must be at least {ge:g}",
    "less_than": "must be less than {lt:g}",
    "less_than_equal": "must be at most {le:g}",
    "int_from_float": "must be a whole number",
    "int_parsing": "must be a whole number",
    "float_parsing": "must be a plain number",
    "float_type": "must be a number",
    "int_type": "must be a whole number",
    "finite_number": "must be a finite number",
    "string_type": "must be a text in quotes",
    "tuple_type": "must be a list in square brackets",
    "bool_parsing": "must be true or false",
}
_POSITION = "must be [u, v], two shares from 0 to 1 of the wall's length and height, such as [0.5, 1.0]"


def validate(table: dict[str, Any]) -> tuple[Job | None, list[str]]:
    problems: list[str] = []
    tidy = _tidy(Job, table, (), problems)
    if problems:
        return None, problems
    try:
        return Job.model_validate(tidy), []
    except ValidationError as error:
        return None, list(dict.fromkeys(map(_explain, error.errors())))


def where(place: Place) -> str:
    """("sensor", 1, "kind") is "[[sensor]] 2: kind"."""
    names = [part for part in place if isinstance(part, str)]
    index = next((part for part in place[:-1] if isinstance(part, int)), None)
    table = ".".join(names[:-1])
    return (
        f"[[{table}]] {index + 1}: {names[-1]}"
        if index is not None
        else f"[{table}] {names[-1]}"
        if table
        else names[-1]
    )


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _inner_table(model: type[Table], key: str) -> type[Table] | None:
    parts = _parts(model.model_fields[key].annotation)
    return next(
        (part for part in parts if get_origin(part) is None and isinstance(part, type) and issubclass(part, Table)),
        None,
    )


def _heading(key: str) -> str:
    return f"[[{key}]]" if get_origin(Job.model_fields[key].annotation) is tuple else f"[{key}]"


def _tidy(model: type[Table], table: dict[str, Any], place: Place, problems: list[str]) -> dict[str, Any]:
    tidy: dict[str, Any] = {}
    for typed, value in list(table.items())[:MAX_ITEMS]:
        key = same_key(typed, model.model_fields)
        if key is None:
            problems.append(f"{where((*place, typed[:60]))} is not a known key. {_suggest(model, typed, value)}")
        elif key in tidy:
            problems.append(f"{where((*place, key))} is given twice. Keep one.")
        else:
            tidy[key] = _tidy_value(model, key, value, (*place, key), problems)
    return tidy


def _tidy_value(model: type[Table], key: str, value: Any, place: Place, problems: list[str]) -> Any:
    annotation = model.model_fields[key].annotation
    items = value if isinstance(value, list | tuple) else [value]
    if len(items) > MAX_ITEMS:
        problems.append(f"{where(place)} has {len(items)} entries, and the limit is {MAX_ITEMS}. Remove some.")
    elif (inner := _inner_table(model, key)) and value is not None:
        many = get_origin(annotation) is tuple
        if not all(isinstance(item, dict) for item in items) or not (many or len(items) == 1):
            heading = f"[[{key}]]" if many else f"[{key}]"
            problems.append(
                f"{where(place)} must be {'tables' if many else 'one table'}: write {heading}, and its keys below."
            )
        elif many:
            return [_tidy(inner, item, (*place, index), problems) for index, item in enumerate(items)]
        else:
            return _tidy(inner, items[0], place, problems)
    elif get_origin(annotation) is Literal:
        keywords = get_args(annotation)
        if keyword := same_keyword(str(value), keywords):
            return keyword
        problems.append(f"{where(place)} = {_shown(value)} is not known. {_choices(str(value), keywords)}")
    elif any(isinstance(item, bool) for item in items) and bool not in _parts(annotation):
        problems.append(
            f"{where(place)} = {_shown(value)} cannot be true or false. Give its value, or remove the line."
        )
    elif key == "material" and isinstance(value, str | int):
        if material := same_material(str(value)):
            return material
        problems.append(
            f"{where(place)} = {_shown(value)} is not known. {_choices(str(value), list(MATERIALS))} For another "
            "material, remove this line and give youngs_modulus_gpa, density_kg_m3 and poisson_ratio."
        )
    elif key == "channel" and isinstance(value, str) and re.fullmatch(r"\s*[0-9]{1,6}\s*", value):
        return int(value)
    return value


def _choices(typed: str, choices: Sequence[str]) -> str:
    near = nearest(typed, choices)
    return (f'Did you mean "{near}"? ' if near else "") + f"The choices are {', '.join(choices)}."


def _suggest(model: type[Table], typed: str, value: Any) -> str:
    if meant := meant_key(typed, model.model_fields):
        key, factor = meant
        if re.search("feed", typed, re.IGNORECASE) and not re.search("tooth", typed, re.IGNORECASE):
            return f"Give {key}, which is the feed in mm/min divided by the speed and the flutes."
        if isinstance(value, int | float) and abs(value) < 1e30:
            return f"Write `{key} = {value * factor:.10g}`."
        return f"Did you mean {_heading(key) if model is Job and _inner_table(Job, key) else key}?"
    for name in Job.model_fields:
        other = _inner_table(Job, name)
        if (
            other
            and other is not model
            and (key := same_key(typed, other.model_fields) or (meant_key(typed, other.model_fields) or ("",))[0])
        ):
            return f"Put {key} under {_heading(name)}."
    if same_key(typed, Job.model_fields):
        return "Put it at the top of the file, above the first table."
    near = nearest(typed, model.model_fields)
    return f"Did you mean {near}?" if near else f"The keys here are {', '.join(model.model_fields)}."


def _shown(value: Any) -> str:
    return (f'"{value}"' if isinstance(value, str) else str(value).lower())[:60]


def _explain(error: ErrorDetails) -> str:
    place = list(error["loc"])
    if "channel" in place:
        return f"{where(place[: place.index('channel') + 1])} must be a number from 1, or a name in quotes."
    if "position" in place:
        return f"{where(place[: place.index('position') + 1])} {_POSITION}."
    if error["type"] == "missing":
        return f"{where(place)} is missing. Add it, or remove the whole table."
    key, value = next(part for part in reversed(place) if isinstance(part, str)), error["input"]
    rule = _RULES.get(error["type"], "is not valid").format(**error.get("ctx", {}))
    number = in_key_unit(key, value) if isinstance(value, str) and error["type"].endswith("parsing") else None
    if key == "damping_ratio" and error["type"] == "less_than" and isinstance(value, int | float) and value < 100:
        rule, number = "must be a ratio, not a percentage", value / 100
    return f"{where(place)} = {_shown(value)} {rule}." + (
        f" Write `{key} = {number:.10g}`." if number is not None else ""
    )
