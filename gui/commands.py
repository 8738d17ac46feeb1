"""Every command of the window, with its shortcut and its place in the menus."""

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu


class Commands:
    def __init__(self, window: QMainWindow) -> None:
        self._window = window
        self._pages: list[QAction] = []
        bar = window.menuBar()

        self._menu = file = bar.addMenu("&File")
        self.open_recording = self._add("&Open a recording…", "Ctrl+O")
        self.import_recording = self._add("&Import with a preview…", "Ctrl+I")
        self.open_run = self._add("Open a &run…", "Ctrl+Shift+O")
        self.recent: QMenu = file.addMenu("Re&cent runs")
        self.open_job = self._add("Open a &job…", "Ctrl+J")
        self.demo = self._add("Start the &demo", "Ctrl+D")
        file.addSeparator()
        self.export: QMenu = file.addMenu("&Export")
        self.show_folder = self._add("Show the run's &folder")
        file.addSeparator()
        self.quit = self._add("&Quit", "Ctrl+Q")

        self._menu = bar.addMenu("&Run")
        self.acknowledge = self._add("&Acknowledge the alarm", "A")
        self.note = self._add("&Note…", "N")
        self.next_part = self._add("Next &part", "F5")
        self.set_pass = self._add("&Correct the pass…", "F6")
        self.suspend = self._add("&Suspend estimates", "F7", checkable=True)
        self.stop = self._add("S&top", "Ctrl+.")
        self._menu.addSeparator()
        self.sound = self._add("Sound the a&larm", checkable=True)

        self._menu = bar.addMenu("Re&play")
        self.play = self._add("&Play or pause", "Space")
        self.listen = self._add("&Listen", "L")
        self.back, self.forward = self._add("&Back 0.1 s", "Left"), self._add("&Forward 0.1 s", "Right")
        self.far_back, self.far_forward = self._add("Back 5 s", "Shift+Left"), self._add("Forward 5 s", "Shift+Right")
        self.to_start, self.to_newest = self._add("To the &start", "Home"), self._add("To the &newest result", "End")
        self._menu.addSeparator()
        self.replay = self._add("&Replay this run")
        self.again = self._add("&Analyse again…", "Ctrl+R")
        self.overlay = self._add("Lay another run &over…", "Ctrl+L")
        self.clear_overlays = self._add("Remo&ve the other runs")

        self._menu = self.view = bar.addMenu("&View")
        self.zoom_in, self.zoom_out = self._add("Zoom &in", "+"), self._add("Zoom &out", "-")
        self.fit = self._add("&Whole run", "F")
        self.enlarge = self._add("&Enlarge the panel", "E", checkable=True)
        self.enlarge.setIconText("Enlarge")
        self._menu.addSeparator()
        self.full_screen = self._add("&Full screen", "F11", checkable=True)
        self.dark = self._add("&Dark", "Ctrl+T", checkable=True)
        self._menu.addSeparator()

        self._menu = bar.addMenu("&Help")
        self.shortcuts = self._add("&Keyboard shortcuts", "F1")
        self.about = self._add("&About Wallwatch")

        self.on_plots = (
            *(self.play, self.listen, self.back, self.forward, self.far_back, self.far_forward),
            *(self.to_start, self.to_newest, self.zoom_in, self.zoom_out, self.fit, self.enlarge),
        )
        for action in (self.note, self.set_pass):
            action.setIconText(action.text().replace("&", ""))  # Buttons would drop the dots.

    def page(self, title: str, number: int) -> QAction:
        self._menu = self.view
        self._pages.append(self._add(title, f"Ctrl+{number}", checkable=True))
        return self._pages[-1]

    def shortcut_list(self) -> str:
        native = QKeySequence.SequenceFormat.NativeText
        keys = {
            action.text().replace("&", "").rstrip("…"): action.shortcut().toString(native)
            for action in self._window.actions()
            if not action.shortcut().isEmpty() and action not in self._pages
        }
        keys["The pages"] = " to ".join(self._pages[place].shortcut().toString(native) for place in (0, -1))
        return "\n".join(f"{name}:  {key}" for name, key in keys.items())

    def _add(self, text: str, shortcut: str = "", *, checkable: bool = False) -> QAction:
        action = QAction(text, self._window, checkable=checkable)
        action.setShortcut(QKeySequence(shortcut))
        if shortcut:
            action.setToolTip(f"{action.iconText()} ({shortcut})")
        self._menu.addAction(action)
        self._window.addAction(action)  # The shortcut also works in full screen, where the menus are hidden.
        return action
