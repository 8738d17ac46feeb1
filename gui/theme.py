"""Colours, light and dark, and the plots and labels that wear them."""

import html
from dataclasses import dataclass
from typing import Any, Literal

import pyqtgraph as pg
from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QAction, QColor, QPalette
from PySide6.QtWidgets import QApplication, QLabel, QPushButton, QToolButton

from engine.dsp.condition import State
from engine.runs.colours import MODE_COLOURS, STATE_COLOURS
from gui.axes import Axis

Role = Literal["body", "muted", "heading", "title", "warning", "error"]


@dataclass(frozen=True)
class Colours:
    window: str
    panel: str  # Plots, tables and fields.
    raised: str  # Buttons.
    line: str
    text: str
    muted: str
    accent: str
    good: str
    warning: str
    error: str


LIGHT = Colours(
    "#eef0f3", "#ffffff", "#fafbfc", "#ccd2da", "#1b212a", "#5b6572", "#1f66d0", "#15803d", "#955700", "#c62828"
)
DARK = Colours(
    "#15181d", "#1e2229", "#2b313b", "#3a424e", "#e6e9ee", "#9aa4b2", "#3d7fe0", "#4ade80", "#f5b942", "#ff7b72"
)


class _Theme(QObject):
    changed = Signal()
    colours = LIGHT


_theme = _Theme()
changed = _theme.changed
"""Emitted after a switch between light and dark. Connect a widget's own method, so that it is dropped with it."""


def colours() -> Colours:
    return _theme.colours


def mode_colour(number: int, alpha: int = 255) -> QColor:
    """The colour of a mode, counted from 1, in every panel and both themes."""
    colour = QColor(MODE_COLOURS[(number - 1) % len(MODE_COLOURS)])
    colour.setAlpha(alpha)
    return colour


def state_colours(state: State) -> tuple[QColor, QColor]:
    """A state's background and the text on it."""
    background, text = STATE_COLOURS[state]
    return QColor(background), QColor(text)


def apply(*, dark: bool) -> None:
    """Dress the whole application."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    c = _theme.colours = DARK if dark else LIGHT
    if app.styleSheet():
        app.setStyleSheet("")  # Qt replaces one sheet by another three times slower than this.
    else:
        app.setStyle("Fusion")
    app.setPalette(_palette(c))
    app.setStyleSheet(_style_sheet(c))
    pg.setConfigOptions(background=c.panel, foreground=c.muted)
    changed.emit()


def label(text: str = "", role: Role = "body", *, wrap: bool = False) -> QLabel:
    """A label that shows its text as typed, whatever markup it resembles."""
    widget = QLabel(text)
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setWordWrap(wrap)
    widget.setProperty("role", role)
    return widget


def plain_tip(text: str) -> str:
    """A tool tip that shows its text as typed. Qt has no plain-text setting for those."""
    return f"<p>{html.escape(text)}</p>" if text else ""


def set_role(widget: QLabel, role: Role) -> None:
    if widget.property("role") != role:
        widget.setProperty("role", role)
        widget.style().polish(widget)


def primary_button(text: str) -> QPushButton:
    """The one button of a panel that does the next step."""
    button = QPushButton(text)
    button.setProperty("role", "primary")
    return button


def tool_button(action: QAction) -> QToolButton:
    """A button that follows a command's text, state and tip."""
    button = QToolButton(autoRaise=True)
    button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    button.setDefaultAction(action)
    return button


