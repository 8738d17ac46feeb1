"""Writing a file so that a crash leaves the old content or the new, never a part."""

import os
import time
from contextlib import suppress
from pathlib import Path

from engine.errors import WallwatchError

# Windows replaces no file that is open, as it is for a moment when a reader or a virus scanner looks at it.
REPLACE_PAUSES_S = (0.01, 0.03, 0.1, 0.3)


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            draft.unlink()
        raise WallwatchError(
            f"{path} cannot be written: {error.strerror}. Check that its folder exists and has room."
        ) from error


def _replace(draft: Path, path: Path) -> None:
    for pause_s in REPLACE_PAUSES_S:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause_s)
    draft.replace(path)
