"""A small run with known results, written without a monitor."""

import numpy as np
import soundfile

from engine.dsp.condition import State
from engine.estimation.advice import Action, Advice
from engine.estimation.estimates import Interval, ModeEstimate, Status
from engine.estimation.update import Update
from engine.events import Event, EventKind, Gap
from engine.job import job_from_dict
from engine.runs.run import ModelUse, TimedAdvice, open_run
from engine.runs.writer import RunWriter

RATE_HZ = 8000
SIGNAL = np.random.default_rng(0).integers(-(2**14), 2**14, size=(6 * RATE_HZ, 2)) / 2**15
MARKUP = '<script>alert("ä")</script> & <img src=x>'
FORMULA = "=HYPERLINK(1),\n    -1"
JOB = {
    "name": MARKUP,
    "wall": {"material": "Al 7075", "length_mm": 100, "height_mm": 40, "thickness_mm": 4},
    "tool": {"diameter_mm": 10, "flutes": 3},
    "cut": {"spindle_rpm": 6000, "axial_depth_mm": 2, "radial_depth_mm": 1},
    "sensor": [{"channel": 2, "name": FORMULA, "full_scale": 500, "position": [0, 1]}],
    "limit": [{"mode": 1, "min_frequency_hz": 1500}],
}


def write_sample_run(folder, *, updates=60, trouble=State.CHATTER):
    """Two passes, from 1 to 3 s and from 4 to 6 s, with trouble from 4.5 to 5 s. Mode 1 is at 2000 Hz + 10 Hz/s."""
    soundfile.write(folder / "cut.wav", SIGNAL, RATE_HZ)
    source = {"kind": "file", "name": "cut.wav", "path": str(folder / "cut.wav"), "rate_hz": RATE_HZ}
    source |= {"channels": [["Channel 1", ""], [MARKUP, ""]], "columns": [1], "notes": []}
    (folder / "run").mkdir()
    writer = RunWriter(folder / "run", job_from_dict(JOB), source=source, seed=3)
    writer.add(ModelUse(0, "general", "c0ffee", "cpu", None))
    for index in range(1, updates + 1):
        writer.add(_update(index, trouble))
    writer.add(Event(EventKind.NOTE, 2 * RATE_HZ, MARKUP))
    writer.add(Event(EventKind.NOTE, 3 * RATE_HZ, FORMULA))
    writer.add(TimedAdvice(4.7, Advice(Action.SPEED, "Go to 6600 rpm", "The next lobe is clear.", rpm=6600)))
    writer.save_header(gaps=[Gap(800, 1200, "cable pulled")], notices=["The spindle is slow."], finished=True)
    writer.close()
    return open_run(folder / "run")


def _update(index, trouble):
    cutting, troubled = (index - 1) % 30 >= 10, 45 < index <= 50
    u, hz = ((index - 1) % 30 - 9) / 20, 2000 + index
    modes = (
        ModeEstimate(1, Status.TRACKED, Interval(hz, hz - 1, hz + 1), Interval(0.02, 0.019, 0.021), 3 + u),
        ModeEstimate(2, Status.PREDICTED, Interval(3100, 3000, 3200), Interval(0.01, 0.005, 0.02)),
    )
    return Update(
        index=index,
        time_s=index / 10,
        sample=index * RATE_HZ // 10,
        state=trouble if troubled else State.STABLE if cutting else State.AIR,
        cause="It rings" if troubled else "",
        spindle_rpm=6000.0 if cutting else None,
        chatter_hz=2111.0 if troubled else None,
        in_cut=cutting,
        pass_number=(index + 19) // 30,
        tool_position=(u, 0.9) if cutting else None,
        modes=modes,
        samples=SIGNAL[None, (index - 1) * 800 : index * 800, 1],
    )
