"""The plate's side of the tracker: it carries the frequencies along the tool path, and keeps the shapes."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import BoolArray, FloatArray
from engine.estimation.drifts import Drifts
from engine.estimation.shapes import ShapeLearner
from engine.estimation.wall_model import AHEAD, LENGTH, THICKNESS, UNKNOWNS, USUAL, USUAL_SD, Place, WallModel
from engine.physics.plate import PlateModes

# The slopes hold until an unknown has moved this far.
RELINEARISE = 0.3 * USUAL_SD
# Over this much progress the frequencies follow parabolas, and the plate need not be solved again.
SHORT_STRIDE = 0.06
# How far the tool may stray from its reckoned place within one pass, and from one pass's entry to the next.
AHEAD_DRIFT_SD, AHEAD_ENTRY_SD = 0.003, 0.003
# The same after a feed hold, whose ends are unclear, and in the first pass over a wall whose length is in doubt.
AHEAD_HOLD_SD, AHEAD_DOUBT_SD = 0.03, 0.15
# Past these the wall is not as drawn, in the logarithms of its thickness and length.
WRONG_THICKNESS, WRONG_LENGTH = 0.1, 0.06
# A mode with less than this share of its largest deflection at the tool is hardly excited.
NODE_SHARE = 0.3
ALONG_A_PASS = np.linspace(0, 1, 5)


class Guide:
    """`frequency` is the tracker's filter, whose shared unknowns are the plate's."""

    def __init__(self, model: WallModel, frequency: Drifts, shapes: ShapeLearner) -> None:
        self.model, self._frequency, self._shapes = model, frequency, shapes
        self.solution = model.solve(frequency.mean[:UNKNOWNS], Place())
        self.located = True
        self._place = Place()
        self._slid: FloatArray = np.zeros(model.count)  # The change since the solution's place.
        self._bend: FloatArray = np.zeros(model.count)  # Its second derivative by progress.
        self._pace, self._holds, self._strayed = 0.0, 0, False
        self._largest = np.ones(model.count)

    @property
    def modes(self) -> PlateModes:
        """With the learnt shapes."""
        return self._shapes.apply(self.solution.modes)

    @property
    def tool_position(self) -> tuple[float, float] | None:
        return self.model.tool_position(self._place, self._frequency.mean[AHEAD]) if self.located else None

    @property
    def pace(self) -> float:
        """How fast the log frequencies change with progress around here."""
        return self._pace

    @property
    def drawing_is_wrong(self) -> bool:
        return bool(np.any(np.abs(self._frequency.mean[[THICKNESS, LENGTH]]) > (WRONG_THICKNESS, WRONG_LENGTH)))

    def move(self, place: Place, *, located: bool, holds: int) -> FloatArray:
        """Carry the frequencies to a new place, and return how far they went."""
        before, frequency, was = self.solution, self._frequency, self._place
        if place == was or self.model.path is None:
            return np.zeros(self.model.count)
        self._place = place
        new_pass = place.pass_index != was.pass_index or was.progress == 0
        stride, slid = place.progress - before.place.progress, self._slid
        if not new_pass and holds == self._holds and located == self.located and abs(stride) < SHORT_STRIDE:
            self._slid = (before.slopes[:, AHEAD] + self._bend * stride / 2) * stride
            frequency.couple(self._slid - slid, 0 * before.slopes)
            return self._slid - slid
        self._slid = 0 * slid
        if new_pass and self._strayed:
            frequency.restate(AHEAD, USUAL[AHEAD], USUAL_SD[AHEAD])
        unknowns = frequency.mean[:UNKNOWNS]
        # Only a difference between two solutions about the same unknowns is free of the linearisation's error.
        if np.any(np.abs(self.model.bounded(unknowns) - before.unknowns) > RELINEARISE):
            before = self.model.solve(unknowns, before.place, before.modes)
        after = self.solution = self.model.solve(before.unknowns, place, before.modes)
        change = after.predict(unknowns) - before.predict(unknowns) - slid
        frequency.couple(change, after.slopes - before.slopes)

        step = abs(stride) * (not new_pass)
        self._bend = (after.slopes - before.slopes)[:, AHEAD] / stride if step >= SHORT_STRIDE else 0 * slid
        held, doubt = holds > self._holds, place.pass_index == 0 and self.drawing_is_wrong
        self._holds, self._strayed = holds, held or doubt or (self._strayed and not new_pass)
        drift = (AHEAD_DOUBT_SD if doubt else AHEAD_DRIFT_SD) ** 2 * step
        variance = drift + AHEAD_ENTRY_SD**2 * new_pass + AHEAD_HOLD_SD**2 * held
        frequency.wander(AHEAD, variance, after.slopes[:, AHEAD])
        if not (located and self.located):
            frequency.loosen(change**2)
        self.located = located
        pace = float(np.sqrt(np.mean(after.slopes[:, AHEAD] ** 2)))
        self._pace = max(pace, self._pace * (1 - step)) if pace else self._pace
        if new_pass:
            self._shapes.loosen()
            self._largest = np.abs(self._along(ALONG_A_PASS.tolist())).max(axis=1)
        return change

    def learn_shapes(self, strengths: dict[int, float], passed: Sequence[float]) -> None:
        """From each mode's kick while the tool went by these points of the pass."""
        if self.model.path and self.located and len(passed) > 1 and strengths:
            along = self._along(passed)
            for mode, strength in strengths.items():
                self._shapes.learn(mode, strength, along, self._largest[mode])

    def on_node(self) -> BoolArray:
        if self.model.path is None or not self.located:
            return np.zeros(self.model.count, bool)
        return np.abs(self._along([self._place.progress])[:, 0]) < NODE_SHARE * self._largest

    def _along(self, progress: Sequence[float]) -> FloatArray:
        index, ahead = self.solution.place.pass_index, self._frequency.mean[AHEAD]
        points = np.array([self.model.tool_position(Place(index, p), ahead) for p in progress])
        return self.solution.modes.at(*points.T)
