"""The user's models: a folder of model files, listed after the shipped one."""

from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from platformdirs import user_data_path

import resources
from engine.atomic import write_atomically
from engine.diffusion.header import ModelError, ModelInfo, damaged, read_model_file
from engine.errors import WallwatchError
from engine.runs.folder import safe_name
from engine.training.recipe import SHIPPED
from engine.training.verdict import QUANTITIES

SUFFIX = ".safetensors"


@dataclass(frozen=True)
class Entry:
    """A model file. It has either its `info`, or the `problem` that keeps it from being used."""

    path: Path
    info: ModelInfo | None
    problem: str = ""

    @property
    def shipped(self) -> bool:
        return self.path == model_path(SHIPPED)

    @property
    def name(self) -> str:
        return "Shipped model" if self.shipped else (self.info and self.info.name) or self.path.stem

    @property
    def warning(self) -> str:
        return self.info.warning if self.info else self.problem

    @property
    def standing(self) -> str:
        """The warning in a word or two."""
        if self.info is None:
            return "Unusable"
        return self.warning.partition(".")[0] or "Good"


def data_folder() -> Path:
    return user_data_path("wallwatch", appauthor=False)


def model_path(name: str) -> Path:
    """A recipe's `base` as a file."""
    return resources.SHIPPED_MODEL if name == SHIPPED else Path(name)


def read_info(path: Path) -> ModelInfo:
    """Raises ModelError for a file that this program cannot monitor with."""
    from engine.estimation.summary import SUMMARY_SIZE, SUMMARY_VERSION

    info = read_model_file(path, summary_version=SUMMARY_VERSION)[0]
    if (info.features, info.dimensions) != (SUMMARY_SIZE, len(QUANTITIES)):
        raise ModelError(f"{path} is not a model of a wall's modes. Choose a file that Wallwatch trained or exported.")
    groups = [group for marks in (info.calibration, info.baseline) if marks for group in marks.groups]
    if any(set(group.scores) != set(QUANTITIES) for group in groups):
        raise damaged(path, "its report is incomplete")
    return info


def list_models() -> list[Entry]:
    """The shipped model, then the user's by file name."""
    return [_entry(path) for path in (model_path(SHIPPED), *sorted((data_folder() / "models").glob(f"*{SUFFIX}")))]


def try_model(path: Path | None, compute: str) -> tuple[Entry, str]:
    """Loads a model as a run would, and returns it with the device that `compute` stands for. This imports torch."""
    from engine.diffusion.devices import choose_device
    from engine.diffusion.model import load_model

    path = path or model_path(SHIPPED)
    entry = Entry(path, read_info(path))
    load_model(path)
    return entry, choose_device(compute).type


def new_model_path(name: str) -> Path:
    """A file in the library that does not exist yet."""
    folder = make_folder(data_folder() / "models")
    # The prefix keeps clear of the names that Windows reserves, such as CON.
    stem = f"model-{safe_name(name)}".rstrip("-")
    stems = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(path for each in stems if not (path := folder / f"{each}{SUFFIX}").exists())


def import_model(source: Path) -> Path:
    """Copies a usable model into the library, unless it is there already, and returns where it is."""
    imported, _ = try_model(source, "cpu")
    for entry in list_models():
        if entry.info == imported.info:
            return entry.path
    path = new_model_path(imported.name)
    write_atomically(path, source.read_bytes())
    return path


def export_model(path: Path, target: Path) -> None:
    read_info(path)
    write_atomically(target, path.read_bytes())


def delete_model(path: Path) -> None:
    """Runs that used the model keep their own copy."""
    if path.parent != data_folder() / "models":
        raise WallwatchError(f"{path} is not one of your own models, so it cannot be deleted here.")
    path.unlink(missing_ok=True)


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise WallwatchError(
            f"{folder} cannot be created: {error.strerror}. Check that you may write there."
        ) from error
    return folder


def _entry(path: Path) -> Entry:
    try:
        return Entry(path, read_info(path))
    except ModelError as error:
        return Entry(path, None, str(error))
