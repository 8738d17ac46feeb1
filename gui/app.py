"""The `wallwatch-gui` command. Child processes import this module too, so Qt is imported late."""

import argparse
import sys
from pathlib import Path

from engine import __version__
from engine.kernels import choose_kernel_cache
from gui.screen import NO_SCREEN, has_screen


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="wallwatch-gui", description="Open the Wallwatch window.")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("path", nargs="?", type=Path, metavar="RECORDING | RUN_FOLDER", help="what to open")
    what.add_argument("--demo", action="store_true", help="start a simulated cut")
    parser.add_argument("--job", type=Path, metavar="FILE", help="the job, for the recording or for a live run")
    parser.add_argument("--version", action="version", version=f"Wallwatch {__version__}")
    options = parser.parse_args(arguments)
    if not has_screen():
        parser.exit(2, f"Error: {NO_SCREEN}\n")
    choose_kernel_cache()

    from gui.application import Application

    application = Application()
    application.begin(options.path, job=options.job, demo=options.demo)
    return application.run()


if __name__ == "__main__":
    sys.exit(main())
