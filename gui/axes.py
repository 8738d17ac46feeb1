"""Plot axes with round ticks that never run together. They also cost a fraction of pyqtgraph's own to work out."""

import math

import pyqtgraph as pg

from engine.runs.numbers import clock_text

Ticks = list[tuple[float, list[float]]]

ROUND_STEPS = (1, 2, 5, 10)
LEAST_GAP_PX = {"left": 17, "bottom": 62}
MOST_TICKS = 10
CLOCK_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)


class Axis(pg.AxisItem):
    def tickValues(self, low: float, high: float, size: float) -> Ticks:
        low, high = sorted((low, high))
        if not (0 < high - low < math.inf and size > 0):
            return []
        step = self._step((high - low) * max(LEAST_GAP_PX[self.orientation] / size, 1 / MOST_TICKS))
        return [(step, [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)])]

    def _step(self, least: float) -> float:
        power = 10.0 ** math.floor(math.log10(least))
        return next((step * power for step in ROUND_STEPS if step * power >= least), least)


class ClockAxis(Axis):
    """Seconds, written as alarms and notes write them."""

    def _step(self, least: float) -> float:
        return next((step for step in CLOCK_STEPS_S if step >= least), 3600 * math.ceil(least / 3600))

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [clock_text(value).removesuffix(".0" * (spacing >= 1)) for value in values]


class LogAxis(Axis):
    """Plain numbers at 1, 2 and 5 on an axis of logarithms, or evenly spaced ones when it spans little."""

    def tickValues(self, low: float, high: float, size: float) -> Ticks:
        low, high = max(low, -6), min(high, 3)
        if high - low < 0.8:
            # The ticks at the top are the closest together.
            ticks = super().tickValues(10**low, 10**high, size * 10 ** ((low - high) / 2))
            return [(step, [math.log10(value) for value in values if value > 0]) for step, values in ticks]
        steps = ROUND_STEPS[:3] if size / (high - low) > 55 else ROUND_STEPS[:1]
        values = [power + math.log10(step) for power in range(math.floor(low), int(high) + 1) for step in steps]
        return [(1, [value for value in values if low <= value <= high])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [f"{10**value:.4g}" for value in values]
