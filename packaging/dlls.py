"""Checks, without Windows, that a payload's native files find the DLLs and functions that they import."""

from functools import cache
from pathlib import Path

import pefile

# Part of every desktop Windows from 10 (1809) on, which Qt needs anyway.
WINDOWS_DLLS = """
    advapi32 authz bcrypt bcryptprimitives cabinet comctl32 comdlg32 crypt32 d3d11 d3d12 d3d9 d3dcompiler_47 dbghelp
    dwmapi dwrite dxgi gdi32 icuuc imagehlp imm32 iphlpapi kernel32 mpr mscms msi msvcrt netapi32 ntdll ole32 oleaut32
    pdh powrprof psapi rpcrt4 setupapi shell32 shlwapi uiautomationcore user32 userenv uxtheme version winmm wintrust
    ws2_32 wtsapi32
"""
DRIVER_DLLS = ("nvcuda.dll",)
# Numba tries this threading layer only for parallel loops, which we have none of, and does without it.
OPTIONAL = {"tbb12.dll"}
# Folders that a package adds to the search path, besides the `NAME.libs` that repaired wheels have.
ADDED = {"torch": ("torch/lib",), "functorch": ("torch/lib",), "PySide6": ("PySide6", "shiboken6")}
IMPORTS, EXPORTS = (pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"] for name in ("IMPORT", "EXPORT"))
MOST_SYMBOLS = 1_000_000


def unresolved(runtime: Path) -> list[str]:
    problems = []
    known = {f"{name}.dll" for name in WINDOWS_DLLS.split()} | {*DRIVER_DLLS, *OPTIONAL}
    for file in sorted(path for path in runtime.rglob("*") if path.suffix in (".dll", ".pyd", ".exe")):
        reachable = {path.name.lower(): path for folder in _search_path(file, runtime) for path in folder.glob("*.*")}
        for name, functions in _imports(file).items():
            if name in reachable:
                if absent := functions - _exports(reachable[name]):
                    problems.append(f"{file.relative_to(runtime)} needs {min(absent).decode()}, which {name} lacks")
            elif name not in known and not name.startswith("api-ms-win-"):
                problems.append(f"{file.relative_to(runtime)} needs {name}")
    return problems


def _search_path(file: Path, runtime: Path) -> list[Path]:
    """The last folder wins."""
    site = runtime / "Lib/site-packages"
    package = file.relative_to(site).parts[0] if file.is_relative_to(site) else ""
    return [*(site / folder for folder in ADDED.get(package, ())), site / f"{package}.libs", runtime, file.parent]


def _imports(file: Path) -> dict[str, set[bytes]]:
    with pefile.PE(file, fast_load=True) as image:
        image.parse_data_directories([IMPORTS])
        # pefile cuts long names short, and C++ has longer ones.
        return {
            entry.dll.decode().lower(): {f.name[: pefile.MAX_IMPORT_NAME_LENGTH] for f in entry.imports if f.name}
            for entry in getattr(image, "DIRECTORY_ENTRY_IMPORT", ())
        }


@cache
def _exports(file: Path) -> set[bytes]:
    with pefile.PE(file, fast_load=True, max_symbol_exports=MOST_SYMBOLS) as image:
        image.parse_data_directories([EXPORTS])
        symbols = image.DIRECTORY_ENTRY_EXPORT.symbols if hasattr(image, "DIRECTORY_ENTRY_EXPORT") else ()
        return {symbol.name[: pefile.MAX_IMPORT_NAME_LENGTH] for symbol in symbols if symbol.name}
