"""The parts of the installers' build that decide what goes in."""

import shutil
from importlib.resources import files

import pytest
from packaging.requirements import Requirement

import licences
import payload
import pruning
from windows.system_path import changed


def lay_out(site, name, version="1.0", requires=(), licence="MIT", licence_text=None):
    (info := site / f"{name}-{version}.dist-info").mkdir(parents=True)
    lines = [f"Name: {name}", f"Version: {version}", f"License: {licence}", *(f"Requires-Dist: {r}" for r in requires)]
    (info / "METADATA").write_text("\n".join(lines))
    if licence_text:
        (info / "LICENSE").write_text(licence_text)
        (info / "RECORD").write_text(f"{info.name}/LICENSE,,\n")


def test_requirements_are_followed_for_the_target_system_and_its_extras(tmp_path):
    lay_out(tmp_path, "torch", requires=['toolkit[blas]; platform_system == "Linux"', 'colorama; os_name == "nt"'])
    lay_out(tmp_path, "toolkit", requires=['blas==2; extra == "blas"', 'fft; extra == "fft"'])
    asked = [Requirement("torch")]
    assert payload.unmet(asked, tmp_path, payload.LINUX) == ["blas==2"]
    assert payload.unmet(asked, tmp_path, payload.WINDOWS) == ["colorama"]


def test_a_version_that_another_library_refuses_stops_the_build(tmp_path):
    lay_out(tmp_path, "numba", requires=["numpy<2"])
    lay_out(tmp_path, "numpy", "2.4")
    with pytest.raises(SystemExit, match="numpy<2"):
        payload.unmet([Requirement("numba")], tmp_path, payload.WINDOWS)


def test_every_library_needs_its_licence_text(tmp_path):
    lay_out(tmp_path, "rich", licence_text="Permission is hereby granted")
    licences.write(tmp_path / "all.txt", [], tmp_path)
    assert "rich 1.0: MIT" in (text := (tmp_path / "all.txt").read_text()) and "Permission is hereby" in text
    lay_out(tmp_path, "bare")
    with pytest.raises(SystemExit, match="bare"):
        licences.write(tmp_path / "all.txt", [], tmp_path)


def test_pruning_keeps_what_the_window_loads_on_both_systems(tmp_path):
    kept = {"QtCore.pyd", "Qt6Core.dll", "plugins/platforms/qwindows.dll", "Qt/lib/libQt6XcbQpa.so.6", "__init__.py"}
    for name in (*kept, "Qt6Quick.dll", "designer.exe", "Qt/plugins/platforms/libqvnc.so", "qml/Core.py"):
        (path := tmp_path / "PySide6" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    pruning.prune_libraries(tmp_path)
    qt = tmp_path / "PySide6"
    assert {path.relative_to(qt).as_posix() for path in qt.rglob("*") if path.is_file()} == kept


def test_a_missing_dll_and_a_missing_function_are_found(tmp_path, monkeypatch):
    dlls = pytest.importorskip("dlls")
    shutil.copy(files("distlib") / "t64.exe", tmp_path)  # It imports from kernel32 and shlwapi.
    assert dlls.unresolved(tmp_path) == []
    monkeypatch.setattr(dlls, "WINDOWS_DLLS", "kernel32")
    assert dlls.unresolved(tmp_path) == ["t64.exe needs shlwapi.dll"]
    shutil.copy(tmp_path / "t64.exe", tmp_path / "shlwapi.dll")
    assert all(problem.endswith("which shlwapi.dll lacks") for problem in dlls.unresolved(tmp_path) or ["none"])


def test_the_path_gets_the_folder_once_and_comes_back_as_it_was():
    path, folder = "%SystemRoot%;" + "C:\\long;" * 500, r"C:\Program Files\Wallwatch\bin"
    added = changed(changed(path, folder, add=True), folder, add=True)
    assert added == f"{path};{folder}"
    assert changed(added, folder.upper(), add=False) == path
