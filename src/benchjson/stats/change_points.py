"""Two tests of every possible change point in a stretch of runs. Each row is a series.

`cusum` asks how much more alike the runs are within each side than across, under a Gaussian kernel,
so it is blind to how bad a bad night is. That needs several runs on each side. `separation` needs
fewer, but all of them must lie far beyond the other side.
"""

import math
from typing import Any

from benchjson import deps

Array = Any


# Three waves stand in for the kernel, which makes the test linear in the number of runs.
_WAVES = ((0.35, 1.0), (1.1, 0.85), (2.0, 0.5))  # (frequency, weight)
_FARTHEST = 4.0  # bandwidths; past this the waves would repeat

_RARE_ORDER = 1000  # one in this many orders puts a stretch wholly on one side by chance
_GAP_IN_SPREADS = 3.0


def kernel_features(values: Array) -> Array:
    """Rows x runs x waves, centred. The bandwidth is the median distance between two runs."""
    numpy = deps.require("numpy")
    size = values.shape[1]
    ordered = numpy.sort(values, axis=1)
    marks = ordered[:, ((numpy.arange(min(size, 16)) + 0.5) * size / min(size, 16)).astype(int)]
    distances = numpy.abs(marks[:, :, None] - marks[:, None, :]).reshape(len(values), -1)
    bandwidth = numpy.sort(distances, axis=1)[:, distances.shape[1] // 2, None] + 1e-6
    scaled = numpy.clip((values - ordered[:, size // 2, None]) / bandwidth, -_FARTHEST, _FARTHEST)
    frequencies, weights = numpy.array(_WAVES, dtype=numpy.float32).T
    phases = scaled.astype(numpy.float32)[:, :, None] * frequencies
    features = numpy.concatenate([weights * numpy.cos(phases), weights * numpy.sin(phases)], axis=2)
    return features - features.mean(axis=1, keepdims=True)


def cusum(values: Array) -> Array:
    """For each row and change point, a z whose square averages 1 if the runs come in any order."""
    numpy = deps.require("numpy")
    features, size = kernel_features(values), values.shape[1]
    sums, before = features.cumsum(axis=1)[:, :-1], numpy.arange(1, size)
    variance = numpy.einsum("ijk,ijk->i", features, features)[:, None] / (size - 1) + 1e-6
    squares = numpy.einsum("ijk,ijk->ij", sums, sums)
    return numpy.sqrt(squares / variance / (before * (size - before) / size))


def separation(values: Array) -> Array:
    """For each change point, the gap between its sides over the gap that is needed; at most 1.2."""
    numpy = deps.require("numpy")
    size = values.shape[1]
    low, high = (pick.accumulate(values, axis=1)[:, :-1] for pick in (numpy.minimum, numpy.maximum))
    later_low, later_high = (
        pick.accumulate(values[:, ::-1], axis=1)[:, -2::-1]
        for pick in (numpy.minimum, numpy.maximum)
    )
    gap = numpy.maximum(later_low - high, low - later_high)
    if not (gap > 0).any():
        return numpy.zeros_like(gap)
    rare = numpy.array(
        [math.comb(size, min(k, size - k, 12)) >= _RARE_ORDER for k in range(1, size)]
    )
    typical_move = numpy.median(numpy.abs(numpy.diff(values, axis=1)), axis=1, keepdims=True)
    spread = numpy.where(rare, typical_move / 2, numpy.maximum(high - low, later_high - later_low))
    return numpy.minimum(gap / (_GAP_IN_SPREADS * spread + 1e-12), 1.2)
