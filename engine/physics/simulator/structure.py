"""The true modes along one pass: the plate's at a few knots, interpolated, and the extra ones."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray
from engine.physics.simulator.scenario import Scenario

DEFAULT_POSITION = (0.0, 1.0)
SHAPE_POINTS = 65


@dataclass(frozen=True)
class TrueModes:
    """Arrays are (instants, modes): the plate's modes first, then the extra ones."""

    frequency_hz: FloatArray
    damping_ratio: FloatArray
    at_tool: FloatArray
    at_sensors: FloatArray  # (instants, sensors, modes), as each sensor feels them.
    at_knocks: FloatArray


class Structure:
    def __init__(self, scenario: Scenario, part: int, pass_index: int, knots: FloatArray) -> None:
        """`knots` are two or more rising values of progress, at which the plate is solved."""
        self._scenario, self._knots = scenario, knots
        self._grid = np.linspace(knots[0], knots[-1], max(2, round(SHAPE_POINTS * np.ptp(knots)) + 1))
        sensors, path, count = scenario.actual.sensor, scenario.path, len(scenario.modes)
        self._fixed = np.zeros((len(knots), 3 + len(sensors), count))  # Frequency, damping, knocks, each sensor.
        self._tool = np.zeros((len(knots), len(self._grid), count))
        if not count:
            return
        points = [scenario.knocks.position, *(sensor.position or DEFAULT_POSITION for sensor in sensors)]
        points += [path.position(pass_index, p) if path else scenario.knocks.position for p in self._grid]
        deflections = scenario.plate.deflections(*np.transpose(points))
        damping, damping_drift, scale, drift, radiation = np.array(
            [
                (m.damping_ratio, m.damping_drift, m.frequency_scale, m.frequency_drift, m.radiation)
                for m in scenario.modes
            ]
        ).T
        heard = np.where([[sensor.kind == "microphone"] for sensor in sensors], radiation, 1)
        build = (scenario.build, *scenario.parts)[part]
        modes = None
        for k, progress in enumerate(knots):
            solved = scenario.plate.modes(path.patches(pass_index, progress) if path else (), build=build, count=count)
            modes = solved.following(modes) if modes else solved
            shapes, done = deflections @ modes.vectors, (pass_index + progress) / scenario.passes
            self._fixed[k, 0] = modes.frequency_hz * scale * (1 + drift * done)
            self._fixed[k, 1] = damping * (1 + damping_drift * done)
            self._fixed[k, 2] = shapes[0]
            self._fixed[k, 3:] = shapes[1 : 1 + len(sensors)] * heard
            self._tool[k] = shapes[1 + len(sensors) :]

    def at(self, progress: FloatArray) -> TrueModes:
        k, along = _bracket(self._knots, progress)
        g, within = _bracket(self._grid, progress)
        fixed = _mix(self._fixed[k], self._fixed[k + 1], along[:, None])
        before, after = (_mix(self._tool[j, g], self._tool[j, g + 1], within) for j in (k, k + 1))
        at_tool = _mix(before, after, along)
        if extras := self._scenario.extra_modes:
            # Knocks land on the wall, so they reach only what the sensors on it feel.
            rows = np.array(
                [
                    (m.at_tool, m.frequency_hz, m.damping_ratio, m.at_tool * any(m.at_sensors), *m.at_sensors)
                    for m in extras
                ]
            ).T
            rows = np.broadcast_to(rows, (len(progress), *rows.shape))
            at_tool, fixed = np.hstack([at_tool, rows[:, 0]]), np.concatenate([fixed, rows[:, 1:]], axis=2)
        return TrueModes(fixed[:, 0], fixed[:, 1], at_tool, fixed[:, 3:], fixed[:, 2])


def _bracket(grid: FloatArray, values: FloatArray) -> tuple[np.ndarray, FloatArray]:
    place = np.interp(values, grid, np.arange(len(grid)))
    index = np.minimum(place.astype(int), len(grid) - 2)
    return index, (place - index)[:, None]


def _mix(first: FloatArray, second: FloatArray, share: FloatArray) -> FloatArray:
    return first + (second - first) * share
