"""The probability of chatter over speed and depth with the advised point, and the passes to come."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QStackedWidget, QTabWidget, QVBoxLayout, QWidget

from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice
from engine.estimation.update import Update
from engine.job import Job
from gui import theme
from gui.background import Background

if TYPE_CHECKING:
    from engine.estimation.forecast import PassForecast
    from engine.estimation.lobes import Lobes

# Of the run's time. The map takes a few tenths of a second, and the wall changes slowly.
MAP_INTERVAL_S = 3.0
FORECAST_INTERVAL_S = 5.0
NO_JOB = "Open a recording or start a run to see which speeds and depths chatter."
NO_FORECAST = "A forecast needs a run in progress, and a job with the wall and its passes."
WORKING = "Working it out…"
FORECAST_MODES = 3
LEGEND_ROOM_PX = 96


def _map(job: Job, update: Update, calm: Update | None) -> Lobes:
    from engine.estimation.experience import Experience
    from engine.estimation.lobes import DRAWS, chatter_map

    return chatter_map(job, update, force_scale=Experience.of(job, calm).force_scales(DRAWS))


def _forecast(job: Job, update: Update, calm: Update | None) -> tuple[PassForecast, ...]:
    from engine.estimation.experience import Experience
    from engine.estimation.forecast import DRAWS, forecast

    return forecast(job, update, Experience.of(job, calm).force_scales(DRAWS))


class Page(QStackedWidget):
    """Plots, or a line that says why there are none."""

    def __init__(self, *widgets: QWidget) -> None:
        super().__init__()
        self.message = theme.label(NO_JOB, "muted", wrap=True)
        self.message.setAlignment(Qt.AlignmentFlag.AlignCenter)
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for widget in widgets:
            layout.addWidget(widget, isinstance(widget, theme.Plot))
        self.addWidget(self.message)
        self.addWidget(content)

    def say(self, text: str) -> None:
        self.message.setText(text)
        self.setCurrentIndex(0)


class MapPage(Page):
    def __init__(self) -> None:
        self.plot = theme.Plot("Spindle speed (rpm)", "Axial depth (mm)")
        key = "Red: chatter at the tool's position. Lines: 50 %, 5 % risk. ● now ◆ advised"
        super().__init__(self.plot, theme.label(key, "muted", wrap=True))
        self.plot.setMouseEnabled(False, False)
        self.plot.hideButtons()
        self.image = pg.ImageItem(axisOrder="col-major")
        self.plot.addItem(self.image)
        self.even, self.safe = self.plot.plot(), self.plot.plot()
        self.advised, self.now = pg.ScatterPlotItem(symbol="d", size=16), pg.ScatterPlotItem(symbol="o", size=12)
        self.plot.addItem(self.advised)
        self.plot.addItem(self.now)
        self.restyle()
        theme.changed.connect(self.restyle)

    def restyle(self) -> None:
        c = theme.colours()
        red, _ = theme.state_colours(State.CHATTER)
        self.image.setLookupTable(np.array([(*red.toTuple()[:3], alpha) for alpha in range(200)], np.uint8))  # type: ignore[index]
        self.even.setPen(pg.mkPen(c.text, width=1.5))
        self.safe.setPen(pg.mkPen(c.muted, style=Qt.PenStyle.DashLine))
        for points, colour in ((self.now, c.text), (self.advised, c.accent)):
            points.setBrush(QColor(colour))
            points.setPen(pg.mkPen(c.panel, width=1.5))

    def show_lobes(self, lobes: Lobes) -> None:
        rpm, depth_mm = lobes.rpm, lobes.depth_mm
        wide, high = rpm[1] - rpm[0], depth_mm[1] - depth_mm[0]
        self.image.setImage(lobes.probability, levels=(0, 1))
        self.image.setRect(QRectF(rpm[0] - wide / 2, depth_mm[0] - high / 2, wide * len(rpm), high * len(depth_mm)))
        self.even.setData(rpm, lobes.limit_mm(0.5))
        self.safe.setData(rpm, lobes.limit_mm(0.05))
        self.plot.setRange(xRange=(rpm[0], rpm[-1]), yRange=(0, depth_mm[-1] - high / 4), padding=0)
        self.setCurrentIndex(1)


class ForecastPage(Page):
    def __init__(self) -> None:
        self.modes, self.risk = theme.Plot("", "Shift (%)"), theme.Plot("", "Chatter (%)")
        key = "By pass number: frequency shift, and share in chatter at the present speed."
        super().__init__(self.modes, self.risk, theme.label(key, "muted", wrap=True))
        self.legend = self.modes.addLegend(verSpacing=-4)
        self.legend.setParentItem(self.modes.plotItem)
        self.legend.anchor((1, 0), (1, 0))
        for plot in (self.modes, self.risk):
            plot.plotItem.layout.setContentsMargins(2, 6, LEGEND_ROOM_PX, 2)
            plot.setMouseEnabled(False, False)
            plot.hideButtons()
            plot.getAxis("left").setWidth(48)
        self._passes: tuple[PassForecast, ...] = ()
        theme.changed.connect(self.restyle)

    def restyle(self) -> None:
        if self.currentIndex():
            self.show_passes(self._passes)

    def show_passes(self, passes: tuple[PassForecast, ...]) -> None:
        self._passes = passes
        if not passes:
            self.say(NO_FORECAST)
            return
        numbers = np.array([each.pass_number for each in passes])
        self.modes.clear()
        self.risk.clear()
        self.legend.setLabelTextColor(theme.colours().text)
        for mode, first in list(passes[0].frequency_hz.items())[:FORECAST_MODES]:
            value, low, high = 100 * (np.transpose([each.frequency_hz[mode] for each in passes]) / first.value - 1)
            edges = pg.PlotCurveItem(numbers, low), pg.PlotCurveItem(numbers, high)
            self.modes.addItem(pg.FillBetweenItem(*edges, brush=theme.mode_colour(mode, 60)))
            colour, name = theme.mode_colour(mode), f"Mode {mode}"
            style = {"symbol": "o", "symbolSize": 5, "symbolPen": None, "symbolBrush": colour}
            self.modes.plot(numbers, value, pen=pg.mkPen(colour, width=2), name=name, **style)
        self.risk.setVisible(passes[0].risk is not None)
        heights = [100 * (each.risk or 0) for each in passes]
        step = np.diff(numbers).min(initial=max(np.ptp(numbers), 1))
        red, _ = theme.state_colours(State.CHATTER)
        self.risk.addItem(pg.BarGraphItem(x=numbers, height=heights, width=0.6 * step, brush=red, pen=pg.mkPen(None)))
        self.risk.setYRange(0, 100)
        for plot in (self.modes, self.risk):
            plot.setXRange(numbers[0] - step / 2, numbers[-1] + step / 2, padding=0)
            plot.getAxis("bottom").setTicks([[(n, str(n)) for n in numbers[:: 1 + len(numbers) // 13].tolist()]])
        self.setCurrentIndex(1)


@dataclass
class Refresh:
    """Asks for a page's content again when the cut has moved on."""

    work: Background
    interval_s: float
    asked: tuple[float, object] = (-math.inf, None)

    def due(self, update: Update) -> bool:
        situation = update.part, update.pass_number, bool(update.modes), update.state == State.CHATTER
        if situation == self.asked[1] and 0 <= update.time_s - self.asked[0] < self.interval_s:
            return False
        self.asked = update.time_s, situation
        return True


