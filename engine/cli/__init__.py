"""The `wallwatch` command.

Command modules import their engine code inside the command, so that `--help` and `info` start at once.
"""

import sys

import typer

from engine.cli.analyze import analyze
from engine.cli.devices import devices
from engine.cli.info import info
from engine.cli.lobes import lobes
from engine.cli.modes import modes
from engine.cli.monitor import monitor
from engine.cli.report import export, report
from engine.cli.simulate import simulate
from engine.cli.tap import tap
from engine.cli.train import train
from engine.cli.validate import validate
from engine.errors import WallwatchError

BAD_INPUT = 2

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


def main() -> None:
    try:
        app()
    except WallwatchError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
