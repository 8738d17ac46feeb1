"""`wallwatch analyze` on many recordings, one process to a core."""

import multiprocessing
import signal
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from itertools import chain, count
from pathlib import Path

from rich.progress import track

from engine.cli.summary import BRIEF_COLUMNS, brief, plain_console, print_table
from engine.cores import usable_cores
from engine.errors import WallwatchError
from engine.logs import start_log
from engine.runs.folder import check_folder
from engine.runs.run import open_run
from engine.worker import Plan, Worker

Planner = Callable[[Path, Path], Plan]


def run_names(recordings: Sequence[Path]) -> list[str]:
    """Each file's name without its suffix. Where two would clash, its folder, suffix or a number tells them apart."""
    paths = [recording.resolve() for recording in recordings]
    choices = [
        (path.name,) * 3 if path.is_dir() else (path.stem, f"{path.parent.name}-{path.stem}", path.name)
        for path in paths
    ]
    uses = Counter(name for names in choices for name in {name.casefold() for name in names})
    names: dict[str, str] = {}
    for candidates in choices:
        base = next((name for name in candidates if uses[name.casefold()] == 1), candidates[0])
        numbered = chain([base], map(f"{base}-".__add__, map(str, count(2))))
        name = next(name for name in numbered if name.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def analyze_many(recordings: Sequence[Path], out: Path, plan: Planner) -> None:
    """Goes on past a recording that fails, and raises at the end if any did."""
    check_folder(out, overwrite=True)
    tasks = dict(zip(run_names(recordings), recordings, strict=True))
    console = plain_console(stderr=True)
    pool = ProcessPoolExecutor(min(usable_cores(), len(tasks)), multiprocessing.get_context("spawn"), _prepare_process)
    try:
        # The largest first, so that no core is left alone with one at the end.
        order = sorted(tasks, key=lambda name: -tasks[name].stat().st_size if tasks[name].exists() else 0)
        futures = {name: pool.submit(_analyze, plan, tasks[name], out / name) for name in order}
        finished = as_completed(futures.values())
        for _ in track(finished, "Analysing", len(tasks), console=console, disable=not console.is_terminal):
            pass
    finally:
        pool.shutdown(cancel_futures=True)

    errors = {name: error for name in tasks if (error := futures[name].exception())}
    results = {name: (("failed",), ()) if name in errors else futures[name].result() for name in tasks}
    print_table(("Run", *BRIEF_COLUMNS), [(name, *row) for name, (row, _) in results.items()])
    for notice in dict.fromkeys(notice for _, notices in results.values() for notice in notices):
        names = [name for name, (_, notices) in results.items() if notice in notices]
        print(f"Note on {'all' if len(names) == len(tasks) else ', '.join(names)}: {notice}")
    if len(errors) < len(tasks):
        print(f"Results are in {out}", flush=True)
    for name, error in errors.items():
        print(f"{name} failed: {error if isinstance(error, WallwatchError) else repr(error)}", file=sys.stderr)
    if errors:
        raise WallwatchError(f"{len(errors)} of {len(tasks)} recordings could not be analysed.")


def _prepare_process() -> None:
    start_log()
    # Otherwise Ctrl-C would let it go on to the files already queued for it. A run that is cut off stays readable.
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def _analyze(plan: Planner, recording: Path, folder: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    try:
        Worker(plan(recording, folder)).run()
        run = open_run(folder)
        return brief(run), run.notices
    except WallwatchError as error:
        # A subclass with arguments of its own could not be rebuilt in the parent.
        raise WallwatchError(str(error)) from None
