"""The inputs of this computer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from engine.errors import WallwatchError
from engine.sources.child import Child, Send
from engine.sources.device import CONNECT_S, Device, DeviceSource
from engine.sources.nidaq import PREFIX, ni_devices, stream_ni
from engine.sources.soundcard import sound_cards, stream_sound_card, usual_rate_hz
from engine.sources.source import check_rate


@dataclass(frozen=True)
class DeviceList:
    devices: tuple[Device, ...]
    problems: tuple[str, ...]  # What is missing, such as a driver.


def device_source(name: str, *, rate_hz: float | None = None) -> DeviceSource:
    """The input of that name, or the only one whose name holds it."""
    if rate_hz is not None:
        check_rate(name, rate_hz)
    if name.startswith(PREFIX):
        return DeviceSource(name, partial(stream_ni, name.removeprefix(PREFIX), rate_hz))
    return DeviceSource(name, partial(stream_sound_card, name, rate_hz))


def list_devices() -> DeviceList:
    """Looks afresh each time, which takes about a second."""
    finders = {"The sound system": _sound_cards, "NI-DAQmx": ni_devices}
    children = {name: Child(partial(_send_found, find)) for name, find in finders.items()}
    devices: list[Device] = []
    problems = []
    for name, child in children.items():
        try:
            if (found := child.receive(CONNECT_S)) is None:
                raise WallwatchError(f"{name} does not answer. Restart it, or the computer.")
            devices += found
        except WallwatchError as error:
            problems.append(str(error))
        finally:
            child.kill()
    return DeviceList(tuple(devices), tuple(problems))


def _sound_cards() -> list[Device]:
    return [replace(card, rate_hz=usual_rate_hz(index, card)) for index, card in sound_cards().items()]


def _send_found(find: Callable[[], list[Device]], send: Send) -> None:
    send(find())
