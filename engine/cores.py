"""Sharing the machine's cores."""

import ctypes
import os
import sys

# The most that a process pool may have on Windows.
MAX_PROCESSES = 61
NICENESS = 10
WINDOWS_IDLE_PRIORITY = 0x40
WINDOWS_THIS_PROCESS = ctypes.c_void_p(-1)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_PROCESSES)


def lower_priority() -> None:
    """Gives way to a live run. Threads and processes started afterwards inherit this."""
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(WINDOWS_THIS_PROCESS, WINDOWS_IDLE_PRIORITY)
    else:
        os.nice(NICENESS)
