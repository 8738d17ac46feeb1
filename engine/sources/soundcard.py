"""Sound cards, through PortAudio."""

import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from engine.arrays import FloatArray
from engine.errors import WallwatchError
from engine.formats.recording import Channel, find_channel
from engine.job import Sensor
from engine.sources.child import Send
from engine.sources.device import Chunk, Device
from engine.sources.source import SourceInfo

# Sound servers report 44.1 kHz whatever they run at, and nearly all run at this.
USUAL_RATE_HZ = 48000
# How long the driver can hold samples while this process is not scheduled. It hands over a quarter at a time,
# which is most of the delay from the sensor to the screen.
BUFFER_S = 0.12


def sound_cards() -> dict[int, Device]:
    """The inputs, by PortAudio's index."""
    sd = _sounddevice()
    inputs = [card for card in sd.query_devices() if card["max_input_channels"] > 0]
    # Windows lists each card once for every audio system.
    listed = Counter(card["name"] for card in inputs)
    return {
        card["index"]: Device(
            card["name"] + (f", {sd.query_hostapis(card['hostapi'])['name']}" if listed[card["name"]] > 1 else ""),
            "sound card",
            card["max_input_channels"],
            card["default_samplerate"],
        )
        for card in inputs
    }


def usual_rate_hz(index: int, card: Device) -> float:
    sd = _sounddevice()
    try:
        sd.check_input_settings(index, channels=min(card.channels, 2), dtype="float32", samplerate=USUAL_RATE_HZ)
    except sd.PortAudioError:
        return card.rate_hz
    return max(card.rate_hz, USUAL_RATE_HZ)


def stream_sound_card(name: str, rate_hz: float | None, sensors: Sequence[Sensor], send: Send) -> None:
    sd = _sounddevice()
    index, card = _find(name)
    inputs = tuple(Channel(f"Input {number}") for number in range(1, card.channels + 1))
    columns = tuple(find_channel(Path(card.name), inputs, sensor.channel) for sensor in sensors)
    kept = max(columns) + 1
    rate_hz = rate_hz or usual_rate_hz(index, card)
    finished = threading.Event()

    def deliver(samples: FloatArray, _frames: int, _time: Any, status: Any) -> None:
        # An underflow means that PortAudio has put zeros in the place of samples.
        if status.input_underflow:
            samples = samples * float("nan")
        send(Chunk(samples[:, :kept].copy(), time.monotonic(), after_loss=bool(status.input_overflow)))

    try:
        stream = sd.InputStream(
            device=index,
            # Asked for one channel, a sound server mixes left and right.
            channels=max(kept, min(card.channels, 2)),
            samplerate=rate_hz,
            dtype="float32",
            latency=BUFFER_S,
            callback=deliver,
            finished_callback=finished.set,
        )
        channels = tuple((channel.name, channel.unit) for channel in inputs[:kept])
        send(SourceInfo("sound card", card.name, float(stream.samplerate), channels, columns, clip_level=1.0))
        stream.start()
    except sd.PortAudioError as error:
        raise WallwatchError(
            f'The sound card "{card.name}" cannot record {kept} channel(s) at {rate_hz:g} Hz: {error.args[0]}. '
            f"Close other programs that use it, or try its own rate, {card.rate_hz:g} Hz."
        ) from error
    finished.wait()
    raise WallwatchError("The sound card has been disconnected. Check the device and its cable")


def _find(name: str) -> tuple[int, Device]:
    cards = sound_cards()
    exact = [(index, card) for index, card in cards.items() if card.name == name]
    found = exact or [(index, card) for index, card in cards.items() if name.casefold() in card.name.casefold()]
    if len(found) == 1 or exact:
        return found[0]
    if found:
        names = "; ".join(card.name for _, card in found)
        raise WallwatchError(f'"{name}" fits several inputs. Give one of: {names}.')
    names = "; ".join(card.name for card in cards.values())
    fix = f"Give one of: {names}." if names else "No sound card was found: connect one."
    raise WallwatchError(f'There is no input "{name}". {fix} `wallwatch devices` lists all inputs.')


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise WallwatchError(
            "Sound cards need the PortAudio library, which is missing. On Debian or Ubuntu, install libportaudio2."
        ) from error
    return sounddevice
