"""The screen at the machine, to be read from two metres away."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from engine.estimation.estimates import Status
from engine.runs.numbers import UNKNOWN, value_text
from gui import theme
from gui.glance import Glance, GlanceTiles, modes_in_order
from gui.overview import Overview
from gui.session import Session
from gui.tiles import Tile

MOST_MODES = 4
RECENT_S = 600  # How much of a live run the strip shows.


class OperatorView(QWidget):
    def __init__(self, commands: list[QAction]) -> None:
        super().__init__()
        self.tiles = GlanceTiles(self)
        self.modes = [Tile() for _ in range(MOST_MODES)]
        self.overview = Overview()
        readouts, modes, buttons = QHBoxLayout(), QHBoxLayout(), QHBoxLayout()
        for tile, share in ((self.tiles.advice, 15), (self.tiles.speed, 7), (self.tiles.progress, 5)):
            readouts.addWidget(tile, share)
        for tile in self.modes:
            modes.addWidget(tile, 1)
        for command in commands:
            button = theme.tool_button(command)
            button.setProperty("role", "large")
            button.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
            buttons.addWidget(button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 4, 8, 4)
        layout.addWidget(self.tiles.state, 17)
        layout.addLayout(readouts, 12)
        layout.addLayout(modes, 8)
        layout.addWidget(self.overview)
        layout.addLayout(buttons)

    def show_glance(self, glance: Glance, session: Session | None) -> None:
        self.tiles.show(glance, session)
        modes = modes_in_order(glance.update)
        for place, tile in enumerate(self.modes):
            tile.setVisible(place < max(len(modes), 1))
        if not modes:
            self.modes[0].set(UNKNOWN, "They appear once the wall rings" * (glance.update is not None), caption="Modes")
        for tile, mode in zip(self.modes, modes, strict=False):
            value, detail = (
                f"{value_text(mode.frequency_hz, most=4)} Hz",
                f"damping {value_text(mode.damping_ratio, 100, most=3)} %",
            )
            if mode.status == Status.LOST:
                value, detail = UNKNOWN, ""
            caption = f"Mode {mode.number}" + f" ({mode.status})" * (mode.status != Status.TRACKED)
            tile.set(value, detail, caption=caption, accent=theme.mode_colour(mode.number))
        if session is not None:
            start_s, stop_s = session.span_s
            span_s = (max(start_s, stop_s - RECENT_S) if session.live else start_s, stop_s)
            self.overview.show_run(session.timeline, session.signal, span_s)
