"""Markdown tables, a row at a time."""

import math


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(_text, cells)) + " |", flush=True)


def print_header(*columns: str) -> None:
    print_row(*columns)
    print("|---" * len(columns) + "|")


def _text(cell: object) -> str:
    if isinstance(cell, tuple):
        return " / ".join(map(_text, cell))
    if not isinstance(cell, float):
        return str(cell)
    return "" if math.isnan(cell) else f"{cell:.0f}" if cell >= 10 else f"{cell:.2g}"
