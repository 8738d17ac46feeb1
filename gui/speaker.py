"""Sound through the default output: a recording to listen to, or the alarm."""

import threading
from collections.abc import Iterator

import numpy as np
from PySide6.QtCore import QObject

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats import Recording
from gui.background import Background

BLOCK_S = 0.05
ALARM_RATE_HZ = 48_000
# A short sweep has no steady line, so a microphone that hears it cannot take it for chatter or a mode.
ALARM_SWEEP_HZ = (700, 2400)
ALARM_SWEEP_S = 0.12
ALARM_PERIOD_S = 1.0


class Speaker(QObject):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work = Background(self)
        self.failed = self._work.failed
        self._stop = threading.Event()

    def play(self, blocks: Iterator[FloatArray], rate_hz: float) -> None:
        """Play short blocks of samples within ±1, in place of what was playing."""
        self.stop()
        stop = self._stop = threading.Event()
        self._work.run(lambda: _play(blocks, rate_hz, stop))

    def stop(self) -> None:
        self._stop.set()
        self._work.cancel()


def sound_of(recording: Recording, column: int, *, start_s: float, swing: float) -> Iterator[FloatArray]:
    """A channel from an instant on. A signal of `swing` peak to peak plays at a comfortable level."""
    offset = None
    for block in recording.blocks(max(round(BLOCK_S * recording.rate_hz), 1), start=round(start_s * recording.rate_hz)):
        signal = block[:, column]
        if offset is None and np.isfinite(signal).all():
            offset = signal.mean()
        yield np.tanh(np.nan_to_num((signal - (offset or 0)) / swing))


def alarm_sound() -> Iterator[FloatArray]:
    count = round(ALARM_SWEEP_S * ALARM_RATE_HZ)
    phase = 2 * np.pi * np.cumsum(np.linspace(*ALARM_SWEEP_HZ, count)) / ALARM_RATE_HZ
    period = np.pad(0.7 * np.sin(phase) * np.hanning(count), (0, round(ALARM_PERIOD_S * ALARM_RATE_HZ) - count))
    while True:
        yield from np.array_split(period, round(ALARM_PERIOD_S / BLOCK_S))


def _play(blocks: Iterator[FloatArray], rate_hz: float, stop: threading.Event) -> None:
    import soxr

    try:
        import sounddevice
    except OSError as error:
        raise WallwatchError(f"No sound can be played: {error}. Install PortAudio (libportaudio2).") from error
    try:
        with sounddevice.OutputStream(channels=1, dtype="float32") as output:
            resampler = soxr.ResampleStream(rate_hz, output.samplerate, 1, dtype="float32")
            for block in blocks:
                if stop.is_set():
                    return
                output.write(resampler.resample_chunk(block.astype(np.float32)))
    except sounddevice.PortAudioError as error:
        raise WallwatchError(f"No sound can be played: {error}. Connect a loudspeaker or headphones.") from error
