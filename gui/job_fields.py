"""The job editor's fields. Each shows one key of the job's table, and changes it only when the user does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QGridLayout,
    QGroupBox,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QWidget,
)

from gui import theme

Table = dict[str, Any]
MM_PER_INCH = 25.4


@dataclass(frozen=True)
class Field:
    key: str
    title: str
    unit: str = ""  # "mm" follows the choice of millimetres or inches, and "%" shows a ratio.
    kind: Literal["number", "numbers", "text", "channel"] = "number"
    choices: Sequence[str] = ()
    hint: str = ""  # What an empty field means.
    tip: str = ""
    kinds: Sequence[str] = ()  # The kinds of sensor that it means something for, if not all.

    def caption(self, inches: bool) -> str:
        unit = "in" if inches and self.unit == "mm" else self.unit
        return f"{self.title} ({unit})" if unit else self.title

    def text(self, value: Any, inches: bool) -> str:
        if value is None or isinstance(value, str):
            return value or ""
        values = value if isinstance(value, list | tuple) else [value]
        return "; ".join(f"{number / self._scale(inches):.6g}" for number in values)

    def value(self, text: str, inches: bool) -> Any:
        """None for an empty field. What is no number stays text, which the job's own check then names."""
        text = text.strip()
        if not text or self.kind == "text" or self.choices:
            return text or None
        if self.kind == "channel":
            return int(text) if text.isdecimal() else text
        words = text.replace(", ", " ").replace(";", " ").split() if self.kind == "numbers" else [text]
        try:
            numbers = [float(f"{_number(word) * self._scale(inches):.12g}") for word in words]
        except (ValueError, ZeroDivisionError, OverflowError):
            return text
        values = [int(number) if number.is_integer() else number for number in numbers]
        return values if self.kind == "numbers" else values[0]

    def applies(self, row: Table) -> bool:
        """What is no number stays in sight, so that it can be corrected."""
        return not self.kinds or row.get("kind") in self.kinds or isinstance(row.get(self.key), str)

    @staticmethod
    def positive(value: Any) -> bool:
        return isinstance(value, int | float) and value > 0

    def _scale(self, inches: bool) -> float:
        return {"mm": MM_PER_INCH if inches else 1.0, "%": 0.01}.get(self.unit, 1.0)


def _number(word: str) -> float:
    """A decimal with a point or a comma, or a fraction such as 3/8. Whether 1,200 is 1.2 cannot be told."""
    whole, comma, decimals = word.partition(",")
    if comma and len(decimals) == 3 and whole.strip("0"):
        raise ValueError(word)
    number = float(Fraction(word)) if "/" in word else float(word.replace(",", "."))
    if not math.isfinite(number):
        raise ValueError(word)
    return number


def _editor(field: Field, value: Any, inches: bool, write: Callable[[Any], None]) -> QWidget:
    text = field.text(value, inches)
    widget: QComboBox | QLineEdit
    if field.choices:
        box = widget = QComboBox()
        for choice in dict.fromkeys([*field.choices, text or field.choices[0]]):
            box.addItem(choice or field.hint, choice)
        box.setCurrentIndex(max(box.findData(text), 0))
        box.currentIndexChanged.connect(lambda index: write(box.itemData(index) or None))
    else:
        line = widget = QLineEdit(text, placeholderText=field.hint)
        line.setMinimumWidth(56)
        line.setCursorPosition(0)
        line.textEdited.connect(lambda typed: write(field.value(typed, inches)))
    widget.setObjectName(field.key)
    widget.setToolTip(field.tip)
    widget.setAccessibleName(field.caption(inches))
    return widget


def _store(table: Table, key: str, value: Any) -> None:
    if value is None:
        table.pop(key, None)
    else:
        table[key] = value


class Form(QGroupBox):
    """One table of the job."""

    edited = Signal()

    def __init__(self, title: str, fields: Sequence[Field], table: Table, inches: bool = False) -> None:
        super().__init__(title)
        if not title:
            self.setStyleSheet("QGroupBox { margin-top: 0; }")
        layout = QFormLayout(self)
        layout.setVerticalSpacing(5)
        for field in fields:

            def write(value: Any, key: str = field.key) -> None:
                _store(table, key, value)
                self.edited.emit()

            layout.addRow(field.caption(inches), _editor(field, table.get(field.key), inches, write))


class Rows(QGroupBox):
    """A list of tables, one to a row. `presets` names the rows that can be added."""

    edited = Signal()

    def __init__(
        self, title: str, fields: Sequence[Field], rows: list[Table], presets: dict[str, Table], hint: str
    ) -> None:
        super().__init__(title)
        self._fields, self._rows, self._presets, self._hint = fields, rows, presets, hint
        self._layout = QGridLayout(self)
        self._body = QWidget()
        self.refresh()

    def add(self, preset: str) -> None:
        row = dict(self._presets[preset])
        if "channel" in row:
            taken = [other.get("channel") for other in self._rows]
            row["channel"] = next(number for number in range(1, len(taken) + 2) if number not in taken)
        self._rows.append(row)
        self.refresh()
        self.edited.emit()

    def remove(self, index: int) -> None:
        del self._rows[index]
        self.refresh()
        self.edited.emit()

    def refresh(self) -> None:
        self._body.hide()
        self._body.deleteLater()
        self._body = QWidget()
        self._layout.addWidget(self._body, 0, 0)
        grid = QGridLayout(self._body)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        self._cells: list[tuple[QWidget, Field, list[Table]]] = []  # Each with the rows that it speaks of.
        for column, field in enumerate(self._fields if self._rows else (), 1):
            heading = theme.label(field.caption(False), "muted", wrap=True)
            grid.addWidget(heading, 0, column, Qt.AlignmentFlag.AlignBottom)
            self._cells.append((heading, field, self._rows))
            for index, row in enumerate(self._rows):

                def write(value: Any, row: Table = row, key: str = field.key) -> None:
                    _store(row, key, value)
                    self._hide_idle()
                    self.edited.emit()

                editor = _editor(field, row.get(field.key), False, write)
                editor.setProperty("row", index + 1)
                grid.addWidget(editor, index + 1, column)
                self._cells.append((editor, field, [row]))
        self._hide_idle()
        for index in range(len(self._rows)):
            grid.addWidget(theme.label(str(index + 1), "muted"), index + 1, 0)
            remove = QPushButton("×")
            remove.setToolTip("Remove this row")
            remove.setAccessibleName(f"Remove row {index + 1}")
            remove.clicked.connect(lambda _, index=index: self.remove(index))
            grid.addWidget(remove, index + 1, len(self._fields) + 1)
        foot = QHBoxLayout()
        foot.addWidget(self._adder(), 0, Qt.AlignmentFlag.AlignTop)
        foot.addWidget(theme.label(self._hint, "muted", wrap=True), 1)
        grid.addLayout(foot, len(self._rows) + 1, 0, 1, len(self._fields) + 2)

    def _hide_idle(self) -> None:
        for widget, field, rows in self._cells:
            widget.setVisible(any(map(field.applies, rows)))

    def _adder(self) -> QWidget:
        if len(self._presets) == 1:
            (name,) = self._presets
            button = QPushButton(name)
            button.clicked.connect(lambda: self.add(name))
            return button
        box = QComboBox(placeholderText="Add a sensor…")
        box.addItems(list(self._presets))
        box.textActivated.connect(self.add)
        return box
