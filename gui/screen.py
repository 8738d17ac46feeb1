"""Whether there is a screen to open a window on. Asked before Qt starts, since Qt aborts without one."""

import os
import sys

NO_SCREEN = "There is no screen to open a window on. Start from a desktop, or use the `wallwatch` command."


def has_screen() -> bool:
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
