"""Builds the Windows installer, on Linux."""

import io
import shutil
import sys
import zipfile
from importlib.resources import files
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QSize
from PySide6.QtGui import QImageReader

import dlls
import payload
import pruning
from payload import HERE, ROOT

INSTALLED_AT = r"C:\Program Files\Wallwatch\runtime"
MAX_PATH = 259
# The launcher stub, the interpreter and the module of each command.
COMMANDS = {
    "wallwatch": ("t64.exe", "python.exe", "engine.cli"),
    "wallwatch-gui": ("w64.exe", "pythonw.exe", "gui.app"),
}
ICON_PX = 256


def main() -> None:
    options = payload.parse_options(__doc__, "makensis")
    tree = options.work / "windows"
    runtime = tree / "runtime"
    version = payload.assemble(payload.WINDOWS, runtime, INSTALLED_AT, options)
    shutil.copy(HERE / "windows/system_path.py", runtime)
    shutil.copy(ROOT / "LICENSE", runtime / "LICENSE.txt")
    pruning.remove(runtime / "manual")
    shutil.copytree(ROOT / "docs", runtime / "manual/docs", ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    shutil.copy(ROOT / "README.md", runtime / "manual")
    write_icon(runtime / "wallwatch.ico")
    for command, parts in COMMANDS.items():
        (tree / f"{command}.exe").write_bytes(launcher(*parts))
    if problems := [*dlls.unresolved(runtime), *path_problems(runtime)]:
        sys.exit("\n".join(["The payload would not work on Windows:", *problems]))
    print("Every DLL and function that the payload imports is in it, or is part of Windows 10.", flush=True)
    installer = options.out / f"wallwatch-{version}{'-cuda' * options.cuda}-setup.exe"
    # An NSIS installer ends at 2 GB, which CUDA needs the slow compressor to stay under.
    settings = {"VERSION": version, "TREE": tree, "OUT": installer, "COMPRESSOR": "lzma" if options.cuda else "zlib"}
    payload.run("makensis", "-V2", *(f"-D{k}={v}" for k, v in settings.items()), HERE / "windows/installer.nsi")
    payload.report(installer, cuda=options.cuda)


def launcher(stub: str, python: str, module: str) -> bytes:
    """A command as pip makes one: distlib's stub, the interpreter's path, and a zipped script."""
    script = io.BytesIO()
    with zipfile.ZipFile(script, "w") as archive:
        archive.writestr("__main__.py", f"import sys\nfrom {module} import main\nsys.exit(main())\n")
    first_line = f"#!<launcher_dir>\\..\\runtime\\{python} -I\n".encode()
    return files("distlib").joinpath(stub).read_bytes() + first_line + script.getvalue()


def write_icon(path: Path) -> None:
    reader = QImageReader(str(ROOT / "resources/icon.svg"))
    reader.setScaledSize(QSize(ICON_PX, ICON_PX))
    Image.fromqimage(reader.read()).save(path)


def path_problems(runtime: Path) -> list[str]:
    names = [str(path.relative_to(runtime)) for path in runtime.rglob("*")]
    spelling = {name.lower(): name for name in names}
    return [
        *(f"{name} is too long a path" for name in names if len(f"{INSTALLED_AT}/{name}") > MAX_PATH),
        *(f"{name} differs from another only in case" for name in names if spelling[name.lower()] != name),
    ]


if __name__ == "__main__":
    main()
