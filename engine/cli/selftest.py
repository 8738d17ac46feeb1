"""`wallwatch selftest`."""

import logging
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import typer

import engine
from engine.errors import WallwatchError
from engine.graphics import unused_card_notice
from engine.logs import log_path

CUT_S = 4.0
# Loose on purpose: they catch a broken installation, and the benchmarks judge accuracy.
FREQUENCY_TOLERANCE = 0.005
DAMPING_TOLERANCE = 0.25
WINDOW_PATIENCE_S = 120

log = logging.getLogger(__name__)


class Finding(NamedTuple):
    text: str
    note: str = ""  # Something that is absent, and that other uses of the program do without.


def selftest(
    engine_only: Annotated[bool, typer.Option("--engine-only", help="Leave out the window and the inputs.")] = False,
) -> None:
    """Check this installation: the model, a simulated cut, the window's libraries and the inputs."""
    checks = {"Model": check_model, "Analysis": check_analysis}
    if not engine_only:
        checks |= {"Window": check_window, "Inputs": check_inputs}
    print(f"Wallwatch {engine.__version__} in {Path(engine.__file__).parent.parent}", flush=True)
    failed = [name for name, check in checks.items() if not _passes(name, check)]
    print(f"Failed: {', '.join(failed)}." if failed else "Everything works.", f"The log is {log_path()}")
    if failed:
        raise typer.Exit(1)


def _passes(name: str, check: Callable[[], Finding]) -> bool:
    try:
        finding = check()
    except Exception as error:
        log.exception("The self-test failed: %s", name)
        print(f"FAILED  {name}: {error if isinstance(error, WallwatchError) else repr(error)}", flush=True)
        return False
    print(f"ok      {name}: {finding.text}", *(f"note    {n}" for n in finding.note.splitlines()), sep="\n", flush=True)
    return True


def check_model() -> Finding:
    from engine.estimation.posterior import Posterior

    posterior = Posterior.load(None, compute="auto")
    return Finding(f"{posterior.name} ({posterior.hash[:12]}) on {posterior.device}", unused_card_notice())


def check_analysis() -> Finding:
    """From a file to a run folder, as `analyze` goes. This also compiles the kernels."""
    import numpy as np

    from engine.physics.simulator import demo_scenario, save_cut, simulate
    from engine.runs.run import open_run
    from engine.worker import Worker, replay_plan
    from engine.worker.advising import FAILED

    cut = simulate(replace(demo_scenario(), longest_s=CUT_S))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        save_cut(cut, folder)
        Worker(replace(replay_plan(folder / "cut.flac", job=cut.job), folder=folder / "run")).run()
        run = open_run(folder / "run")
        first = run.estimates.query("mode == 1 and status == 'tracked'")
        if any(advice["reason"] == FAILED.reason for advice in run.advice):
            raise WallwatchError("The speed advice failed. Install Wallwatch again.")
    if first.empty:
        raise WallwatchError("No mode was found in a simulated cut. Install Wallwatch again.")
    frequency, damping = (
        np.median(abs(first[key] / np.interp(first["time_s"], cut.truth.time_s, getattr(cut.truth, key)[:, 0]) - 1))
        for key in ("frequency_hz", "damping_ratio")
    )
    text = f"a simulated wall's first mode is off by {frequency:.3%} in frequency and {damping:.1%} in damping"
    if not (frequency < FREQUENCY_TOLERANCE and damping < DAMPING_TOLERANCE):
        raise WallwatchError(f"{text}. Install Wallwatch again.")
    return Finding(text)


def check_window() -> Finding:
    """In a process of its own, since Qt aborts when it cannot start."""
    command = [sys.executable, *["-I"] * sys.flags.isolated, "-B", "-X", "utf8", "-m", "gui.probe"]
    probe = subprocess.run(
        command,
        cwd=Path(engine.__file__).parent.parent,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=WINDOW_PATIENCE_S,
        check=False,
    )
    if probe.returncode:
        log.error("The window's probe said: %s", probe.stderr)
        lines = probe.stderr.strip().splitlines() or [f"it ended with status {probe.returncode}"]
        raise WallwatchError(lines[-1] if probe.returncode == 1 else lines[0])  # Python's last word, or Qt's first.
    text, _, note = probe.stdout.partition("\n")
    return Finding(text, note)


def check_inputs() -> Finding:
    from engine.sources.devices import list_devices

    found = list_devices()
    names = ", ".join(device.name for device in found.devices)
    return Finding(names or "none is connected; recordings and the demo need none", "\n".join(found.problems))
