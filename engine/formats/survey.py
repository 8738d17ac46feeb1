"""Looks at a recording as a whole: its levels, and an outline to draw."""

from dataclasses import dataclass

import numpy as np

from engine.arrays import FloatArray, IntArray
from engine.formats.recording import Recording

_BLOCK_VALUES = 1 << 18
_OUTLINE_WINDOW = 2048  # Samples looked at for each point of a long recording's outline.


@dataclass(frozen=True)
class Levels:
    rms: FloatArray  # Per channel, of the samples that are there, offset included.
    missing: IntArray


@dataclass(frozen=True)
class Outline:
    time_s: FloatArray
    low: FloatArray  # (points, channels)
    high: FloatArray


def survey(recording: Recording) -> Levels:
    width = len(recording.channels)
    energy, missing = np.zeros(width), np.zeros(width, dtype=int)
    with np.errstate(all="ignore"):
        for block in recording.blocks(_BLOCK_VALUES // width):
            absent = np.isnan(block)
            if absent.any():
                block[absent] = 0
                missing += absent.sum(axis=0)
            energy += np.einsum("ij,ij->j", block, block)
        return Levels(np.sqrt(energy / (recording.samples - missing)), missing)


def outline(recording: Recording, points: int = 600) -> Outline:
    """The extremes in equal stretches. Of a long recording only the start of each is read, so its cost is bounded."""
    stretch = -(-recording.samples // points)
    starts = np.arange(0, recording.samples, stretch)
    long = stretch > 4 * _OUTLINE_WINDOW
    blocks = (
        (recording.read(start, start + _OUTLINE_WINDOW) for start in starts.tolist())
        if long
        else recording.blocks(stretch)
    )
    extremes = np.array([(np.fmin.reduce(block), np.fmax.reduce(block)) for block in blocks])
    return Outline(starts / recording.rate_hz, extremes[:, 0], extremes[:, 1])
