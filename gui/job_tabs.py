"""The job editor's tabs of fields. They edit the job's own table in place, so what they do not show is kept."""

import re

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QLineEdit, QScrollArea, QTabWidget, QVBoxLayout, QWidget

from gui import job_layout as fields
from gui import theme
from gui.job_fields import Form, Rows, Table


class JobTabs(QTabWidget):
    edited = Signal()

    def show_table(self, table: Table, *, inches: bool) -> None:
        current = self.currentIndex()
        for old in self.findChildren(QScrollArea):
            old.setParent(None)
            old.deleteLater()
        for title, rows in self._groups(table, inches).items():
            page = QWidget()
            column = QVBoxLayout(page)
            column.setContentsMargins(0, 4, 4, 0)
            for groups in rows:
                row = QHBoxLayout()
                column.addLayout(row)
                for group in groups:
                    group.edited.connect(self.edited)
                    row.addWidget(group)
            column.addStretch()
            scroll = QScrollArea(widgetResizable=True)
            scroll.setFrameShape(QFrame.Shape.NoFrame)
            scroll.setWidget(page)
            self.addTab(scroll, title)
        self.setCurrentIndex(current)

    def point_out(self, problems: str) -> None:
        """Frame the fields that a refusal names, as in "[[sensor]] 2: mass_g"."""
        named = set(re.findall(r"\] (?:(\d+): )?(\w+)", problems))
        frame = f"QLineEdit {{ border: 2px solid {theme.colours().error}; border-radius: 2px; }}"
        for line in self.findChildren(QLineEdit):
            style = frame if (str(line.property("row") or ""), line.objectName()) in named else ""
            if style != line.styleSheet():
                line.setStyleSheet(style)

    def _groups(self, table: Table, inches: bool) -> dict[str, list[list[Form | Rows]]]:
        wall, tool, cut, machine = (table.setdefault(key, {}) for key in ("wall", "tool", "cut", "machine"))
        sensors, modes, limits = (table.setdefault(key, []) for key in ("sensor", "mode", "limit"))
        tool_modes = tool.setdefault("mode", [])
        new_mode: dict[str, Table] = {"Add a mode": {}}
        self.sensors = Rows(
            "Sensors", fields.SENSOR, sensors, fields.SENSOR_PRESETS, "Drag a sensor on the drawing to place it."
        )
        return {
            "Wall and cut": [
                [
                    Form("Wall (optional)", fields.WALL, wall, inches),
                    Form("Cut", fields.CUT, cut, inches),
                    Form("Tool", fields.TOOL, tool, inches),
                ],
                [self.sensors],
            ],
            "Modes": [
                [Rows("The wall before cutting", fields.MODE, modes, new_mode, "A tap test fills these in.")],
                [Rows("The tool", fields.MODE, tool_modes, new_mode, "They sharpen the speed advice.")],
            ],
            "Machine and limits": [
                [Form("Machine", fields.MACHINE, machine, inches)],
                [Rows("Limits", fields.LIMIT, limits, {"Add a limit": {"mode": 1}}, "Passing one raises a warning.")],
            ],
            "Material constants": [
                [Form("Elastic", fields.CONSTANTS, wall, inches), Form("Cutting", fields.COEFFICIENTS, cut, inches)]
            ],
        }
