"""HDF5, and MAT 7.3, which is HDF5. Datasets stay on disk and are read a block at a time."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from engine.formats.errors import reading
from engine.formats.limits import MAX_CHANNELS
from engine.formats.table import Table
from engine.formats.variables import Array, Name, Variables

_MAX_DEPTH = 16
_MAX_FACT_SIZE = 1024


def read_hdf5(path: Path) -> list[Table]:
    found = Variables(path)
    with h5py.File(path, "r") as file:
        _walk(found, (), file)
    return found.tables()


def _walk(found: Variables, name: Name, node: Any) -> None:
    found.visit()
    if len(name) > _MAX_DEPTH or "MATLAB_object_decode" in node.attrs or "MATLAB_empty" in node.attrs:
        return
    for key in node.attrs:
        if not key.startswith(("MATLAB_", "H5PATH")) and (node.attrs.get_id(key).shape or ()) <= (MAX_CHANNELS,):
            value = np.asarray(node.attrs[key])
            if value.dtype.kind in "USO" or value.size == 1:
                found.add((*name, key), value)
    if isinstance(node, h5py.Group):
        for key in node:
            # Links lead to data that are listed elsewhere, or into other files.
            if not key.startswith("#") and isinstance(node.get(key, getlink=True), h5py.HardLink):
                _walk(found, (*name, key), node[key])
    elif isinstance(node, h5py.Dataset) and node.size:
        _dataset(found, name, node)


def _dataset(found: Variables, name: Name, node: Any) -> None:
    small = node.size <= _MAX_FACT_SIZE
    if _is_matlab_text(node):
        if small:
            found.add(name, _matlab_text(node))
    elif h5py.check_ref_dtype(node.dtype):  # A MATLAB cell array, or a field of a struct array.
        items = [node.file[reference] for reference in np.ravel(node[()]) if reference] if small else []
        if all(_is_matlab_text(item) and item.size <= _MAX_FACT_SIZE for item in items):
            found.add(name, [_matlab_text(item) for item in items])
            return
        in_struct = "MATLAB_class" not in node.attrs and len(name) > 1
        for number, item in enumerate(items, 1):
            own = (*name[:-2], f"{name[-2]} {number}", name[-1]) if in_struct else (*name[:-1], f"{name[-1]} {number}")
            if item != node:
                _walk(found, own, item)
    elif node.size == 1 or (small and node.dtype.kind in "SO"):
        found.add(name, node[()])
    else:
        path, location = found.path, node.name

        def read(index: tuple[slice, ...]) -> Any:
            with reading(path, "HDF5"), h5py.File(path, "r") as file:
                return file[location][index]

        found.arrays.append(Array(name, node.shape, node.dtype, read))


def _is_matlab_text(node: Any) -> bool:
    return bool(node.attrs.get("MATLAB_class") == b"char")


def _matlab_text(node: Any) -> str:
    return "" if "MATLAB_empty" in node.attrs else node[()].T.astype("<u2").tobytes().decode("utf-16-le", "replace")
