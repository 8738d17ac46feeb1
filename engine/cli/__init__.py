"""The `wallwatch` command.

Command modules import their engine code inside the command, so that `--help` and `info` start at once.
"""

import io
import logging
import sys
from typing import Annotated

import typer

from engine import __version__
from engine.cli.analyze import analyze
from engine.cli.devices import devices
from engine.cli.info import info
from engine.cli.lobes import lobes
from engine.cli.modes import modes
from engine.cli.monitor import monitor
from engine.cli.report import export, report
from engine.cli.selftest import selftest
from engine.cli.simulate import simulate
from engine.cli.tap import tap
from engine.cli.train import train
from engine.cli.validate import validate
from engine.errors import WallwatchError
from engine.graphics import unused_card_notice
from engine.kernels import choose_kernel_cache
from engine.logs import start_log

UNEXPECTED = 1
BAD_INPUT = 2
RUN_THE_MODEL = ("analyze", "monitor", "train", "validate")

log = logging.getLogger(__name__)

app = typer.Typer(
    help="Follow the frequency and damping of a thin wall while it is milled.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(analyze)
app.command()(monitor)
app.command()(devices)
app.command()(info)
app.command()(report)
app.command()(export)
app.command()(tap)
app.command()(modes)
app.command()(lobes)
app.command()(simulate)
app.command()(train)
app.command()(validate)
app.command()(selftest)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"Wallwatch {__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    if context.invoked_subcommand in RUN_THE_MODEL and "--help" not in sys.argv and (notice := unused_card_notice()):
        print(f"Note: {notice}", file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows a pipe or a file has the local code page, which lacks most of the world's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    log_path = start_log()
    choose_kernel_cache()
    try:
        app()
    except WallwatchError as error:
        log.info("Refused: %s", error)
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    except Exception as error:
        if log_path is None:
            raise
        log.exception("Unexpected error")
        print(f"Wallwatch met an error that it did not expect: {error!r}", file=sys.stderr)
        print(f"The log is {log_path}. Please include it when you report this.", file=sys.stderr)
        sys.exit(UNEXPECTED)
