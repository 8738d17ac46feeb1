"""A tap test in progress: samples come in, and the result grows with each hit that has rung out."""

import numpy as np

from engine.arrays import FloatArray
from engine.dsp.hits import Hit, Verdict, find_hits
from engine.estimation.tap import RUNG_OUT, Calibration, TapResult, fit_hits

LONGEST_S = 120.0
RING_OUT_S = (0.7, 4.0)  # The least and the most time given to the last hit.


class LiveTaps:
    """Blocks hold the response, then the hammer if there is one. One thread may add while another assesses."""

    def __init__(self, *, rate_hz: float, clip_level: float | None, calibration: Calibration | None) -> None:
        self._rate_hz, self._clip_level, self._calibration = rate_hz, clip_level, calibration
        self._blocks: list[FloatArray] = []
        self._samples = 0
        self._fitted: list[float] = []
        self._result: TapResult | None = None

    @property
    def full(self) -> bool:
        return self._samples > LONGEST_S * self._rate_hz

    def add(self, block: FloatArray) -> None:
        self._blocks.append(block)
        self._samples += len(block)

    def progress(self) -> tuple[TapResult | None, list[Hit], bool]:
        """The result so far, the hits that have rung out, and whether the last one still rings."""
        hits = self._hits()
        ringing = bool(hits) and self._rings(hits[-1])
        hits = hits[: len(hits) - ringing]
        good = [hit.time_s for hit in hits if hit.verdict == Verdict.GOOD]
        if good != self._fitted:
            self._fitted, self._result = good, None
            self._result = self._fit(hits) if good else None
        return self._result, hits, ringing

    def finish(self) -> tuple[TapResult, list[Hit]]:
        hits = self._hits()
        return self._fit(hits), hits

    def _fit(self, hits: list[Hit]) -> TapResult:
        return fit_hits(hits, rate_hz=self._rate_hz, calibration=self._calibration)

    def _hits(self) -> list[Hit]:
        if not self._samples:
            return []
        response, *force = np.concatenate(self._blocks[:]).T
        return find_hits(response, force[0] if force else None, rate_hz=self._rate_hz, clip_level=self._clip_level)

    def _rings(self, hit: Hit) -> bool:
        age_s = self._samples / self._rate_hz - hit.time_s
        tail = hit.response[-round(0.05 * self._rate_hz) :]
        loud = len(tail) > 0 and np.std(tail) > RUNG_OUT * np.abs(hit.response).max()
        return bool(age_s < RING_OUT_S[0] or (loud and age_s < RING_OUT_S[1]))
