"""The colours of modes and states, the same on screen and in reports."""

from engine.dsp.condition import State

# Readable on both backgrounds, and clear of the green, amber and red that mean a state.
MODE_COLOURS = ("#2f8fee", "#e8712f", "#b565e0", "#12a8a8", "#e0559a", "#94a02a", "#7b7ff0", "#b08760")
# Background and text. These never change with the theme: an operator learns them once.
STATE_COLOURS = {
    State.AIR: ("#4b6584", "#ffffff"),
    State.LISTENING: ("#5f6672", "#ffffff"),
    State.STABLE: ("#15803d", "#ffffff"),
    State.WARNING: ("#f5b100", "#1b1500"),
    State.CHATTER: ("#d21f1f", "#ffffff"),
    State.FAULT: ("#7a2bbf", "#ffffff"),
}
