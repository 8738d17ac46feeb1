"""`wallwatch train`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from engine.cli import options
from engine.cli.options import Compute
from engine.cli.validate import AirCutOption, CoresOption, air_cuts, print_report, run_with_progress
from engine.errors import WallwatchError

if TYPE_CHECKING:
    from engine.training.recipe import Recipe

SCRATCH = "scratch"


class PresetName(StrEnum):
    JOB = "job"
    JOB_THOROUGH = "job-thorough"
    GENERAL = "general"


def _advanced(text: str, metavar: str = "N") -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel="Advanced")


def train(
    preset: Annotated[
        PresetName | None, typer.Option(help="The starting recipe. The default is job with --job, else general.")
    ] = None,
    job: Annotated[Path | None, typer.Option(metavar="FILE", help="The job to fit the model to.")] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model file. The default is a new one in your library.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The model's name in lists and runs.")] = None,
    start_from: Annotated[
        str | None, typer.Option("--from", metavar="MODEL", help="A model file, 'shipped' or 'scratch'.")
    ] = None,
    air_cut: AirCutOption = None,
    channel: options.ChannelOption = None,
    rate: options.RateOption = None,
    compute: options.ComputeOption = Compute.AUTO,
    cores: CoresOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file given by --out.")] = False,
    cuts: Annotated[int | None, _advanced("Cuts to simulate for training.")] = None,
    test_cuts: Annotated[int | None, _advanced("Cuts to hold back for the report.")] = None,
    steps: Annotated[int | None, _advanced("Training steps.")] = None,
    distil_steps: Annotated[int | None, _advanced("Steps that teach the fast sampler.")] = None,
    prediction: Annotated[str | None, _advanced("What the network predicts.", "noise|x0")] = None,
    loss: Annotated[str | None, _advanced("How the steps are weighted.", "simple|weighted|sampled")] = None,
    schedule: Annotated[str | None, _advanced("The noise schedule.", "cosine|linear")] = None,
    diffusion_steps: Annotated[int | None, _advanced("Steps of the noise schedule.")] = None,
    width: Annotated[int | None, _advanced("The encoder's width.")] = None,
    depth: Annotated[int | None, _advanced("The encoder's number of blocks.")] = None,
    seed: Annotated[int | None, _advanced("Seed of the cuts and of training.")] = None,
    examples: Annotated[Path | None, _advanced("Keep the simulated examples here, and reuse them.", "DIR")] = None,
    recipe: Annotated[Path | None, _advanced("A recipe in JSON, in place of a preset.", "FILE")] = None,
    show_recipe: Annotated[
        bool, typer.Option("--show-recipe", help="Print the recipe as JSON, and stop.", rich_help_panel="Advanced")
    ] = False,
) -> None:
    """Train a model on simulated cuts and check it. After Ctrl-C or a crash, the same command resumes."""
    from engine.training.library import read_info
    from engine.training.verdict import Report

    changes: dict[str, Any] = {
        "name": name,
        "air_cuts": air_cuts(air_cut, channel, rate) or None,
        "cuts": cuts,
        "test_cuts": test_cuts,
        "steps": steps,
        "distil_steps": distil_steps,
        "prediction": prediction,
        "loss": loss,
        "schedule": schedule,
        "diffusion_steps": diffusion_steps,
        "width": width,
        "depth": depth,
        "seed": seed,
    }
    given = {key: value for key, value in changes.items() if value is not None}
    chosen = _with_base(_starting_recipe(recipe, preset, job), start_from).changed(**given)
    if show_recipe:
        print(chosen.model_dump_json(indent=2, exclude_none=True))
        return
    if out:
        _check_out(out, overwrite)
    path = run_with_progress("train", chosen, out=out, examples_folder=examples, compute=compute.value, cores=cores)
    info = read_info(path)
    assert info.calibration is not None
    print_report(Report(info.calibration, info.baseline))
    print(f"The model is in {path}")


def _starting_recipe(file: Path | None, preset: str | None, job: Path | None) -> Recipe:
    from engine.job import load_job
    from engine.training.recipe import PRESETS, load_recipe

    if file:
        if preset or job:
            raise WallwatchError(f"{file} is a whole recipe. Leave out --preset and --job.")
        return load_recipe(file)
    chosen = PRESETS[preset or (PresetName.JOB if job else PresetName.GENERAL)]
    if job and not chosen.fitted_to_job:
        raise WallwatchError("The general preset uses no job. Leave out --job, or choose --preset job.")
    return chosen.recipe_for(load_job(job) if job else None)


def _with_base(recipe: Recipe, start_from: str | None) -> Recipe:
    from engine.training.library import model_path, read_info
    from engine.training.recipe import SHIPPED

    base = None if start_from == SCRATCH else start_from or recipe.base
    if base and base != SHIPPED:  # The window may resume this run from another folder.
        base = str(Path(base).resolve())
    return recipe.starting_from(base, read_info(model_path(base)) if base else None)


def _check_out(out: Path, overwrite: bool) -> None:
    """Before the work, and not after it."""
    if out.is_dir() or not out.parent.is_dir():
        raise WallwatchError(f"{out} cannot be written. Give a file name in a folder that exists.")
    if out.exists() and not overwrite:
        raise WallwatchError(f"{out} exists. Choose another name, or pass --overwrite.")
