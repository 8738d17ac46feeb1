import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.dsp.ring import Ring


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 20), st.lists(st.integers(0, 50), max_size=12), st.integers(0, 30))
def test_it_holds_the_newest_samples_whatever_the_blocks(capacity, sizes, asked):
    ring, samples = Ring(capacity, 2), np.arange(2.0 * sum(sizes)).reshape(-1, 2)
    for block in np.split(samples, np.cumsum(sizes, dtype=int)):
        ring.write(block)
    assert ring.count == len(samples)
    assert np.array_equal(ring.last(asked), samples[max(len(samples) - min(asked, capacity), 0) :].T)
