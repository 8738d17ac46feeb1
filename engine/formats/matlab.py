"""MAT files up to version 7, which SciPy reads whole."""

import math
from pathlib import Path

import scipy.io

from engine.formats.limits import MAX_LOADED_BYTES, check_size
from engine.formats.table import Table
from engine.formats.variables import Variables


def read_mat(path: Path) -> list[Table]:
    check_size(path, path.stat().st_size, MAX_LOADED_BYTES)
    check_size(path, sum(8 * math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)), MAX_LOADED_BYTES)
    found = Variables(path)
    for name, value in scipy.io.loadmat(path, simplify_cells=True).items():
        if not name.startswith("__") and not isinstance(value, scipy.io.matlab.MatlabOpaque):
            found.add((name,), value)
    return found.tables()
