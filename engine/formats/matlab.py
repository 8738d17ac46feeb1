"""MAT files up to version 7, which SciPy reads whole."""

import math
import struct
from pathlib import Path

import scipy.io

from engine.formats.limits import MAX_LOADED_BYTES, check_size
from engine.formats.table import Table
from engine.formats.variables import Variables

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_VALUE_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_COMPLEX_FLAG = 0x800
_VALUE_CLASSES = range(4, 16)  # Text, sparse and numeric matrices, which hold no other matrices.
_SPARSE = 5


def read_mat(path: Path) -> list[Table]:
    check_size(path, path.stat().st_size, MAX_LOADED_BYTES)
    _check_tags(path.read_bytes())
    check_size(path, sum(8 * math.prod(shape) for _, shape, _ in scipy.io.whosmat(path)), MAX_LOADED_BYTES)
    found = Variables(path)
    for name, value in scipy.io.loadmat(path, simplify_cells=True).items():
        if not name.startswith("__") and not isinstance(value, scipy.io.matlab.MatlabOpaque):
            found.add((name,), value)
    return found.tables()


def _check_tags(content: bytes) -> None:
    """SciPy crashes the whole program where it expects numbers and a damaged tag gives it another type."""
    if order := {b"IM": "<", b"MI": ">"}.get(content[_HEADER_BYTES - 2 : _HEADER_BYTES]):
        _types(memoryview(content)[_HEADER_BYTES:], order)


def _types(elements: memoryview, order: str) -> list[int]:
    types = []
    while len(elements) >= 8:
        kind, size = struct.unpack_from(f"{order}II", elements)
        if kind >> 16:  # Up to four bytes of data, inside the tag.
            kind, size = kind & 0xFFFF, 0
        elif kind == _MATRIX and size:
            parts = _types(elements[8 : 8 + size], order)
            (flags,) = struct.unpack_from(f"{order}I", elements, 16)
            # Flags, dimensions, name and values; then an imaginary part, and a sparse matrix's two indices.
            expected = 4 + bool(flags & _COMPLEX_FLAG) + 2 * (flags & 0xFF == _SPARSE)
            if flags & 0xFF in _VALUE_CLASSES and (len(parts) < expected or not set(parts) <= _VALUE_TYPES):
                raise ValueError("a variable's parts do not match its header")
        types.append(kind)
        elements = elements[8 + size + (0 if kind == _COMPRESSED else -size % 8) :]
    return types
