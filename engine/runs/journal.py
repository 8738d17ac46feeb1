"""Files that stay readable through a kill, a power cut or a full disk."""

import json
import os
from pathlib import Path
from typing import Any

from engine.atomic import write_atomically


class Journal:
    """An unbuffered file that only grows, by whole records."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("ab", buffering=0)
        self.size = self._file.seek(0, os.SEEK_END)

    def append(self, record: bytes) -> None:
        """Write all of the record, or none of it and raise `OSError`."""
        rest = memoryview(record)
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError:
            self._file.truncate(self.size)
            raise
        self.size += len(record)

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()


def whole_lines(path: Path) -> bytes:
    """A journal of lines, without a last one that a power cut left unfinished."""
    data = path.read_bytes()
    return data[: data.rfind(b"\n") + 1]


def replace_json(path: Path, content: dict[str, Any]) -> None:
    """The file holds either its old content or the new, whatever happens."""
    write_atomically(path, json.dumps(content, indent=2).encode())
