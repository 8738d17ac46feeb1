"""NumPy's NPY and NPZ files. Arrays of objects are pickles, and are never loaded."""

import math
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from engine.errors import WallwatchError
from engine.formats.errors import reading
from engine.formats.limits import MAX_LOADED_BYTES, check_size
from engine.formats.table import Table
from engine.formats.variables import Array, Variables


def read_npy(path: Path) -> list[Table]:
    with path.open("rb") as file:
        shape, fortran, dtype = _header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise WallwatchError(f"{path} holds Python objects, which are not safe to load. Save a plain array of numbers.")
    held = (path.stat().st_size - offset) // max(dtype.itemsize, 1)
    notes: tuple[str, ...] = ()
    if held < math.prod(shape):
        outer = len(shape) - 1 if fortran else 0  # The axis that a cut shortens.
        whole = held // (math.prod(shape) // shape[outer])
        what = "samples" if shape[outer] == max(shape) else "columns"
        notes = (f"The file is cut short: it holds {whole} of its {shape[outer]} {what}.",)
        shape = (*shape[:outer], whole, *shape[outer + 1 :])

    def read(index: tuple[slice, ...]) -> Any:
        with reading(path, "NPY"):
            return np.array(np.memmap(path, dtype, "r", offset, shape, "F" if fortran else "C")[index])

    return [replace(table, notes=notes) for table in Variables(path, [Array(("",), shape, dtype, read)]).tables()]


def read_npz(path: Path) -> list[Table]:
    found = Variables(path)
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise WallwatchError(f"{path} is a workbook or an archive. Save the sheet as CSV, or unpack the archive.")
        check_size(path, sum(member.file_size for member in members), MAX_LOADED_BYTES)
        for member in members:
            with archive.open(member) as file:
                if not _header(file)[2].hasobject:
                    file.seek(0)
                    found.add((member.filename.removesuffix(".npy"),), npy.read_array(file, allow_pickle=False))
    return found.tables()


def _header(file: Any) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    return (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)
