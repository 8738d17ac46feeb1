"""Draws a plot with the window's libraries, for `wallwatch selftest`. Prints a result, then any note."""

import ctypes
import os
import sys
from pathlib import Path

from gui.screen import NO_SCREEN, has_screen


def main() -> None:
    if not (screen := has_screen()):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    import pyqtgraph as pg
    from PySide6.QtCore import QLibraryInfo, qVersion
    from PySide6.QtGui import QColor, QFontDatabase
    from PySide6.QtWidgets import QApplication

    if sys.platform == "linux":
        # The loader's error names the missing library, where Qt's own only guesses.
        ctypes.CDLL(str(Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.PluginsPath), "platforms", "libqxcb.so")))
    application = QApplication([])
    if not QFontDatabase.families():
        sys.exit("No font is installed. On Debian or Ubuntu, install fonts-dejavu-core.")
    plot = pg.PlotWidget()
    plot.resize(300, 200)
    plot.plot([0, 1], [0, 1], pen=pg.mkPen("red", width=9))
    image = plot.grab().toImage()
    if all(image.pixelColor(x, image.height() // 2) != QColor("red") for x in range(image.width())):
        sys.exit("A plot came out empty. Install Wallwatch again.")
    print(f"Qt {qVersion()} and pyqtgraph {pg.__version__} draw on {application.platformName()}")
    if not screen:
        print(NO_SCREEN)


if __name__ == "__main__":
    main()
