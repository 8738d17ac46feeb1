"""Sets up .venv in this checkout, then opens the demo, runs the checks or builds an installer. Needs only Python."""

from __future__ import annotations

import argparse
import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import debian_packages

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
PINS = ROOT / "packaging" / "constraints.txt"
OLDEST_PYTHON = (3, 11)
BUILDS = {"deb": "build_deb.py", "windows": "build_windows.py"}
CHECKS = (("ruff", "check"), ("ruff", "format", "--check"), ("mypy",), ("lint-imports",))


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other arguments go to the window, pytest or the build."
    )
    parser.add_argument("task", choices=("demo", "test", "setup", *BUILDS))
    parser.add_argument("--torch-index", metavar="URL", help="take torch from here, to choose its CPU or CUDA build")
    options, rest = parser.parse_known_args()
    if sys.version_info < OLDEST_PYTHON:
        sys.exit("Wallwatch needs Python 3.11 or newer.")
    install_system_packages()
    if not shutil.which("pip", path=str(SCRIPTS)):
        must(sys.executable, "-m", "venv", "--clear", VENV)
    install("." if options.task == "demo" else ".[test]", options.torch_index)
    if options.task == "demo":
        return subprocess.call([SCRIPTS / "python", "-m", "gui.app", "--demo", *rest])
    if options.task == "test":
        return check(rest)
    if options.task in BUILDS:
        index = ["--torch-index", options.torch_index] if options.torch_index else []
        return subprocess.call([SCRIPTS / "python", ROOT / "packaging" / BUILDS[options.task], *index, *rest])
    print(f"Ready. The commands are in {SCRIPTS}")
    return 0


def install_system_packages() -> None:
    if not shutil.which("apt-get"):
        return
    wanted = [*debian_packages.WINDOW, *debian_packages.SOUND]
    if importlib.util.find_spec("ensurepip") is None:
        wanted.append("python3-venv")
    # Provides counts too, since Ubuntu has renamed some libraries.
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Abbrev} ${Package} ${Provides}\n"]
    rows = subprocess.check_output(query, text=True).replace(",", " ").splitlines()
    present = {name for row in rows if row[1] == "i" for name in row.split()}
    if not (missing := [name for name in wanted if name not in present]):
        return
    command = ["apt-get", "install", "--no-install-recommends", *missing]
    print(f"System packages are missing. They come with: sudo {' '.join(command)}", flush=True)
    if os.geteuid() == 0:
        subprocess.call(["apt-get", "update"])  # One broken source need not stop the rest.
        subprocess.call([*command, "--yes"], env={**os.environ, "DEBIAN_FRONTEND": "noninteractive"})
    elif sys.stdin.isatty() and shutil.which("sudo"):
        subprocess.call(["sudo", *command])


def install(target: str, torch_index: str | None) -> None:
    """Does nothing if this was installed before, from the same requirements."""
    digest = hashlib.sha256(
        (ROOT / "pyproject.toml").read_bytes() + PINS.read_bytes() + f"{target} {torch_index}".encode()
    )
    if (stamp := VENV / f"installed-{digest.hexdigest()[:16]}").exists():
        return
    # Most of the libraries' modules are never imported, so compiling them all would only double the wait.
    pip = [SCRIPTS / "python", "-m", "pip", "install", "--no-compile"]
    if torch_index:
        must(*pip, "--force-reinstall", "--no-deps", "--index-url", torch_index, "torch==2.13.0")
    elif sys.platform == "linux":
        print("PyPI's torch for Linux holds CUDA and takes about 3 GB. docs/install.md has a smaller way.", flush=True)
    must(*pip, "--constraint", PINS, "torch==2.13.0", "--editable", target)
    stamp.touch()


def check(pytest_arguments: list[str]) -> int:
    """Runs every check, even after one has failed."""
    failed = []
    for tool, *arguments in (*CHECKS, ("pytest", *(pytest_arguments or ("-n", "2")))):
        print(f"\n== {(name := ' '.join([tool, *arguments]))}", flush=True)
        if subprocess.call([SCRIPTS / tool, *arguments], cwd=ROOT):
            failed.append(name)
    print(f"\nFAILED: {', '.join(failed)}" if failed else "\nAll checks passed.")
    return 1 if failed else 0


def must(*command: str | Path) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit(f"Set-up stopped, because this failed: {' '.join(map(str, command))}")


if __name__ == "__main__":
    sys.exit(main())
