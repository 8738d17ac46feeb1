"""Candidates that are no mode of the wall, but a line of the machine's, the cutter's or the sensor's own."""

from engine.arrays import BoolArray, FloatArray
from engine.dsp.steady import are_tones
from engine.estimation.summary import Summary, Window

# A small microphone has resonances of its own above this.
CAPSULE_HZ = 10_500.0
# A decay known to this share of itself is no tone's, and no clamped structure is damped less than the second figure.
CLEAR_DECAY, LIGHTEST_DAMPING = 0.2, 1e-4
# A tool in the metal this much of the time damps every mode past the second figure. Less is a group of harmonics.
ALWAYS_ENGAGED, UNDAMPED = 0.9, 0.002


def forced_in_machine(summary: Summary, window: Window) -> BoolArray:
    hz, damping = summary.reference[:, :2].T
    engaged = bool(window.tooth_hz and window.load and window.load.contact_share > ALWAYS_ENGAGED)
    return ((damping < UNDAMPED) & engaged) | ((hz > CAPSULE_HZ) & (window.kind == "microphone"))


def forced_on_rig(summary: Summary, past: FloatArray, *, rate_hz: float) -> BoolArray:
    """`past` is the unbroken recent signal of one sensor."""
    hz, damping, _, damping_error = summary.reference.T
    decays = (damping > UNDAMPED) & (damping_error < CLEAR_DECAY) & (summary.strength > 0)
    return (are_tones(past, hz, rate_hz=rate_hz) & ~decays) | (damping < LIGHTEST_DAMPING)
