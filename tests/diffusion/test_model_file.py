import json
import pickle
from contextlib import suppress

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.diffusion.header import MAX_BYTES, METADATA_KEY, ModelError, fingerprint, read_model_file
from engine.diffusion.model import load_model, save_model
from engine.diffusion.network import Network
from engine.diffusion.sampler import Sampler
from engine.diffusion.settings import Architecture
from tests.diffusion.problems import gaussian_examples, tiny_model


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "tiny.safetensors"
    save_model(tiny_model().described(name="Ribs <b>é", recipe={"cuts": 3}, summary_version=4), path)
    return path


def rewritten(saved, *, tensors=None, **changes):
    info, original = read_model_file(saved)
    tensors = original | (tensors or {})
    fields = info.model_dump(mode="json") | {"hash": fingerprint(tensors, info.settings.architecture)} | changes
    return safetensors.numpy.save(tensors, {METADATA_KEY: json.dumps(fields)})


def test_a_saved_model_gives_the_same_draws_and_keeps_its_description(saved):
    model = load_model(saved, summary_version=4)
    y = gaussian_examples(3, 1)[1]
    assert np.array_equal(Sampler(model, "cpu").sample(y, 32, 0), Sampler(tiny_model(), "cpu").sample(y, 32, 0))
    assert np.array_equal(model.novelty(y), tiny_model().novelty(y))
    assert (model.info.name, model.recipe, model.hash) == ("Ribs <b>é", {"cuts": 3}, tiny_model().hash)
    assert model.info.warning.startswith("Not checked")


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (lambda saved: b"", "not a model file"),
        (lambda saved: saved.read_bytes()[:-100], "damaged"),
        (lambda saved: saved.read_bytes()[:-4] + b"\x01\x02\x03\x04", "checksum"),
        (lambda saved: pickle.dumps({"weights": [1.0]}), "not a model file"),
        (lambda saved: safetensors.numpy.save({"weight": np.ones(3)}), "another program's"),
        (lambda saved: bytes(MAX_BYTES + 1), "too large"),
        (lambda saved: rewritten(saved, format=2, unheard_of=1), "newer Wallwatch"),
        (lambda saved: rewritten(saved, features=10**9), "no valid 'features'"),
        (lambda saved: rewritten(saved, features=7), "do not fit"),
        (lambda saved: rewritten(saved, summary_version=3), "Train it again"),
        (lambda saved: rewritten(saved, summary_version=5), "Update Wallwatch"),
        (lambda saved: rewritten(saved, tensors={"spread": np.full(2, np.nan, np.float32)}), "not finite"),
        (lambda saved: rewritten(saved, tensors={"spread": np.ones(2, np.int8)}), "32-bit"),
    ],
)
def test_an_unusable_file_is_refused_with_its_name_and_the_reason(saved, tmp_path, content, reason):
    path = tmp_path / "other.safetensors"
    path.write_bytes(content(saved))
    with pytest.raises(ModelError, match=f"other.safetensors .*{reason}"):
        load_model(path, summary_version=4)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(ModelError, match="cannot be read"):
        load_model(tmp_path / "absent")
    with pytest.raises(ModelError, match="is not a file"):
        load_model(tmp_path)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 5000), st.binary(min_size=1, max_size=3))
def test_a_changed_header_is_refused_or_leaves_the_weights_alone(saved, position, noise):
    content = bytearray(saved.read_bytes())
    content[position : position + len(noise)] = noise
    path = saved.with_name("changed")
    path.write_bytes(content)
    with suppress(ModelError):
        loaded, expected = load_model(path).network.state_dict(), tiny_model().network.state_dict()
        assert all(loaded[name].equal(expected[name]) for name in expected)


def test_the_largest_network_that_can_be_asked_for_fits_the_file():
    network = Network(Architecture(width=333, depth=3), features=200, dimensions=2)
    novelty_numbers = 200 * (200 + 128 + 1)
    assert 4 * (sum(tensor.numel() for tensor in network.state_dict().values()) + novelty_numbers) < MAX_BYTES - 80_000
