"""The choices that make a training recipe: presets first, the rest under Advanced."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QButtonGroup,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QHBoxLayout,
    QLineEdit,
    QPushButton,
    QRadioButton,
    QSpinBox,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from engine.cores import usable_cores
from engine.diffusion.settings import Architecture
from engine.errors import WallwatchError
from engine.job import Job
from engine.runs.run import is_run
from engine.training.library import Entry
from engine.training.progress import duration_text, expected_seconds, training_work
from engine.training.recipe import PRESETS, SHIPPED, AirCut, Preset, Recipe
from engine.training.verdict import describe_ranges
from gui import theme

CHOICES = {
    "prediction": ("Prediction", {"noise": "Noise", "x0": "x0"}),
    "loss": ("Loss", {"simple": "Simple", "weighted": "Weighted by kappa", "sampled": "Steps drawn by kappa"}),
    "schedule": ("Schedule", {"cosine": "Cosine", "linear": "Linear"}),
}
NUMBERS = {
    "diffusion_steps": ("Diffusion steps", 50, 1000),
    "width": ("Width", 16, 384),
    "depth": ("Depth", 1, 12),
    "cuts": ("Training cuts", 1, 1_000_000),
    "test_cuts": ("Held-back cuts", 1, 10_000),
    "steps": ("Training steps", 10, 10_000_000),
    "distil_steps": ("Distilling steps", 10, 100_000),
    "seed": ("Seed", 0, 2**31 - 1),
}


class TrainingForm(QWidget):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.valid = False
        self._job = Job()
        self._air_cuts: list[AirCut] = []
        layout = QVBoxLayout(self)
        layout.addWidget(theme.label("What should the model know?", "heading"))
        self.presets: dict[str, QRadioButton] = {}
        group = QButtonGroup(self)
        for key, preset in PRESETS.items():
            button = self.presets[key] = QRadioButton(preset.title)
            group.addButton(button)
            purpose = theme.label(preset.purpose, "muted", wrap=True)
            purpose.setIndent(22)
            layout.addWidget(button)
            layout.addWidget(purpose)
        next(iter(self.presets.values())).setChecked(True)
        layout.addSpacing(6)
        layout.addLayout(self._basics())
        self.summary = theme.label(wrap=True)
        layout.addWidget(self.summary)
        self._add_advanced(layout)
        layout.addStretch()
        group.buttonToggled.connect(self._apply_preset)
        self.set_models([])
        self._apply_preset()

    def set_job(self, job: Job) -> None:
        self._job = job
        self._describe()

    def set_models(self, entries: list[Entry]) -> None:
        chosen = self._base_key() if self.base.count() > 1 else self._preset().recipe.base
        self.base.blockSignals(True)
        self.base.clear()
        self.base.addItem("Nothing: from scratch")
        for entry in entries:
            if entry.info:
                self.base.addItem(f"⚠ {entry.name} ({entry.standing.lower()})" if entry.warning else entry.name, entry)
        self.base.blockSignals(False)
        self._choose_base(chosen)

    def add_air_cut(self, air_cut: AirCut) -> None:
        self._air_cuts.append(air_cut)
        self._describe()

    def recipe(self) -> Recipe:
        """Raises WallwatchError if the choices do not make one."""
        recipe = self._preset().recipe_for(self._job)
        values = {
            key: field.value() if isinstance(field, QSpinBox) else field.currentData()
            for key, field in self.fields.items()
        }
        name = self.name.text().strip() or recipe.name
        return recipe.changed(name=name, base=self._base_key(), air_cuts=self._air_cuts, **values)

    def _basics(self) -> QFormLayout:
        self.name = QLineEdit(maxLength=80)
        self.base = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.base.currentIndexChanged.connect(self._apply_base)
        self._air_cut_names = theme.label(wrap=True)
        add, self._clear = QPushButton("Add…"), QPushButton("Clear")
        add.setToolTip("A recording of your machine with the spindle running in air. The model learns to ignore it.")
        add.clicked.connect(self._ask_for_air_cut)
        self._clear.clicked.connect(self._clear_air_cuts)
        noise = QHBoxLayout()
        noise.addWidget(self._air_cut_names, 1)
        noise.addWidget(self._clear)
        noise.addWidget(add)
        form = QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("Start from", self.base)
        form.addRow("Air cuts", noise)
        return form

    def _add_advanced(self, layout: QVBoxLayout) -> None:
        self.fields: dict[str, QSpinBox | QComboBox] = {}
        box = QWidget(visible=False)
        form = QFormLayout(box)
        for key, (title, choices) in CHOICES.items():
            combo = self.fields[key] = QComboBox()
            for value, text in choices.items():
                combo.addItem(text, value)
            combo.currentIndexChanged.connect(self._describe)
            form.addRow(title, combo)
        for key, (title, low, high) in NUMBERS.items():
            spin = self.fields[key] = QSpinBox(minimum=low, maximum=high)
            spin.valueChanged.connect(self._describe)
            form.addRow(title, spin)
        form.addRow(theme.label("Greyed values come with the model that you start from.", "muted", wrap=True))
        self.advanced = QToolButton(autoRaise=True, arrowType=Qt.ArrowType.RightArrow)
        self.advanced.setText("Advanced")
        self.advanced.setCheckable(True)
        self.advanced.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.advanced.toggled.connect(box.setVisible)
        self.advanced.toggled.connect(self._turn_arrow)
        layout.addWidget(self.advanced)
        layout.addWidget(box)

    def _turn_arrow(self, opened: bool) -> None:
        self.advanced.setArrowType(Qt.ArrowType.DownArrow if opened else Qt.ArrowType.RightArrow)

    def _preset(self) -> Preset:
        return next(PRESETS[key] for key, button in self.presets.items() if button.isChecked())

    def _base_key(self) -> str | None:
        return _key_of(self.base.currentData())

    def _choose_base(self, key: str | None) -> None:
        keys = [_key_of(self.base.itemData(row)) for row in range(self.base.count())]
        self.base.setCurrentIndex(keys.index(key) if key in keys else 0)
        self._apply_base()

    def _apply_preset(self) -> None:
        recipe = self._preset().recipe
        self._fill(dict(recipe) | dict(recipe.settings) | dict(recipe.settings.architecture))
        self._choose_base(recipe.base)

    def _apply_base(self) -> None:
        entry = self.base.currentData()
        if entry:
            self._fill(dict(entry.info.settings.architecture))
        for key in Architecture.model_fields:
            self.fields[key].setEnabled(entry is None)
        self._describe()

    def _fill(self, values: dict[str, Any]) -> None:
        for key in self.fields.keys() & values:
            field = self.fields[key]
            if isinstance(field, QSpinBox):
                field.setValue(values[key])
            else:
                field.setCurrentIndex(field.findData(values[key]))

    def _describe(self) -> None:
        self._air_cut_names.setText(", ".join(cut.path.name for cut in self._air_cuts) or "None (optional)")
        self._clear.setVisible(bool(self._air_cuts))
        try:
            recipe = self.recipe()
        except WallwatchError as error:
            self.valid, text = False, str(error)
        else:
            duration = duration_text(expected_seconds(training_work(recipe, usable_cores())))
            self.valid, text = True, f"{describe_ranges(recipe.ranges)} It takes about {duration} on this computer."
            self.name.setPlaceholderText(recipe.name)
        self.summary.setText(text)
        theme.set_role(self.summary, "body" if self.valid else "warning")
        self.changed.emit()

    def _ask_for_air_cut(self) -> None:
        from gui.import_dialog import ImportDialog

        name, _ = QFileDialog.getOpenFileName(self, "Choose a recording of the machine in air")
        if not name:
            return
        path = Path(name)
        dialog = ImportDialog(path.parent if is_run(path.parent) else path, self)
        if dialog.exec() and dialog.recording:
            self.add_air_cut(AirCut(path=dialog.recording.path, channel=dialog.channel, rate_hz=dialog.rate_hz))
        dialog.deleteLater()

    def _clear_air_cuts(self) -> None:
        self._air_cuts.clear()
        self._describe()


def _key_of(entry: Entry | None) -> str | None:
    return None if entry is None else SHIPPED if entry.shipped else str(entry.path)