class Plot(pg.PlotWidget):
    """A plot that follows the theme. Axis titles carry their unit, as in `Plot("Time (s)", "Frequency (Hz)")`."""

    def __init__(
        self, x_title: str, y_title: str, *, bottom: type[Axis] = Axis, left: type[Axis] = Axis, **plot_options: Any
    ) -> None:
        super().__init__(enableMenu=False, axisItems={"left": left("left"), "bottom": bottom("bottom")}, **plot_options)
        for side, title in (("bottom", x_title), ("left", y_title)):
            axis = self.getAxis(side)
            axis.enableAutoSIPrefix(False)
            axis.setLabel(title or None)
        self.plotItem.layout.setContentsMargins(2, 6, 10, 2)
        self.restyle()
        changed.connect(self.restyle)

    def sizeHint(self) -> QSize:
        """Small, since a scrolled panel with wrapped text is laid out at its hint and not at its minimum."""
        return QSize(200, 60)

    def restyle(self) -> None:
        c = colours()
        self.setBackground(c.panel)
        for side in ("bottom", "left", "right", "top"):
            axis = self.getAxis(side)
            axis.setPen(c.line)
            axis.setTickPen(c.muted)
            axis.setTextPen(c.muted)


def _palette(c: Colours) -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(QColor(c.raised), QColor(c.window))
    for colour, roles in (
        (c.panel, (role.Base, role.ToolTipBase)),
        (c.window, (role.AlternateBase,)),
        (c.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (c.muted, (role.PlaceholderText,)),
        (c.line, (role.Mid,)),
        (c.accent, (role.Highlight, role.Link, role.Accent)),
        ("#ffffff", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    faded = QColor(c.muted)
    faded.setAlpha(140)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette


def _style_sheet(c: Colours) -> str:
    return f"""
    QLabel[role="muted"] {{ color: {c.muted}; }}
    QLabel[role="heading"] {{ font-weight: 600; }}
    QLabel[role="title"] {{ font-size: 16pt; font-weight: 600; }}
    QLabel[role="warning"] {{ color: {c.warning}; }}
    QLabel[role="error"] {{ color: {c.error}; }}
    QPushButton {{ background: {c.raised}; border: 1px solid {c.line}; border-radius: 4px; padding: 5px 12px; }}
    QPushButton:hover, QPushButton:focus, QPushButton:checked {{ border-color: {c.accent}; }}
    QPushButton:pressed, QPushButton:checked {{ background: {c.line}; }}
    QPushButton[role="primary"]:enabled {{ background: {c.accent}; border-color: {c.accent}; color: white; }}
    QFrame[role="card"] {{ background: {c.panel}; border: 1px solid {c.line}; border-radius: 6px; }}
    QGroupBox {{ border: 1px solid {c.line}; border-radius: 6px; margin-top: 1.3em; }}
    QGroupBox::title {{ subcontrol-origin: margin; left: 4px; color: {c.muted}; }}
    QTabWidget::pane {{ border: 0; }}
    QTabBar::tab {{ padding: 5px 10px; border: 0; border-bottom: 2px solid transparent; color: {c.muted}; }}
    QTabBar::tab:hover {{ color: {c.text}; }}
    QTabBar::tab:selected {{ border-bottom-color: {c.accent}; color: {c.text}; }}
    QHeaderView::section {{
        background: {c.panel}; color: {c.muted}; border: 0; border-bottom: 1px solid {c.line}; padding: 3px 6px;
    }}
    QToolButton[role="large"] {{
        background: {c.raised}; border: 1px solid {c.line}; border-radius: 6px; padding: 9px; font-size: 12pt;
    }}
    QToolButton[role="large"]:hover, QToolButton[role="large"]:checked {{ border-color: {c.accent}; }}
    QToolButton[role="large"]:pressed, QToolButton[role="large"]:checked {{ background: {c.line}; }}
    QToolButton[role="page"] {{ padding: 5px 8px; border: 0; border-bottom: 3px solid transparent; }}
    QToolButton[role="page"]:hover {{ border-bottom-color: {c.line}; }}
    QToolButton[role="page"]:checked {{ border-bottom-color: {c.accent}; }}
    QFrame[role="card"] QScrollArea, QFrame[role="card"] QScrollArea > QWidget > .QWidget {{ background: {c.panel}; }}
    QToolBar {{ border: 0; spacing: 2px; }}
    QStatusBar::item {{ border: 0; }}
    """
