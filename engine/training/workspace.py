"""Where an unfinished training run keeps its recipe, examples, checkpoint and curves."""

import hashlib
import json
import shutil
from contextlib import suppress
from pathlib import Path

from engine.atomic import write_atomically
from engine.errors import WallwatchError
from engine.training.library import data_folder, make_folder
from engine.training.recipe import Recipe, load_recipe

RECIPE_FILE = "recipe.json"

CurvePoint = tuple[int, float, float | None]
"""A step, the training loss there, and the validation bound if it was worked out."""


class Workspace:
    """The folder is named after the recipe, so training the same recipe again resumes it."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.folder = data_folder() / "training" / hashlib.sha256(recipe.model_dump_json().encode()).hexdigest()[:16]

    def create(self) -> None:
        write_atomically(make_folder(self.folder) / RECIPE_FILE, self.recipe.model_dump_json(indent=2).encode())

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def checkpoint(self, inputs_key: str) -> Path:
        """The key stands for what the recipe names but does not hold: the recordings and the starting model."""
        return self.folder / f"{inputs_key}.checkpoint"

    def read_curve(self) -> list[CurvePoint]:
        try:
            return [(step, loss, bound) for step, loss, bound in json.loads((self.folder / "curve.json").read_bytes())]
        except (OSError, ValueError):
            return []

    def write_curve(self, points: list[CurvePoint]) -> None:
        write_atomically(self.folder / "curve.json", json.dumps(points).encode())


def extend_curve(points: list[CurvePoint], point: CurvePoint) -> None:
    """Steps that were lost in a crash are taken again, and their new points replace the old."""
    while points and points[-1][0] >= point[0]:
        points.pop()
    points.append(point)


def unfinished() -> list[Workspace]:
    """Newest first."""
    found = []
    for path in sorted(data_folder().glob(f"training/*/{RECIPE_FILE}"), key=lambda path: -path.stat().st_mtime):
        with suppress(WallwatchError):
            workspace = Workspace(load_recipe(path))
            if workspace.folder == path.parent:
                found.append(workspace)
    return found
