"""Writing a file so that a crash leaves the old content or the new, never a part."""

import os
from contextlib import suppress
from pathlib import Path

from engine.errors import WallwatchError


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise WallwatchError(
            f"{path} cannot be written: {error.strerror}. Check that its folder exists and has room."
        ) from error
