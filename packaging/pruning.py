"""What the installers leave out: headers, tests, tools, and the parts of Qt that the window does not use."""

import re
import shutil
from pathlib import Path

# Readline and the linker are GPL-only. The others serve interactive Python, or are part of Windows 10 and later.
CONDA_PACKAGES = {"ld_impl_linux-64", "ncurses", "packaging", "pip", "readline", "setuptools", "tk", "ucrt", "wheel"}
CONDA_PACKAGES |= {"zstd", "libpython"}
PYTHON_FILES = (
    *("conda-meta", "include", "libs", "man", "share/man", "share/doc", "Tools", "Scripts", "compiler_compat"),
    *("lib/pkgconfig", "lib/cmake", "lib/python3.*/config-*", "Library/include", "Library/lib", "Library/bin/*.exe"),
    *("**/*.a", "**/*.pdb", "**/__pycache__", "**/site-packages/*", "**/_test*.pyd", "**/_test*.so"),
    *(f"**/{name}" for name in ("idlelib", "tkinter", "turtledemo", "ensurepip", "lib2to3", "test", "curses")),
    *(f"**/{name}.*" for name in ("_tkinter", "_curses", "_curses_panel", "readline")),
)
LIBRARY_FILES = (
    *("**/tests", "**/*.pyi", "**/*.lib", "**/*.a", "pyqtgraph/examples", "matplotlib/mpl-data/sample_data"),
    *("torch/include", "torch/test", "torch/share", "torch/lib/*test*", "torch/lib/*backend_with_compiler*"),
    *("torch/bin/*[Tt]est*", "torch/bin/protoc*", "torch/bin/upgrader_models", "torch/bin/*.ptl"),
    *("setuptools/*.exe", "fontTools/**/*.c", "**/*.pyx", "**/*.pxd", "shiboken6/include"),
    "_sounddevice_data/**/*asio*",  # Steinberg's terms.
)
# torch requires these, and Wallwatch never makes it import them. They stay, as source without bytecode.
NOT_COMPILED = r"site-packages/(sympy|mpmath|networkx|setuptools|torch/(_dynamo|_inductor|onnx))/"
QT_MODULES = {"Core", "DBus", "Gui", "OpenGL", "OpenGLWidgets", "Svg", "Test", "Widgets", "XcbQpa"}
QT_PLUGINS = {"qwindows", "qxcb", "qoffscreen", "qmodernwindowsstyle", "qsvg", "qsvgicon", "qico", "qjpeg"}
QT_PLUGINS |= {"composeplatforminputcontextplugin", "ibusplatforminputcontextplugin", "qxdgdesktopportal"}
QT_SUPPORT = re.compile(r".*\.py|(lib)?pyside6\.abi3\..*|libicu.*|(msvcp|vcruntime|concrt)140.*\.dll")


def remove(*paths: Path) -> None:
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def prune_python(prefix: Path, records: list[dict]) -> list[dict]:
    """Returns the records of the conda packages that stay."""
    for record in records:
        if record["name"] in CONDA_PACKAGES:
            remove(*(prefix / name for name in record["files"]))
    for pattern in PYTHON_FILES:
        remove(*prefix.glob(pattern))
    remove(*(path for path in prefix.glob("bin/*") if not re.fullmatch(r"python[\d.]*", path.name)))
    # micromamba lays out packages of pure Python for the system that it runs on.
    if (prefix / "python.exe").exists():
        remove(prefix / "lib", prefix / "bin", prefix / "etc")
        # Windows looks for a module's DLLs beside the module, and Library/bin is not on a user's PATH.
        for library in list(prefix.glob("Library/bin/*.dll")):
            if not (prefix / library.name).exists():
                library.rename(prefix / "DLLs" / library.name)
        remove(prefix / "Library" / "bin")
    return [record for record in records if record["name"] not in CONDA_PACKAGES]


def prune_libraries(site: Path) -> None:
    for pattern in LIBRARY_FILES:
        remove(*site.glob(pattern))
    qt = site / "PySide6"
    remove(*(path for path in list(qt.rglob("*")) if path.is_file() and not _qt_needs(path.relative_to(qt))))


def remove_empty_folders(prefix: Path) -> None:
    for folder in sorted((path for path in prefix.rglob("*") if path.is_dir() and not path.is_symlink()), reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()


def _qt_needs(path: Path) -> bool:
    name = path.name.partition(".")[0].removeprefix("lib")
    if "plugins" in path.parts:
        return name in QT_PLUGINS
    if path.parent.as_posix() not in (".", "Qt/lib", "support"):
        return False
    return re.sub(r"^Qt6?", "", name) in QT_MODULES or bool(QT_SUPPORT.fullmatch(path.name))
