"""Tries a built .deb in a clean Debian 12 root, as an ordinary user, and times its start.

    sudo unshare --mount xvfb-run -a -s "-screen 0 1366x768x24 -ac -noreset" python3 packaging/try_deb.py PACKAGE ROOT

Needs debootstrap, xvfb and xdotool, which stay outside the root. The root is made if absent, and is kept.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

USER_ID = 1500
HOME = "home/machinist"
PATIENCE_S = 300
STARTS = 3


class Root:
    def __init__(self, folder: Path) -> None:
        self.folder, self.home = folder, folder / HOME
        if not folder.exists():
            subprocess.run(["debootstrap", "--variant=minbase", "bookworm", folder], check=True)
        for kind, place in (("proc", "proc"), ("tmpfs", "dev/shm")):
            subprocess.run(["mount", "-t", kind, kind, folder / place], check=True)
        if not self.home.exists():
            self.as_root("useradd", "--create-home", "--uid", str(USER_ID), self.home.name)

    def as_root(self, *command: str) -> None:
        settings = {"PATH": "/usr/sbin:/usr/bin", "DEBIAN_FRONTEND": "noninteractive"}
        subprocess.run(["chroot", self.folder, *command], env=settings, check=True, stdout=subprocess.DEVNULL)

    def as_user(self, *command: str) -> list[str | Path]:
        settings = [f"HOME=/{HOME}", "PATH=/usr/bin", "LANG=C.UTF-8", f"DISPLAY={os.environ['DISPLAY']}"]
        user = f"--userspec={USER_ID}:{USER_ID}"
        return ["chroot", user, self.folder, "env", "-i", f"--chdir=/{HOME}", *settings, *command]

    def timed(self, *command: str, quiet: bool = False) -> float:
        began = time.perf_counter()
        subprocess.run(self.as_user(*command), check=True, stdout=subprocess.DEVNULL if quiet else None)
        return time.perf_counter() - began

    def install(self, package: Path) -> None:
        shutil.copy(package, self.folder / "tmp/wallwatch.deb")
        self.as_root("apt-get", "update")
        self.as_root("apt-get", "install", "--yes", "--reinstall", "--no-install-recommends", "/tmp/wallwatch.deb")


def start_demo(root: Root) -> tuple[float, float]:
    """Seconds until the window is on the screen, and until the demo's first update is in its run folder."""

    def tables() -> set[Path]:
        return set(root.home.glob("Documents/Wallwatch/runs/*/states.csv"))

    def shown() -> bool:
        search = ["xdotool", "search", "--onlyvisible", "--name", "Wallwatch"]
        return subprocess.call(search, stdout=subprocess.DEVNULL) == 0

    def when(condition: Callable[[], bool]) -> float:
        while not condition():
            if window.poll() is not None or time.perf_counter() - began > PATIENCE_S:
                window.kill()
                sys.exit("The demo did not start.")
            time.sleep(0.05)
        return time.perf_counter() - began

    earlier, began = tables(), time.perf_counter()
    with subprocess.Popen(root.as_user("wallwatch-gui", "--demo")) as window:
        times = when(shown), when(lambda: any(table.read_bytes().count(b"\n") > 1 for table in tables() - earlier))
        window.terminate()
    if window.returncode:
        sys.exit(f"The window ended with status {window.returncode}.")
    return times


def try_as_user(root: Root, cut: Path | None) -> None:
    for name in (".cache", ".config", "cut"):
        shutil.rmtree(root.home / name, ignore_errors=True)
    print("A user's first demo: window {:.2f} s, first result {:.2f} s".format(*start_demo(root)), flush=True)
    medians = map(statistics.median, zip(*(start_demo(root) for _ in range(STARTS)), strict=True))
    print("Later demos, median: window {:.2f} s, first result {:.2f} s".format(*medians), flush=True)
    if cut:
        shutil.copytree(cut, root.home / "cut")
    else:
        root.timed("wallwatch", "simulate", "--out", "cut", "--seconds", "10")
    for command in (("--help",), ("info", "cut/cut.flac")):
        median = statistics.median(root.timed("wallwatch", *command, quiet=True) for _ in range(STARTS))
        print(f"wallwatch {command[0]}: {median:.2f} s", flush=True)
    spent = root.timed("wallwatch", "analyze", "cut/cut.flac", "--job", "cut/job.toml", "--out", "run", "--overwrite")
    print(f"wallwatch analyze: {spent:.1f} s", flush=True)
    root.timed("wallwatch", "report", "run")
    root.timed("wallwatch", "selftest")


def try_removal(root: Root) -> None:
    before = set(root.home.rglob("*"))
    root.as_root("apt-get", "purge", "--yes", "wallwatch")
    if left := [*root.folder.glob("opt/wallwatch"), *root.folder.glob("usr/bin/wallwatch*")]:
        sys.exit(f"Removal left {left}.")
    if set(root.home.rglob("*")) != before:
        sys.exit("Removal changed the user's files.")
    print(f"Removal left nothing of the program, and all {len(before)} files and folders of the user.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("package", type=Path)
    parser.add_argument("root", type=Path)
    parser.add_argument("--cut", type=Path, metavar="DIR", help="holds cut.flac and job.toml; else one is simulated")
    parser.add_argument(
        "--steps", nargs="+", choices=("install", "use", "remove"), default=("install", "use", "remove")
    )
    options = parser.parse_args()
    root = Root(options.root.resolve())
    if "install" in options.steps:
        root.install(options.package)
    if "use" in options.steps:
        try_as_user(root, options.cut)
    if "remove" in options.steps:
        try_removal(root)


if __name__ == "__main__":
    main()
