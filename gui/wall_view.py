"""Each mode's shape over the wall, with the tool, the sensors and the metal removed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtGui import QPalette, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QGridLayout, QVBoxLayout, QWidget

from engine.estimation.update import Update
from engine.job import Job
from engine.runs.numbers import value_text
from gui import theme
from gui.background import Background
from gui.wall_drawing import Scene, WallDrawing

if TYPE_CHECKING:
    from engine.estimation.belief import Belief

MOST_SHAPES = 6
NEAR_NODE = 0.15  # A sensor there gets 2 % of the power that the best spot would.
U, V = np.linspace(0, 1, 64), np.linspace(0, 1, 32)
NO_WALL = "Enter the wall's size in the job to see its mode shapes."
KEY = "Colour and grey move opposite ways.  ① sensor"
CUT_KEY = "  ▼ tool  ░ metal removed"
AS_DRAWN = "  Shapes are the drawing's: a saved run does not keep them."


class Shapes(NamedTuple):
    scenes: list[Scene]  # One for each mode.
    unseen: Sequence[int] = ()  # The modes that no sensor feels.
    key: str = ""


class WallView(QWidget):
    def __init__(self, parent: QWidget | None = None, *, count: int = MOST_SHAPES) -> None:
        super().__init__(parent)
        self._job = Job()
        self._stale = False
        self._shown = 1
        self.drawings = [WallDrawing() for _ in range(count)]
        self.warning = theme.label(role="warning", wrap=True)
        self._key = theme.label(role="muted", wrap=True)
        self.setBackgroundRole(QPalette.ColorRole.Base)
        self.setAutoFillBackground(True)
        self._grid = QGridLayout()
        self._grid.setSpacing(0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 0, 4, 4)
        layout.addLayout(self._grid, 1)
        layout.addWidget(self.warning)
        layout.addWidget(self._key)
        self._background = Background(self, deliver_stale=True)
        self._background.done.connect(self._show)
        self._background.failed.connect(self._say)
        self._say(NO_WALL)

    def set_job(self, job: Job) -> None:
        """Show the wall as drawn, until an update says more."""
        self._job, self._stale = job, True
        self._background.cancel()
        if job.wall and self.drawings[0].scene.shape is None:
            self._say("Working out the shapes…")
        if self.isVisible():
            self._show_prior()

    def show_update(self, update: Update) -> None:
        job, belief = self._job, update.belief
        if job.wall is not None:
            self._stale = False
            self._background.run(lambda: _scenes(job, belief, update))

    def showEvent(self, event: QShowEvent) -> None:
        if self._stale:
            self._show_prior()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _show_prior(self) -> None:
        job, self._stale = self._job, False
        if job.wall is None:
            self._say(NO_WALL)
        else:
            self._background.run(lambda: _scenes(job, None, None))

    def _say(self, text: str) -> None:
        self._show(Shapes([Scene(Job(), text)]))

    def _show(self, shapes: Shapes) -> None:
        scenes, unseen, key = shapes
        for drawing, scene in zip(self.drawings, scenes, strict=False):
            drawing.show_scene(scene)
        shown = min(len(scenes), len(self.drawings))
        unseen = [scene.mode for scene in scenes[:shown] if scene.mode in unseen]
        names = ("modes " if len(unseen) > 1 else "mode ") + ", ".join(map(str, unseen))
        self.warning.setText(f"⚠ The sensor is near a node of {names}. Move it to where the shape is darker.")
        self.warning.setVisible(bool(unseen))
        self._key.setText(key)
        if shown != self._shown or not self._grid.count():
            self._shown = shown
            self._arrange()

    def _arrange(self) -> None:
        """In as many columns as make the walls largest."""
        wall = self._job.wall
        aspect = wall.length_mm / wall.height_mm if wall else 1.0
        columns = max(
            range(1, self._shown + 1),
            key=lambda n: min((self.width() / n - 28) / aspect, (self.height() - 40) / -(-self._shown // n) - 44),
        )
        for i, drawing in enumerate(self.drawings):
            self._grid.removeWidget(drawing)
            self._grid.addWidget(drawing, *divmod(min(i, self._shown - 1), columns))
            drawing.setVisible(i < self._shown)


def _scenes(job: Job, belief: Belief | None, update: Update | None) -> Shapes:
    """Without a belief, the shapes are the drawing's."""
    from engine.estimation.belief import Belief

    as_drawn = belief is None
    belief = belief or Belief.of(job)
    shapes = belief.shapes(U, V)
    if shapes is None or not len(shapes):
        return Shapes([Scene(Job(), NO_WALL)])
    if update is None:
        drawn_hz = np.median(belief.draws(256, np.random.default_rng(0)).frequency_hz, axis=0)
        labels = {n: f"about {float(f'{hz:.2g}'):g} Hz" for n, hz in zip(belief.numbers, drawn_hz, strict=True)}
    else:
        labels = {m.number: f"{value_text(m.frequency_hz)} Hz" for m in update.modes}
    removed = tuple(patch[:4] for patch in belief.removed)
    tool = update.tool_position if update else None
    scenes = [
        Scene(job, f"Mode {n}  {labels.get(n, '')}", n, shape / np.abs(shape).max(), removed, tool=tool)
        for n, shape in zip(belief.numbers, shapes, strict=True)
        if np.abs(shape).max() > 0
    ]
    strength = belief.sensor_strength
    # NaN for a sensor that is not on the wall.
    felt = np.ones(len(shapes)) if strength is None else strength[job.vibration_columns].max(axis=0, initial=0)
    unseen = [n for n, share in zip(belief.numbers, felt, strict=True) if share < NEAR_NODE]
    return Shapes(scenes, unseen, KEY + ("" if update is None else AS_DRAWN if as_drawn else CUT_KEY))
