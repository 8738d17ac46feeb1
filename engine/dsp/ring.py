"""The recent past of a signal, addressed by a running sample count."""

import numpy as np

from engine.arrays import FloatArray


class Ring:
    """Keeps the last `capacity` samples. Each is stored twice, so that any stretch is one view without a copy."""

    def __init__(self, capacity: int, channels: int) -> None:
        self.capacity = capacity
        self.count = 0
        self._data = np.zeros((channels, 2 * capacity))

    def write(self, block: FloatArray) -> None:
        """Append a block of shape (samples, channels)."""
        kept = block[-self.capacity :].T
        self.count += len(block)
        size = kept.shape[1]
        start = (self.count - size) % self.capacity
        first = min(size, self.capacity - start)
        self._data[:, start : start + size] = kept
        self._data[:, start + self.capacity : start + self.capacity + first] = kept[:, :first]
        self._data[:, : size - first] = kept[:, first:]

    def last(self, samples: int) -> FloatArray:
        """The newest samples as (channels, samples), fewer if fewer are held. Valid until the next write."""
        end = self.count % self.capacity + self.capacity
        return self._data[:, end - min(samples, self.count, self.capacity) : end]
