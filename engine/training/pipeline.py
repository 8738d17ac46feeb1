"""From a recipe to a checked model file, and the check alone."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import torch

from engine.diffusion.devices import choose_device
from engine.diffusion.fit import FitProgress, check_base, fit
from engine.diffusion.header import ModelError
from engine.diffusion.model import Model, load_model, save_model
from engine.errors import WallwatchError
from engine.estimation.summary import SUMMARY_VERSION
from engine.physics.ranges import Ranges
from engine.training.dataset import Examples
from engine.training.library import make_folder, model_path, new_model_path, read_info
from engine.training.marks import mark
from engine.training.progress import Meter, Reporter, Stage, checking_work, training_work
from engine.training.recipe import SHIPPED, AirCut, Recipe
from engine.training.simulation import Simulator
from engine.training.verdict import Report
from engine.training.workspace import Workspace, extend_curve

# The matrices are small, and more threads than this only wait for each other.
MAX_TRAINING_THREADS = 4
# Every step waits for its slowest thread, so one that has to share its core with a live run would hold up them all.
CORES_PER_THREAD = 2


def train(
    recipe: Recipe,
    *,
    out: Path | None = None,
    examples_folder: Path | None = None,
    compute: str = "auto",
    cores: int,
    report: Reporter,
    cancelled: Callable[[], bool],
) -> Path:
    """Trains, or resumes, and returns the model's file: `out`, or a new one in the library.

    Examples are kept in `examples_folder`, if there is one, for other recipes with the same ranges and seed.
    """
    choose_device(compute)
    base = _load(model_path(recipe.base)) if recipe.base else None
    settings = recipe.settings
    check_base(settings, base)
    workspace = Workspace(recipe)
    meter = Meter(training_work(recipe, cores), report)
    with Simulator(recipe.ranges, recipe.air_cuts, examples_folder or workspace.folder, cores=cores) as simulator:
        workspace.create()
        make_folder(examples_folder or workspace.folder)
        simulate = partial(simulator.examples, seed=settings.seed, cancelled=cancelled)
        examples = simulate(recipe.cuts, held_back=False, report=partial(meter, Stage.SIMULATING))
        torch.set_num_threads(min(max(1, cores // CORES_PER_THREAD), MAX_TRAINING_THREADS))
        model = fit(
            examples.x0,
            examples.y,
            settings,
            base=base,
            compute=compute,
            checkpoint=workspace.checkpoint(simulator.key + (base.hash[:16] if base else "")),
            report=_fit_reporter(workspace, meter),
            cancelled=cancelled,
        )
        marks = _compare(model, simulate(recipe.test_cuts, held_back=True, report=partial(meter, Stage.CHECKING)))
    path = out or new_model_path(recipe.name)
    described = model.described(
        name=recipe.name,
        recipe=recipe.shareable(),
        summary_version=SUMMARY_VERSION,
        calibration=marks.model,
        baseline=None if path.resolve() == model_path(SHIPPED).resolve() else marks.shipped,
    )
    save_model(described, path)
    workspace.discard()
    return path


def validate(
    path: Path,
    *,
    ranges: Ranges | None = None,
    air_cuts: Sequence[AirCut] = (),
    cuts: int,
    seed: int = 0,
    cores: int,
    report: Reporter,
    cancelled: Callable[[], bool],
) -> Report:
    """Marks a model on new cuts, from `ranges` or else from those it was trained on."""
    model = _load(path)
    try:
        ranges = ranges or Ranges.model_validate(model.recipe.get("ranges", {}))
    except ValueError as error:
        raise WallwatchError(f"{path} does not say what it was trained on. Give a job to check it with.") from error
    checking = partial(Meter(checking_work(cuts, cores), report), Stage.CHECKING)
    with tempfile.TemporaryDirectory() as folder, Simulator(ranges, air_cuts, Path(folder), cores=cores) as simulator:
        return _compare(
            model, simulator.examples(cuts, seed=seed, held_back=True, report=checking, cancelled=cancelled)
        )


def _load(path: Path) -> Model:
    read_info(path)
    return load_model(path)


def _compare(model: Model, examples: Examples) -> Report:
    if not len(examples.y):
        raise WallwatchError("No mode could be seen in the held-back cuts. Use more of them, or check the job.")
    try:
        shipped = _load(model_path(SHIPPED))
    except ModelError:  # The summary has changed, and this model is to replace it.
        return Report(mark(model, examples), None)
    return Report(mark(model, examples), None if shipped.hash == model.hash else mark(shipped, examples))


def _fit_reporter(workspace: Workspace, meter: Meter) -> Callable[[FitProgress], None]:
    steps = workspace.recipe.settings.steps
    curve = workspace.read_curve()

    def report(progress: FitProgress) -> None:
        if progress.step > steps:
            meter(Stage.DISTILLING, progress.step - steps)
            return
        if progress.loss is not None:
            extend_curve(curve, (progress.step, progress.loss, progress.bound))
            if progress.bound is not None:
                workspace.write_curve(curve)
        meter(Stage.TRAINING, progress.step, loss=progress.loss, bound=progress.bound, message=progress.message)

    return report
