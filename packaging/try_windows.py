"""Installs, upgrades and removes a built Windows installer under Wine.

    xvfb-run -a python3 packaging/try_windows.py INSTALLER WINE_PREFIX

Needs wine, wine64 and xvfb. The prefix is made if absent, and is kept.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

BIN = r"C:\Program Files\Wallwatch\bin"
ENVIRONMENT = r"HKLM\SYSTEM\CurrentControlSet\Control\Session Manager\Environment"
LISTING = r"HKLM\Software\Microsoft\Windows\CurrentVersion\Uninstall\Wallwatch"
REFUSED = 2


def wine(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["wine", *command], capture_output=True, text=True, errors="replace", check=False)


def expect(holds: object, claim: str) -> None:
    print(f"{'ok' if holds else 'FAILED':8}{claim}", flush=True)
    if not holds:
        sys.exit(1)


def system_path() -> str:
    return wine("reg", "query", ENVIRONMENT, "/v", "Path").stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("installer", type=Path)
    parser.add_argument("prefix", type=Path)
    options = parser.parse_args()
    # Without these three, Wine asks no questions and a crash opens no debugger.
    os.environ |= {"WINEPREFIX": str(options.prefix.resolve()), "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe=d"}
    wine("winecfg", "/v", "win10")
    drive, path_before = options.prefix / "drive_c", system_path()
    folder = drive / "Program Files/Wallwatch"
    shortcut = drive / "ProgramData/Microsoft/Windows/Start Menu/Programs/Wallwatch.lnk"

    expect(wine(options.installer, "/S").returncode == 0, "It installs.")
    expect(shortcut.exists() and "Wallwatch" in wine("reg", "query", LISTING).stdout, "It is in the menu and in Apps.")
    subprocess.run(["wineserver", "--wait"], check=True)  # Wine reads the PATH when it starts.
    expect(wine("cmd", "/c", "wallwatch", "--version").stdout.startswith("Wallwatch"), "The command is on the PATH.")
    expect(wine(folder / "bin/wallwatch-gui.exe", "--version").returncode == 0, "The window's launcher runs.")

    user = next(path for path in drive.glob("users/*") if path.name != "Public")
    own = [folder / "job.toml", user / "AppData/Local/wallwatch/models/mine.safetensors"]
    stale = folder / "runtime/from-an-older-version.py"
    for path in (*own, stale):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    waiting = ["wine", folder / "runtime/python.exe", "-uc", "print(); input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as running:
        running.stdout.readline()
        expect(wine(options.installer, "/S").returncode == REFUSED and stale.exists(), "It spares a running program.")
    expect(wine(options.installer, "/S").returncode == 0 and not stale.exists(), "It upgrades in place.")
    expect(system_path().count(BIN) == 1, "The PATH names it once.")

    wine(folder / "uninstall-wallwatch.exe", "/S")
    subprocess.run(["wineserver", "--wait"], check=True)  # The uninstaller goes on as a copy of itself.
    expect(list(folder.iterdir()) == own[:1] and not shortcut.exists(), "It uninstalls.")
    expect(system_path() == path_before and wine("reg", "query", LISTING).returncode, "The registry is as it was.")
    expect(all(path.exists() for path in own), "The user's files stay.")


if __name__ == "__main__":
    main()
