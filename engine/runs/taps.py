"""Tap tests from files: recordings of hits, or frequency responses measured elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from engine.dsp.frf import Response
from engine.dsp.hits import Hit, find_hits, hammer_column
from engine.errors import WallwatchError
from engine.estimation.tap import Calibration, TapResult, fit_hits, fit_response
from engine.formats import Recording, SpectrumError, open_recording, quantity, read_response, si_factor

T = TypeVar("T")

MOST_VALUES = 50_000_000  # Samples times channels in one file: eight minutes of two channels at 51.2 kHz.
SENSOR_KINDS: dict[str | None, str] = {
    **dict.fromkeys(("receptance", "displacement"), "displacement"),
    **dict.fromkeys(("mobility", "velocity"), "velocity"),
    **dict.fromkeys(("accelerance", "acceleration"), "accelerometer"),
    "pressure": "microphone",
}


@dataclass(frozen=True)
class TapSettings:
    """What is not given is taken from the file."""

    channel: int | str | None = None
    force_channel: int | str | None = None
    find_hammer: bool = True
    rate_hz: float | None = None
    sensor: str | None = None
    response_scale: float | None = None  # SI units at a value of 1.
    force_scale: float | None = None


@dataclass(frozen=True)
class _Taps:
    hits: list[Hit]
    rate_hz: float
    hammer: bool
    calibration: Calibration | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Imported:
    response: Response
    calibration: Calibration | None
    notes: tuple[str, ...]


def tap_files(paths: Sequence[Path], settings: TapSettings) -> tuple[TapResult, list[Hit]]:
    """One result from all the files, and every hit found in them."""
    recorded: list[_Taps] = []
    imported: list[_Imported] = []
    for path in paths:
        try:
            recorded.append(_taps(open_recording(path, rate_hz=settings.rate_hz, channel=settings.channel), settings))
        except SpectrumError:
            imported.append(_response(path, settings))
    try:
        if recorded and imported:
            raise WallwatchError("Recordings and frequency responses cannot be averaged. Give one kind at a time.")
        files: Sequence[_Taps | _Imported] = recorded or imported
        calibration = _common([file.calibration for file in files], "units")
        hits = [hit for taps in recorded for hit in taps.hits]
        if imported:
            result = fit_response([file.response for file in imported], calibration=calibration)
        else:
            _common([taps.hammer for taps in recorded], "having a hammer channel")
            rate_hz = _common([float(f"{taps.rate_hz:.6g}") for taps in recorded], "sample rate")
            result = fit_hits(hits, rate_hz=rate_hz, calibration=calibration)
    except WallwatchError as error:
        raise WallwatchError(f"{', '.join(map(str, paths))}: {error}") from error
    notes = dict.fromkeys(note for file in files for note in file.notes)
    return replace(result, notes=(*notes, *result.notes)), hits


def _common(values: Sequence[T], what: str) -> T:
    if len(set(values)) > 1:
        raise WallwatchError(f"The files differ in {what}, so they cannot be averaged. Fit them one at a time.")
    return values[0]


def _response(path: Path, settings: TapSettings) -> _Imported:
    table = read_response(path, channel=settings.channel)
    kind = settings.sensor or SENSOR_KINDS.get(table.kind)
    calibration = Calibration.of(kind, settings.response_scale or table.si_factor, settings.force_scale or 1.0)
    return _Imported(Response(table.frequency_hz, table.values, table.coherence), calibration, table.notes)


def _taps(recording: Recording, settings: TapSettings) -> _Taps:
    path, channels = recording.path, recording.channels
    if recording.samples * len(channels) > MOST_VALUES:
        raise WallwatchError(
            f"{path} holds over {MOST_VALUES:,} values, too many for a tap test. Record the taps alone."
        )
    signals = recording.read()
    response = None if settings.channel is None else recording.column(settings.channel)
    force = None if settings.force_channel is None else recording.column(settings.force_channel)
    others = [column for column in range(len(channels)) if column not in (response, force)]
    notes = recording.notes
    hammer = force
    if force is None and len(channels) > 1 and len(signals):
        found = hammer_column(signals[:, others])
        hammer = None if found is None else others[found]
        if hammer is not None and settings.find_hammer:
            force = hammer
            number, name = f"Channel {force + recording.first_number}", channels[force].name
            notes += (f"{number if name == number else f'{number} ({name})'} is taken for the hammer.",)
    if response is None:
        response = next((column for column in others if column != hammer), force)
    if response is None or response == force:
        raise WallwatchError(f"{path}: the hammer and the response need a channel each. See `wallwatch info`.")
    hits = find_hits(
        signals[:, response],
        None if force is None else signals[:, force],
        rate_hz=recording.rate_hz,
        clip_level=recording.clip_level,
    )
    unit = channels[response].unit
    calibration = Calibration.of(
        settings.sensor or SENSOR_KINDS.get(quantity(unit)),
        settings.response_scale or si_factor(unit),
        None if force is None else settings.force_scale or si_factor(channels[force].unit),
    )
    return _Taps(hits, recording.rate_hz, force is not None, calibration, notes)
