"""`wallwatch devices`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer


def devices(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the sound cards and NI devices, and any driver that is missing."""
    from engine.cli.summary import print_table
    from engine.sources.devices import list_devices

    found = list_devices()
    if as_json:
        print(json.dumps(asdict(found), indent=2))
        return
    if rows := [(device.name, device.kind, str(device.channels), f"{device.rate_hz:g}") for device in found.devices]:
        print_table(("Name", "Kind", "Channels", "Rate (Hz)"), rows)
    else:
        print("No input was found. Connect a sound card or an NI device.")
    for problem in found.problems:
        print(problem)
