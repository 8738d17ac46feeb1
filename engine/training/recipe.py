"""Everything that decides a trained model, and the presets that fill it in. Importing this is cheap."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError

from engine.diffusion.header import ModelInfo
from engine.diffusion.settings import Architecture, Frozen, Settings
from engine.errors import WallwatchError
from engine.job import Job
from engine.physics.ranges import Ranges

SHIPPED = "shipped"


class AirCut(Frozen):
    """A recording of the machine running without cutting, which is mixed into simulated cuts as their background."""

    path: Path
    channel: int | str | None = None
    rate_hz: float | None = None


class Recipe(Frozen):
    format: Literal[1] = 1
    name: str = Field(default="", max_length=80)
    ranges: Ranges = Ranges()
    base: str | None = None
    """The model file to start from, or SHIPPED. None starts from scratch."""
    air_cuts: tuple[AirCut, ...] = Field(default=(), max_length=20)
    cuts: int = Field(ge=1, le=1_000_000)
    test_cuts: int = Field(ge=1, le=10_000)
    settings: Settings = Settings()

    def changed(self, **changes: Any) -> "Recipe":
        """A checked copy. A key may be a field of the recipe, of its settings or of their architecture."""
        fields = self.model_dump()
        for key, value in changes.items():
            if key in Architecture.model_fields:
                fields["settings"]["architecture"][key] = value
            else:
                (fields["settings"] if key in Settings.model_fields else fields)[key] = value
        try:
            return Recipe.model_validate(fields)
        except ValidationError as error:
            raise _refusal("The recipe", error) from error

    def starting_from(self, base: str | None, info: ModelInfo | None) -> "Recipe":
        """A model to start from, described by `info`, brings its architecture with it."""
        return self.changed(base=base, **(info.settings.architecture.model_dump() if info else {}))

    def shareable(self) -> dict[str, Any]:
        """What the model file keeps. It names files without their folders, since models are passed on."""
        return self.changed(
            base=self.base and Path(self.base).name,
            air_cuts=[air_cut.model_copy(update={"path": Path(air_cut.path.name)}) for air_cut in self.air_cuts],
        ).model_dump(mode="json", exclude_none=True)


@dataclass(frozen=True)
class Preset:
    title: str
    purpose: str
    fitted_to_job: bool
    recipe: Recipe

    def recipe_for(self, job: Job | None) -> Recipe:
        if not self.fitted_to_job:
            return self.recipe
        if job is None or not (job.wall or job.mode or job.cut.spindle_rpm):
            raise WallwatchError(
                "This preset fits the model to a job, and needs one with a wall, modes or a spindle speed. "
                "Give a job, or choose the general preset."
            )
        return self.recipe.changed(ranges=Ranges.around(job), name=f"{job.name[:60] or 'Job'} model")


PRESETS: Mapping[str, Preset] = {
    "job": Preset(
        "This job, quick",
        "Adapts the shipped model to the wall, tool, speed and sensors of the current job.",
        fitted_to_job=True,
        recipe=Recipe(base=SHIPPED, cuts=2000, test_cuts=200, settings=Settings(steps=300, distil_steps=400)),
    ),
    "job-thorough": Preset(
        "This job, thorough",
        "The same with ten times the cuts, for a part that you will make for a long time.",
        fitted_to_job=True,
        recipe=Recipe(base=SHIPPED, cuts=20_000, test_cuts=600, settings=Settings(steps=2500)),
    ),
    "general": Preset(
        "General",
        "All walls, tools, speeds and sensors, from scratch. This is how the shipped model was made.",
        fitted_to_job=False,
        recipe=Recipe(
            name="General",
            cuts=44_000,
            test_cuts=1000,
            # The defaults suit short runs on few examples. In a long one they leave the weights too noisy to settle.
            settings=Settings(steps=13_000, distil_steps=3000, learning_rate=0.005, weight_decay=0.08, dropout=0.15),
        ),
    ),
}


def load_recipe(path: Path) -> Recipe:
    try:
        return Recipe.model_validate_json(path.read_text(encoding="utf-8-sig", errors="replace"))
    except OSError as error:
        raise WallwatchError(f"{path} cannot be read: {error.strerror}. Check the name.") from error
    except ValidationError as error:
        raise _refusal(str(path), error) from error


def _refusal(source: str, error: ValidationError) -> WallwatchError:
    problems = []
    for each in error.errors()[:3]:
        key = ".".join(part for part in each["loc"] if isinstance(part, str))
        problems.append(f"{key}: " * bool(key) + each["msg"].removeprefix("Value error, "))
    return WallwatchError(f"{source} cannot be used. Correct this: {'; '.join(problems)}.")
