"""The files that the Export menu writes from a run's folder. No widgets here, so that another process can do it."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from engine.runs.run import open_run


def apart(write: Callable[[], None]) -> None:
    """In a process of its own. Laying out a PDF, or reading a shift's tables, holds the interpreter for seconds."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(write).result()


def html(folder: Path, path: Path) -> None:
    from engine.runs.report import write_report

    write_report(open_run(folder), path)


def pdf(folder: Path, path: Path) -> None:
    from PySide6.QtGui import QGuiApplication

    from gui.report_pdf import write_pdf

    _fonts = QGuiApplication.instance() or QGuiApplication([])
    write_pdf(open_run(folder), path)


def table(name: str, folder: Path, path: Path) -> None:
    from engine.runs.export_tables import export_table

    export_table(open_run(folder), name, path)


def signals(span_s: tuple[float, float], folder: Path, path: Path) -> None:
    from engine.runs.export_uff import export_signals

    export_signals(open_run(folder), path, start_s=span_s[0], end_s=span_s[1])


def modes(folder: Path, path: Path) -> None:
    from engine.runs.export_uff import export_modes

    export_modes(open_run(folder), path)
