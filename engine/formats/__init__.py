"""One reader per file format, all returning one recording type."""

from engine.formats.errors import ChooseChannelError, MissingRateError, SpectrumError
from engine.formats.opening import SUFFIXES, open_recording
from engine.formats.recording import Channel, Recording
from engine.formats.response import Response, read_response
from engine.formats.units import quantity, si_factor

__all__ = [
    "SUFFIXES",
    "Channel",
    "ChooseChannelError",
    "MissingRateError",
    "Recording",
    "Response",
    "SpectrumError",
    "open_recording",
    "quantity",
    "read_response",
    "si_factor",
]
