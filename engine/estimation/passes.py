"""Counts parts and passes, and reckons the tool's place in a pass from the teeth that have gone by."""

from engine.dsp.condition import Condition
from engine.job import Job
from engine.physics.toolpath import ToolPath

# A cut that stops short of this share of a pass was a feed hold. A drawing may be a fifth wrong.
COMPLETE = 0.76
# A measured pass this far from the job's length overrules it. The tool's own arc adds a few per cent.
LENGTH_TOLERANCE = 0.07
# Past these, a tool that has not left the wall has turned round, or has gone round its end.
TURNED, OVERRUN = 1.07, 1.35
# A touch shorter than this is a probe, a chip or a knock.
SHORTEST_PASS_S = 0.4


class PassCounter:
    """Lengths are in teeth, so that a speed override changes nothing."""

    def __init__(self, job: Job, *, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        path, feed_mm = ToolPath.of(job), job.cut.feed_per_tooth_mm
        self.passes = path.passes if path else job.cut.passes
        self._length = job.wall.length_mm / feed_mm if job.wall and feed_mm else None
        self._overrun = TURNED if job.cut.path == "zigzag" else OVERRUN
        self._reckoned = self._length is not None
        self.part = 1
        self.index = 0  # Of the pass being cut or last cut, from 0.
        self.begun = False
        self.placed = True  # The pass's start was seen, so that the tool's place is known.
        self.holds = 0  # How often this pass has been interrupted.
        self.cut_s = 0.0  # All the time spent cutting.
        self._teeth = self._stretch = self._shortfall = 0.0  # In this pass; since the last entry; of the last pass.
        self._tooth_hz = 0.0
        self._sample = self._entry = 0
        self._cutting = self._complete = False

    @property
    def progress(self) -> float:
        """From 0 to a little over 1. Until a pass's length is known, the tool is taken to be half way."""
        if self._complete:
            return 1.0
        return self._teeth / self._length if self._length and self.placed else 0.5 * self.begun

    @property
    def located(self) -> bool:
        return not self.begun or self._complete or (self._length is not None and self.placed)

    @property
    def pass_s(self) -> float | None:
        return self._length / self._tooth_hz if self._length and self._tooth_hz else None

    def follow(self, condition: Condition, sample: int) -> None:
        since, self._sample = self._sample, sample
        self._tooth_hz = condition.tooth_hz or self._tooth_hz
        if condition.in_cut and not self._cutting:
            self._entry = since = min(condition.entry_sample or 0, sample)
            self._enter()
        if condition.in_cut:
            self._travel(sample - since)
            self._check_overrun()
        elif self._cutting:
            left = condition.exit_sample or sample
            self._travel(left - since)
            self._leave((left - self._entry) / self._rate_hz)
        self._cutting = condition.in_cut

    def wait(self, sample: int) -> None:
        """Let samples go by in which another tool works."""
        self._sample, self._cutting = sample, False

    def next_part(self) -> None:
        self.part += self.begun or self.index > 0
        self.index, self._teeth, self._shortfall, self._complete = 0, 0.0, 0.0, False
        self.begun = self._cutting
        self._teeth = self._stretch if self._cutting else 0.0

    def set_pass(self, number: int) -> None:
        """Name the pass being cut or, in air, the next one."""
        self.index = min(max(number, 1), self.passes or number) - 1
        if not self._cutting:
            self._teeth, self._shortfall, self._complete, self.begun = 0.0, 0.0, False, False

    def _travel(self, samples: int) -> None:
        seconds = samples / self._rate_hz
        self.cut_s += max(seconds, 0)
        self._teeth += seconds * self._tooth_hz
        self._stretch += seconds * self._tooth_hz

    def _enter(self) -> None:
        if self._complete:
            self._next_pass(0.0)
        elif self.begun:
            self.holds += 1
        self.begun, self._stretch = True, 0.0
        self.placed = self.placed and self._entry > 0

    def _next_pass(self, teeth: float) -> None:
        self.index += 1
        if self.passes and self.index >= self.passes:
            self.part, self.index = self.part + 1, 0
        self._teeth, self._complete, self.placed, self.holds = teeth, False, True, 0

    def _check_overrun(self) -> None:
        if not (self._length and self._reckoned and self.placed):
            return
        before = self._teeth - self._stretch
        if before > 0.3 * self._length and self._teeth > OVERRUN * self._length:
            # What looked like a feed hold was the end of a pass at a higher feed than the job's.
            self._length = before
            self._next_pass(self._stretch)
        elif self._teeth > self._overrun * self._length:
            self._next_pass(self._teeth - self._length)
            self._stretch = self._teeth

    def _leave(self, seconds: float) -> None:
        if seconds < SHORTEST_PASS_S and self._teeth < 0.25 * (self._length or self._teeth * 5):
            return
        if not self.placed:
            self._complete = True
        elif self._length is None or self._teeth > COMPLETE * self._length:
            self._complete = True
            self._shortfall = max((self._length or 0) - self._teeth, 0)
            differs = self._length is None or abs(self._teeth / self._length - 1) > LENGTH_TOLERANCE
            self._length = self._teeth if differs and not self.holds else self._length
        elif self.index and abs(self._teeth - self._shortfall) < LENGTH_TOLERANCE * self._length:
            # The last pass had only been held near its end, and this was the rest of it.
            self._length += self._shortfall
            self.index, self._complete, self._shortfall = self.index - 1, True, 0.0
