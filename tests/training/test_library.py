import numpy as np
import pytest

import resources
from engine.diffusion.calibration import Calibration, Group
from engine.diffusion.header import ModelError
from engine.diffusion.model import load_model, save_model
from engine.diffusion.sampler import Sampler
from engine.errors import WallwatchError
from engine.estimation.posterior import Posterior
from engine.estimation.summary import SUMMARY_VERSION
from engine.training import library
from engine.training.verdict import Report, describe_model
from tests.diffusion.problems import tiny_model
from tests.training.models import renamed_model, version_1_model


def listed():
    return [(entry.name, entry.standing) for entry in library.list_models()[1:]]


def test_a_model_is_imported_once_exported_unchanged_and_deleted(tmp_path):
    source = renamed_model(tmp_path / "given.safetensors", "Ribs")
    path = library.import_model(source)
    assert library.import_model(source) == path and listed() == [("Ribs", "Good")]
    library.export_model(path, tmp_path / "passed on.safetensors")
    assert (tmp_path / "passed on.safetensors").read_bytes() == source.read_bytes()
    library.delete_model(path)
    assert listed() == [] and source.exists()


@pytest.mark.parametrize("name", ["../../up", "CON", "壁 <b>", ""])
def test_any_name_gets_a_file_of_its_own_inside_the_library(tmp_path, name):
    sources = (renamed_model(tmp_path / "given", name, examples=count) for count in (1, 2))
    first, second = (library.import_model(source) for source in sources)
    assert first != second and first.parent == second.parent == library.data_folder() / "models"
    assert library.read_info(first).name == name


def test_bad_and_unusable_models_are_listed_as_such(tmp_path):
    library.import_model(renamed_model(tmp_path / "given", "Cocky", problems=("Too narrow.",)))
    library.new_model_path("torn").write_bytes(b"torn")
    assert listed() == [("Cocky", "Badly calibrated"), ("model-torn", "Unusable")]


def test_a_model_of_something_else_or_with_half_a_report_is_not_imported(tmp_path):
    save_model(tiny_model().described(summary_version=SUMMARY_VERSION), tmp_path / "other")
    with pytest.raises(ModelError, match="not a model of a wall's modes"):
        library.import_model(tmp_path / "other")
    renamed_model(tmp_path / "half", "Half", baseline=Calibration(overall=Group(name="all", examples=1, scores={})))
    with pytest.raises(ModelError, match="report is incomplete"):
        library.import_model(tmp_path / "half")
    assert listed() == []


def test_only_the_users_own_models_can_be_deleted(tmp_path):
    (tmp_path / "other.safetensors").touch()
    with pytest.raises(WallwatchError, match="not one of your own"):
        library.delete_model(tmp_path / "other.safetensors")
    assert library.list_models()[0].path == resources.SHIPPED_MODEL


def test_a_version_1_model_opens_and_draws_as_it_did(tmp_path):
    """The file was written by Wallwatch 0.1.0, and is never regenerated. Its weights repeat, to keep it small."""
    path = library.import_model(version_1_model(tmp_path))
    model = load_model(path)
    assert Posterior(path, "cpu").name == "Version 1" and model.hash.startswith("14225d1a2c5df8bc")
    assert "3 flutes" in describe_model(model.info) and "air.wav" in describe_model(model.info)
    assert "about the same" in Report(model.info.calibration, model.info.baseline).verdict()
    sampler, y = Sampler(model, "cpu"), np.linspace(-2, 2, 238).reshape(2, 119)
    deciles = np.quantile(sampler.sample(y, 4096, 0), [0.1, 0.9], axis=1)
    assert deciles == pytest.approx(
        np.array([[[-2.469, -0.866], [-0.7, -0.349]], [[1.412, 2.422], [1.098, 2.501]]]), abs=0.01
    )
    assert sampler.novelty(y) == pytest.approx(np.linalg.norm(y, axis=1) / 64)
