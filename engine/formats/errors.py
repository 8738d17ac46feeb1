"""Refusals that a caller can answer, and the translation of libraries' own errors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.errors import WallwatchError


class MissingRateError(WallwatchError):
    """The file does not say how fast it was sampled."""

    def __init__(self, path: Path, cause: str = "does not state its sample rate") -> None:
        super().__init__(f"{path} {cause}. Give the rate with --rate HZ.")
        self.cause = cause


class ChooseChannelError(WallwatchError):
    """The channels do not share one clock. `choices` describes each, in the order of their numbers."""

    def __init__(self, path: Path, choices: list[str]) -> None:
        listing = "".join(f"\n  {number}  {choice}" for number, choice in enumerate(choices, 1))
        super().__init__(f"{path} holds channels of different rates or lengths. Choose one with --channel:{listing}")
        self.choices = choices


class SpectrumError(WallwatchError):
    """The file holds a function of frequency."""

    def __init__(self, path: Path, evidence: str) -> None:
        super().__init__(
            f"{path} is a spectrum, not a time signal: {evidence}. "
            "Export the time data instead. A frequency response goes to the tap test (`wallwatch tap`)."
        )


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Around a library's parser. On damaged files they raise anything from KeyError to a bare Exception."""
    try:
        yield
    except WallwatchError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno and error.filename:
            raise WallwatchError(
                f"{path} cannot be opened: {error.strerror}. Check the path and its rights."
            ) from error
        cause = str(error).strip().split("\n")[0][:160] or type(error).__name__
        raise WallwatchError(
            f"{path} is damaged, cut short or not {kind} ({cause}). Copy or export it again."
        ) from error
