"""Takes the manual's screenshots of the real window, on simulated signals. It needs PulseAudio.

xvfb-run -a -s "-screen 0 1366x768x24" python -m docs.screenshots [SCENE...] [--out DIR]
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.desktop import pause, private_desktop, until
from benchmarks.replay import demo_cut, write_recording
from benchmarks.tap import simulate_taps
from engine.dsp.condition import State
from engine.events import EventKind
from engine.job import Job, Sensor
from engine.physics.simulator import SimulatedCut, demo_scenario, simulate
from gui.application import Application
from gui.main_window import MainWindow
from gui.settings import settings
from tests.rig import DEVICE, Rig

TAPPED_MODES = ((2210, 0.018, 9e6), (2890, 0.008, 1.2e7), (4790, 0.015, 4e7))


class Studio:
    def __init__(self, window: MainWindow, rig: Rig, folder: Path, out: Path) -> None:
        self.window, self.rig, self.folder, self.out = window, rig, folder, out
        self.job = demo_scenario().job.model_copy(update={"name": "Rib 17"})

    def shoot(self, name: str) -> None:
        self.window.frame()
        self.window.grab().save(str(self.out / f"{name}.png"), quality=0)  # The tightest compression.

    def analyse(self, name: str, cut: SimulatedCut) -> None:
        window, before = self.window, self.window.session
        window.job.set(cut.job)
        window.open(write_recording(self.folder / f"{name}.wav", cut, len(cut.signal) / cut.rate_hz))
        until(lambda: window.session is not before and window.desk.cursor_.parked)
        self.seek(window.desk.cursor_.time_s)

    def seek(self, time_s: float) -> None:
        desk = self.window.desk
        desk.seek(time_s)
        until(lambda: desk.moment and desk.moment.index == round(10 * time_s))

    def open_page(self, page, job: Job):
        self.window.job.set(job)
        self.window.show_page(page)
        return page.panel


def demo(studio: Studio) -> None:
    window = studio.window
    window.start_demo()
    until(lambda: window.session and window.session.timeline.end_s > 5)
    session, lobes = window.session, window.desk.panels["Lobes"]
    window.desk.tabs.setCurrentWidget(lobes)
    window.commands.enlarge.setChecked(True)
    until(lambda: session.latest.state == State.WARNING or session.timeline.end_s > 13)
    until(lambda: session.advice[-1].advice.rpm or session.timeline.end_s > 13)
    pause(0.2)
    studio.shoot("lobes")
    window.commands.enlarge.setChecked(False)
    window.desk.tabs.setCurrentIndex(0)
    until(lambda: session.timeline.end_s > 13.7)
    session.post(EventKind.NOTE, "Override back to 100 %")

    def reach(time_s: float) -> None:
        until(lambda: session.timeline.end_s > time_s - 1)
        session.acknowledge()
        until(lambda: session.timeline.end_s > time_s and session.latest.modes[0].draws is not None)

    reach(25.5)
    studio.shoot("demo")
    window.commands.dark.setChecked(True)
    window.show_page(window.operator)
    reach(34.5)
    studio.shoot("operator")
    until(lambda: not session.running)

    scenario = demo_scenario()
    studio.analyse("second-part", simulate(replace(scenario, build=replace(scenario.build, root_stiffness=40)), seed=1))
    window.controls.overlay(session.folder)
    until(lambda: window.session.overlays)
    window.desk.choose_mode(1)
    studio.seek(25.5)
    studio.shoot("replay")
    window.commands.dark.setChecked(False)


def force(studio: Studio) -> None:
    from benchmarks.force import with_dynamometer  # It loads torch, and the input's process imports this file too.

    window = studio.window
    studio.analyse("dynamometer", simulate(with_dynamometer("thinning", 0)))
    window.desk.tabs.setCurrentWidget(window.desk.panels["Response"])
    window.commands.enlarge.setChecked(True)
    pause(1)
    studio.shoot("force")
    window.commands.enlarge.setChecked(False)


def job(studio: Studio) -> None:
    studio.open_page(studio.window.pages.editor, studio.job)
    pause(5)
    studio.shoot("job-editor")


def tap(studio: Studio) -> None:
    blows = [(1.0 + number, 100) for number in range(6)] + [(2.03, 50)]
    hammer, response = simulate_taps(TAPPED_MODES, blows, seconds=8, contact_s=1e-4)
    soundfile.write(studio.folder / "taps.wav", np.column_stack([response / 8000, hammer / 500]), 25600, "PCM_24")
    sensors = Sensor(full_scale=8000), Sensor(channel=2, kind="force", full_scale=500)
    panel = studio.open_page(studio.window.pages.tap, studio.job.model_copy(update={"sensor": sensors}))
    panel.open_files([studio.folder / "taps.wav"])
    until(lambda: panel.results.table.rowCount() or panel.problem.text())
    until(lambda: panel.input.picker.device)
    studio.shoot("tap-test")


def setup(studio: Studio) -> None:
    cut = demo_cut(48000, 2)
    page = studio.open_page(studio.window.pages.setup, cut.job.model_copy(update={"name": studio.job.name}))
    until(page.start.isEnabled)
    studio.rig.play(write_recording(studio.folder / "played.wav", cut, 10))
    pause(3)
    studio.shoot("setup")


def models(studio: Studio) -> None:
    studio.open_page(studio.window.pages.models, studio.job)
    pause(5)
    studio.shoot("models")


def training(studio: Studio) -> None:
    panel = studio.open_page(studio.window.pages.training, studio.job)
    until(lambda: panel.form.base.count() > 1 and panel.start_button.isEnabled())
    studio.shoot("training")


SCENES: dict[str, Callable[[Studio], None]] = {
    scene.__name__: scene for scene in (job, models, tap, setup, training, demo, force)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scenes", nargs="*", metavar="SCENE", help=f"some of {', '.join(SCENES)}; all by default")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "images")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="shop") as name, closing(Rig()) as rig:
        os.environ.update(rig.environment)
        private_desktop(Path(name))
        settings().setValue("input/device", DEVICE)
        application = Application()
        sys.excepthook = sys.__excepthook__
        application.window.resize(1366, 768)
        studio = Studio(application.window, rig, Path(name), options.out)
        for scene in options.scenes or SCENES:
            SCENES[scene](studio)
        application.finish()


if __name__ == "__main__":
    main()
