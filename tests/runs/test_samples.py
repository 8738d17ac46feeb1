import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.errors import WallwatchError
from engine.formats.rawstore import read_raw
from engine.runs import samples
from engine.runs.samples import SampleWriter


def writer(folder):
    return SampleWriter(folder, rate_hz=1000, channels=[("a", ""), ("b", "")], clip_level=1.0)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from([0, 0, 1, 70]), st.integers(1, 60)), min_size=1, max_size=8), st.data())
def test_blocks_come_back_exactly_with_nan_in_the_holes(tmp_path_factory, blocks, data):
    folder, rng = tmp_path_factory.mktemp("run"), np.random.default_rng(0)
    store, expected = writer(folder), np.empty((0, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(samples, "SEGMENT_BYTES", 400)
        for hole, size in blocks:
            block = rng.normal(size=(size, 2)).astype(np.float32)
            store.write(len(expected) + hole, block)
            expected = np.vstack([expected, np.full((hole, 2), np.nan), block])
    start = data.draw(st.integers(0, len(expected)))
    np.testing.assert_array_equal(read_raw(folder).read(start), expected[start:])  # Before it is closed.
    store.close()


def test_samples_past_four_gigabytes_and_past_two_to_the_32_are_found(tmp_path):
    store, block = writer(tmp_path), np.arange(8, dtype=np.float32).reshape(4, 2)
    store.write(0, block)
    store.write(2**32 + 5, -block)
    store.close()
    recording = read_raw(tmp_path)
    assert recording.samples == 2**32 + 9
    np.testing.assert_array_equal(recording.read(2**32 + 4), np.vstack([[np.nan, np.nan], -block]))


def test_no_file_grows_past_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "SEGMENT_BYTES", 800)
    store = writer(tmp_path)
    for first in range(0, 1000, 10):
        store.write(first, np.ones((10, 2)))
    store.close()
    assert [path.stat().st_size for path in tmp_path.glob("samples/*.f32")] == [800] * 10


def test_half_a_frame_at_the_end_is_left_out(tmp_path):
    store = writer(tmp_path)
    store.write(0, np.ones((10, 2)))
    store.close()
    os.truncate(next(tmp_path.glob("samples/*.f32")), 77)
    np.testing.assert_array_equal(read_raw(tmp_path).read(), np.ones((9, 2)))


def test_an_empty_or_damaged_store_is_named(tmp_path):
    writer(tmp_path)
    with pytest.raises(WallwatchError, match="holds no samples"):
        read_raw(tmp_path)
    (tmp_path / "samples" / "samples.json").write_text('{"format": 1, "channels": 3}')
    with pytest.raises(WallwatchError, match="damaged"):
        read_raw(tmp_path)
