"""The `wallwatch-gui` command. Child processes import this module too, so Qt is imported late."""

import argparse
import multiprocessing
import sys
from pathlib import Path


def main(arguments: list[str] | None = None) -> int:
    multiprocessing.freeze_support()
    parser = argparse.ArgumentParser(prog="wallwatch-gui", description="Open the Wallwatch window.")
    what = parser.add_mutually_exclusive_group()
    what.add_argument("path", nargs="?", type=Path, metavar="RECORDING | RUN_FOLDER", help="what to open")
    what.add_argument("--demo", action="store_true", help="start a simulated cut")
    parser.add_argument("--job", type=Path, metavar="FILE", help="the job, for the recording or for a live run")
    options = parser.parse_args(arguments)

    from gui.application import Application

    application = Application()
    application.begin(options.path, job=options.job, demo=options.demo)
    return application.run()


if __name__ == "__main__":
    sys.exit(main())
