"""Hands out stored samples at the speed of a clock."""

import math
import time

from engine.sources.source import READ_WAIT_S

# Short beside the update interval, so that pacing adds no visible jitter.
PACED_BLOCK_S = 0.02
FLAT_OUT_BLOCK_S = 0.5


class Pace:
    """`speed` is a multiple of real time: 0 pauses and infinity is flat out. Any thread may set it."""

    def __init__(self, speed: float) -> None:
        self.speed = speed
        self._due = -math.inf

    def wait(self, rate_hz: float, available: int) -> int:
        """Sleep until more samples are due, and say how many of the available ones."""
        speed = self.speed
        if speed == 0:
            time.sleep(READ_WAIT_S)
            return 0
        if math.isinf(speed):
            return min(available, math.ceil(FLAT_OUT_BLOCK_S * rate_hz))
        count = min(available, math.ceil(PACED_BLOCK_S * speed * rate_hz))
        now = time.monotonic()
        # After a pause or a stall, go on from now rather than race to catch up.
        start = self._due if now - self._due < FLAT_OUT_BLOCK_S else now
        self._due = start + count / (speed * rate_hz)
        time.sleep(max(0.0, self._due - now))
        return count
