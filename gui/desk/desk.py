"""The page of plots, and the one cursor that ties them together."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHBoxLayout, QSplitter, QTabWidget, QVBoxLayout, QWidget

from engine.dsp.condition import State
from engine.estimation.update import UPDATE_INTERVAL_S, Update
from engine.runs.numbers import clock_text
from engine.worker import TimedAdvice
from gui import theme
from gui.background import Background
from gui.desk.cursor import Cursor
from gui.desk.events_list import EventsList
from gui.desk.mode_table import ModeTable
from gui.desk.parts_plot import PartsPlot
from gui.desk.posterior_plot import PosteriorPlot
from gui.desk.time_plots import OVERLAY_STYLES, Picture, TimePlots
from gui.desk.transport import Transport
from gui.desk.waveform import Waveform
from gui.glance import Glance, GlanceTiles, modes_in_order
from gui.lazy import Lazy
from gui.overview import Overview
from gui.session import Session
from gui.settings import settings
from gui.timeline import Timeline

MOST_PLOTTED_MODES = 4
# A recording is read and analysed far faster than anyone can watch, and drawing takes time from both.
ANALYSIS_REDRAW_S = 0.15
OVERLAY_MARKS = ("····", "-·-·", "-··-")


class Desk(QWidget):
    said = Signal(str)

    def __init__(self, *, replay: QAction, enlarge: QAction) -> None:
        super().__init__()
        self.tiles = GlanceTiles(self)
        self.plots, self.overview, self.transport = TimePlots(), Overview(), Transport(replay)
        self.table, self.posterior, self.waveform = ModeTable(), PosteriorPlot(), Waveform()
        self.parts, self.events = PartsPlot(), EventsList()
        self.panels = {"Lobes": Lazy(_lobes), "Wall": Lazy(_wall), "Response": Lazy(_response)}
        self.instant = theme.label(role="muted")
        self.tabs = QTabWidget()
        for title, panel in {
            "Posterior": self.posterior,
            **self.panels,
            "Parts": self.parts,
            "Events": self.events,
        }.items():
            self.tabs.addTab(panel, title)
        self.tabs.setCornerWidget(theme.tool_button(enlarge))
        enlarge.toggled.connect(self._enlarge)
        self._lay_out()
        for source in (self.plots, self.overview, self.events):
            source.sought.connect(self.seek)
        self.plots.moved.connect(self._look)
        self.table.chosen.connect(self.choose_mode)
        self.tabs.currentChanged.connect(self.redraw)
        self.transport.said.connect(self.said)
        theme.changed.connect(self.redraw)
        self._reader = Background(self, deliver_stale=True)
        self._reader.done.connect(self._take_moment)
        self._reader.failed.connect(self.said)
        self.session: Session | None = None
        self.cursor_ = Cursor((0, 1), live=False)
        self.moment: Update | None = None  # At the cursor.
        self._samples: np.ndarray | None = None
        self._advice: TimedAdvice | None = None  # That which the lobes show.
        self._only: int | None = None
        self._asked: tuple[int, bool] | None = None
        self._drawn: tuple[int, tuple[float, float]] | None = None
        self._moment_drawn = False
        self._ticked_at = self._taken_at = time.monotonic()
        self._version, self._newest_s = 0, 0.0

    def show_session(self, session: Session) -> None:
        self.session, self.cursor_ = session, Cursor(session.span_s, live=session.live)
        self.moment = self._samples = self._only = self._asked = None
        self._version, self._newest_s = session.version, session.timeline.end_s
        self._reader.cancel()
        self.transport.use(session, self.cursor_)
        for panel in self.panels.values():
            panel.set_job(session.job)
        self.plots.fit()
        self.redraw()

    def seek(self, time_s: float) -> None:
        self.cursor_.seek(time_s)
        self.transport.restart_sound()

    def step(self, seconds: float) -> None:
        self.seek(self.cursor_.time_s + seconds)

    def zoom(self, factor: float) -> None:
        self.cursor_.zoom(factor)

    def fit(self) -> None:
        self.plots.fit()
        self._look(-np.inf, np.inf)

    def choose_mode(self, number: int | None) -> None:
        self._only = number
        self.plots.fit()
        self.redraw()

    def set_overlays(self, overlays: list[tuple[str, Timeline]]) -> None:
        if self.session is not None:
            self.session.overlays = overlays[-len(OVERLAY_STYLES) :]
            self.redraw()

    def redraw(self) -> None:
        self._drawn, self._moment_drawn = None, False

    def tick(self) -> None:
        """Move the cursor and fetch its update. This goes on while another page is shown."""
        now, session, cursor = time.monotonic(), self.session, self.cursor_
        elapsed_s, self._ticked_at = now - self._ticked_at, now
        if session is None:
            return
        if session.live or now - self._taken_at >= ANALYSIS_REDRAW_S:
            self._taken_at, self._version, self._newest_s = now, session.version, session.timeline.end_s
        cursor.span_s = session.span_s
        if cursor.following and not session.running and not session.live:
            cursor.park(session.timeline.last_tracked_s(cursor.view_s[1]))
        cursor.advance(elapsed_s, self._newest_s)
        index = int(cursor.time_s / UPDATE_INTERVAL_S + 1e-6)
        analysed = index * UPDATE_INTERVAL_S <= session.timeline.end_s + 1e-6
        if self._asked != (index, analysed):
            self._asked = index, analysed
            if session.latest is not None and session.latest.index == index:
                self._reader.cancel()
                self._take_moment((session.latest, session.latest.samples))
            else:
                self._reader.run(partial(_read, session, cursor.time_s))
        self.transport.refresh()

    def show_glance(self, glance: Glance) -> None:
        session, cursor = self.session, self.cursor_
        self.tiles.show(glance, session)
        if session is None:
            return
        if self._drawn != (self._version, cursor.view_s):
            self._drawn = self._version, cursor.view_s
            self._draw_history(session)
        if not self._moment_drawn:
            self._moment_drawn = True
            self._draw_moment(session)
        if (lobes := self.panels["Lobes"]).isVisible() and (given := session.advice_at(cursor.time_s)) != self._advice:
            self._advice = given
            lobes.panel.show_advice(given.advice if given else None)
        self.plots.show_cursor(cursor.time_s)
        self.overview.show_view(*cursor.view_s, cursor.time_s)
        present = cursor.following and glance.update is not None
        past = session.live and session.running and self.moment is not None and not present
        at = f"Modes at {clock_text(self.moment.time_s)}" if self.moment else "Modes"
        self.instant.setText("Modes now" if session.live and present else at + ", not live" * past)
        theme.set_role(self.instant, "warning" if past else "muted")

    def shut(self) -> None:
        """Remember the layout, and let go of sound and threads."""
        self._enlarge(False)
        stored = settings()
        for key, splitter in self._splitters.items():
            stored.setValue(key, splitter.saveState())
        self.transport.speaker.stop()
        for panel in self.panels.values():
            panel.close_panel()

    def _enlarge(self, on: bool) -> None:
        for card in self._beside_tabs:
            card.setVisible(not on)

    def _look(self, start_s: float, stop_s: float) -> None:
        self.cursor_.look(start_s, stop_s)
        self._drawn = None

    def _take_moment(self, moment: tuple[Update | None, np.ndarray | None]) -> None:
        self.moment, self._samples = moment
        self._moment_drawn = False

    def _draw_history(self, session: Session) -> None:
        timeline, view_s = session.timeline, self.cursor_.view_s
        numbers = [self._only] if self._only else timeline.numbers[:MOST_PLOTTED_MODES]
        overlays = [(other, timeline.first_cut_s - other.first_cut_s) for _, other in session.overlays]
        truth = session.truth(*view_s)
        self.plots.draw(Picture(timeline, session.signal, truth, overlays, self._only, numbers), *view_s)
        self.overview.show_run(timeline, session.signal, session.span_s)
        keys = ["Bands: 90 %. Thin: predicted.", "Dashed: true." * bool(truth)]
        if session.overlays:
            keys = [f"{mark} {name}" for mark, (name, _) in zip(OVERLAY_MARKS, session.overlays, strict=False)]
        self.transport.key.setText(" ".join(keys))
        if self.parts.isVisible():
            self.parts.show_parts(timeline.parts, numbers)
        if self.events.isVisible():
            self.events.show_marks(timeline.marks)

    def _draw_moment(self, session: Session) -> None:
        moment = self.moment
        modes = modes_in_order(moment)
        self.table.show_modes(modes, self._only)
        scale = session.job.sensor[session.column].full_scale or 1
        self.waveform.show_samples(None if self._samples is None else scale * self._samples[0], session.unit)
        self.plots.show_harmonics(moment, session.job.tool.flutes)
        if self.posterior.isVisible():
            truth = session.truth(moment.time_s, moment.time_s) if moment else {}
            true = {n: (t.frequency_hz[0, 0], t.damping_ratio[0, 0]) for n, t in truth.items() if len(t.time_s)}
            self.posterior.show_modes(modes, self._only, true)
        if moment is not None and moment.state != State.FAULT:
            for panel in self.panels.values():
                panel.show_update(replace(moment, samples=None))

    def _lay_out(self) -> None:
        tiles = QHBoxLayout()
        for tile, share in (
            (self.tiles.state, 10),
            (self.tiles.advice, 13),
            (self.tiles.speed, 4),
            (self.tiles.progress, 3),
        ):
            tile.setFixedHeight(72)
            tiles.addWidget(tile, share)
        self.instant.setContentsMargins(8, 2, 0, 0)
        self.table.setMinimumHeight(50)
        self.waveform.setMinimumHeight(70)
        left = QWidget()
        column = QVBoxLayout(left)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(_card(self.plots), 1)
        column.addWidget(_card(self.overview))
        column.addWidget(self.transport)
        table, waveform = _card(self.instant, self.table), _card(self.waveform)
        self._beside_tabs = left, table, waveform
        right = QSplitter(Qt.Orientation.Vertical, handleWidth=6)
        for card in (table, _card(self.tabs), waveform):
            right.addWidget(card)
        right.setSizes([150, 305, 100])
        right.setStretchFactor(1, 1)
        body = QSplitter(handleWidth=6, childrenCollapsible=False)
        body.addWidget(left)
        body.addWidget(right)
        body.setSizes([8200, 5200])
        self._splitters = {"desk/columns": body, "desk/rows": right}
        for key, splitter in self._splitters.items():
            if state := settings().value(key):
                splitter.restoreState(state)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 2)
        layout.addLayout(tiles)
        layout.addWidget(body, 1)


def _read(session: Session, time_s: float) -> tuple[Update | None, np.ndarray | None]:
    update = session.moment(time_s)
    return update, update.samples if update else session.samples_before(time_s)


def _card(*widgets: QWidget) -> QFrame:
    card = QFrame()
    card.setProperty("role", "card")
    layout = QVBoxLayout(card)
    layout.setContentsMargins(2, 2, 2, 2)
    layout.setSpacing(0)
    for widget in widgets:
        layout.addWidget(widget)
    return card


def _lobes() -> QWidget:
    from gui.lobes_panel import LobesPanel

    return LobesPanel()


def _wall() -> QWidget:
    from gui.wall_view import WallView

    return WallView()


def _response() -> QWidget:
    from gui.response_panel import ResponsePanel

    return ResponsePanel()