class LobesPanel(QWidget):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self._job: Job | None = None
        self._update: Update | None = None
        self._calm: Update | None = None  # The last stable instant, unless chatter has followed it.
        self.map, self.forecast, self.tabs = MapPage(), ForecastPage(), QTabWidget()
        self.tabs.addTab(self.map, "Speed and depth")
        self.tabs.addTab(self.forecast, "Passes to come")
        self.tabs.setTabPosition(QTabWidget.TabPosition.South)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 4, 6, 0)
        layout.addWidget(self.tabs)

        self._refresh = [
            Refresh(Background(self, deliver_stale=True), s) for s in (MAP_INTERVAL_S, FORECAST_INTERVAL_S)
        ]
        for refresh, page, show in zip(
            self._refresh, (self.map, self.forecast), (self.map.show_lobes, self.forecast.show_passes), strict=True
        ):
            refresh.work.done.connect(show)
            refresh.work.failed.connect(page.say)
        self.tabs.currentChanged.connect(self._ask)

    def set_job(self, job: Job) -> None:
        self._job, self._update, self._calm = job, None, None
        for refresh in self._refresh:
            refresh.work.cancel()
            refresh.asked = (-math.inf, None)
        self.map.say(NO_JOB)
        self.forecast.say(NO_FORECAST)
        self.map.now.clear()
        self.show_advice(None)

    def show_update(self, update: Update) -> None:
        # In the air the speed is not measured, and the last that was is a better guess than the programmed one.
        last_rpm = self._update.spindle_rpm if self._update else None
        self._update = replace(update, spindle_rpm=update.spindle_rpm or last_rpm)
        if update.state in (State.STABLE, State.CHATTER):
            self._calm = update if update.state == State.STABLE else None
        if self._job and update.spindle_rpm and self._job.cut.axial_depth_mm:
            self.map.now.setData([update.spindle_rpm], [self._job.cut.axial_depth_mm])
        self._ask()

    def show_advice(self, advice: Advice | None) -> None:
        depth_mm = advice and self._job and (advice.depth_mm or self._job.cut.axial_depth_mm)
        if advice and advice.action in (Action.SPEED, Action.DEPTH) and depth_mm:
            self.map.advised.setData([advice.rpm], [depth_mm])
        else:
            self.map.advised.clear()

    def _ask(self) -> None:
        index = self.tabs.currentIndex()
        if self._job and self._update and self._refresh[index].due(self._update):
            page = (self.map, self.forecast)[index]
            if page.message.text() == NO_JOB:
                page.message.setText(WORKING)
            self._refresh[index].work.run(partial((_map, _forecast)[index], self._job, self._update, self._calm))
