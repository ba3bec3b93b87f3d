"""Where a series of runs changed its level. Everything is in natural logs.

Two tests try every possible change point, in the whole series and in windows of it, which find a
change that was later undone. `cusum` asks how much more alike the runs are within each side than
across, under a Gaussian kernel, so it is blind to how bad a bad night is. That needs several runs
on each side. `separation` needs fewer, but all of them must lie far beyond the other side.
The thresholds were set by simulation; benchmarks/step_quality.py measures them.
"""

import math
from collections.abc import Iterator
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

from benchjson import deps

LEAST_RUNS = 3  # on each side of a step

_SHORTEST_WINDOW = 20
_LEAST_RUNS_INSIDE = 5  # where a window's edge is not the series' own
# (runs, the z to beat). It rises with the positions, and then the windows, that are tried.
_THRESHOLDS = ((10, 2.6), (40, 2.75), (100, 3.22), (400, 3.35), (4000, 3.7))
_WINDOW_PENALTY = 0.35
_RUNS_THAT_SHOW_WANDERING = 20  # an autocorrelation from fewer is mostly chance
_MOST_AUTOCORRELATION = 0.9
_ALREADY_PAID = 1.1  # confirming a step is eased, since finding it paid for the many windows
_MOST_RUNS_FOR_SIZE = 60  # a side
_PLAUSIBLE_LOSS = 2.5  # of log likelihood
_ANY_VALUE = 0.1  # runs' worth of likelihood that even an unseen value gets
_Z_95_PERCENT = 1.96

Array = Any


# Three waves stand in for the kernel, which makes the test linear in the number of runs.
_WAVES = ((0.35, 1.0), (1.1, 0.85), (2.0, 0.5))  # (frequency, weight)
_FARTHEST = 4.0  # bandwidths; past this the waves would repeat

_RARE_ORDER = 1000  # one in this many orders puts a stretch wholly on one side by chance
_GAP_IN_SPREADS = 3.0


class ChangePoint(NamedTuple):
    position: int  # of the first run at the new level
    change: float
    low: float
    high: float
    plausible: list[int]  # positions that fit nearly as well


def find_steps(series: Array, least_change: float) -> list[list[ChangePoint]]:
    """For each row of `series`."""
    numpy = deps.require("numpy")
    count, length = series.shape
    found: list[list[ChangePoint]] = [[] for _ in range(count)]
    if length < 2 * LEAST_RUNS:
        return found
    windows = list(_windows(length))
    strengths, positions = (
        numpy.stack(parts, axis=1)
        for parts in zip(*(_best_change_point(series, *window) for window in windows), strict=True)
    )
    local = _local_separation(series)
    for row in numpy.flatnonzero((strengths.max(axis=1) > 1) | (local.max(axis=1) > 1)):
        seeds = [
            (strength, position, *window)
            for strength, position, window in zip(
                strengths[row].tolist(), positions[row].tolist(), windows, strict=True
            )
            if strength > 1
        ]
        seeds += [
            (float(local[row, at]), at, at - _LEAST_RUNS_INSIDE, at + _LEAST_RUNS_INSIDE)
            for at in numpy.flatnonzero(local[row] > 1).tolist()
        ]
        values = series[row : row + 1]
        found[row] = _confirmed(values, _segmented(values, seeds), least_change)
    return found


def _windows(length: int) -> Iterator[tuple[int, int]]:
    """(start, end). Each level has half the width of the last, and overlaps by half."""
    yield 0, length
    pieces = 2
    while (width := length / pieces) >= _SHORTEST_WINDOW:
        for step in range(2 * pieces - 1):
            yield round(step * width / 2), round((step + 2) * width / 2)
        pieces *= 2


def _best_change_point(series: Array, start: int, end: int) -> tuple[Array, Array]:
    """For each row, the best change point's strength, which counts above 1, and position."""
    numpy = deps.require("numpy")
    values, size, length = series[:, start:end], end - start, series.shape[1]
    before = numpy.arange(1, size)
    z = cusum(values)
    threshold = numpy.interp(
        math.log(length), *zip(*((math.log(n), z) for n, z in _THRESHOLDS), strict=True)
    )
    strength = z / (threshold + _WINDOW_PENALTY * math.sqrt(math.log2(length / size)))

    # The far side of a window's inner edge goes on, so a few runs there are no new level.
    first = LEAST_RUNS if start == 0 else _LEAST_RUNS_INSIDE
    last = size - (LEAST_RUNS if end == length else _LEAST_RUNS_INSIDE)
    strength = numpy.maximum(strength, separation(values))
    strength *= (before >= first) & (before <= last)
    return strength.max(axis=1), start + 1 + strength.argmax(axis=1)


def _local_separation(series: Array) -> Array:
    """For each position, by the few runs on either side. It finds a level that soon ends."""
    numpy = deps.require("numpy")
    runs, length, found = _LEAST_RUNS_INSIDE, series.shape[1], numpy.zeros(series.shape)
    if length > _SHORTEST_WINDOW:
        shifted = [series[:, skip : length - runs + 1 + skip] for skip in range(runs)]
        low, high = reduce(numpy.minimum, shifted), reduce(numpy.maximum, shifted)
        gap = numpy.maximum(low[:, runs:] - high[:, :-runs], low[:, :-runs] - high[:, runs:])
        spans = high - low
        spread = numpy.maximum(spans[:, runs:], spans[:, :-runs])
        found[:, runs : 1 - runs] = _gap_strength(gap, spread)
    return found


def _segmented(values: Array, seeds: list[tuple[float, int, int, int]]) -> list[int]:
    """Split at the strongest position, and go on in both parts."""
    positions, parts = [], [(0, values.shape[1])]
    while parts:
        start, end = parts.pop()
        if end - start < 2 * LEAST_RUNS:
            continue
        strength, position = _best_change_point(values, start, end)
        choices = [seed[:2] for seed in seeds if start <= seed[2] and seed[3] <= end]
        best, at = max([(float(strength[0]), int(position[0])), *choices])
        if best > 1:
            positions.append(at)
            parts += [(start, at), (at, end)]
    return sorted(positions)


def _confirmed(values: Array, positions: list[int], least_change: float) -> list[ChangePoint]:
    """Settle each position between its neighbours, and drop the weakest until all hold."""
    row = values[0]
    while positions:
        edges, points = [0, *positions, len(row)], []
        for number in range(1, len(edges) - 1):
            start, end = edges[number - 1], edges[number + 1]
            plausible = _plausible_positions(row, start, edges[number], end)
            edges[number] = plausible[0]
            points.append(
                ChangePoint(plausible[0], *size_of_step(row, start, plausible[0], end), plausible)
            )
        positions = edges[1:-1]
        inflation = _autocorrelation_factor(row, edges)
        margins = [
            min(
                abs(point.change) / max(least_change, 1e-12),
                _hold(values, start, end, point, inflation),
            )
            for point, start, end in zip(points, edges, edges[2:], strict=False)
        ]
        if min(margins) >= 1:
            return points
        del positions[margins.index(min(margins))]
    return []


def _hold(values: Array, start: int, end: int, point: ChangePoint, inflation: float) -> float:
    """Above 1 if the step stands between its neighbours, or in a window centred on it."""
    if point.low <= 0 <= point.high:
        return 0.0
    radius = min(point.position - start, end - point.position) + _SHORTEST_WINDOW
    near = max(start, point.position - radius), min(end, point.position + radius)
    strengths = [float(_best_change_point(values, *span)[0][0]) for span in {(start, end), near}]
    separated = separation(values[:, near[0] : near[1]]).max() > 1
    return max(strengths) * _ALREADY_PAID / (1 if separated else inflation)


def _autocorrelation_factor(row: Array, edges: list[int]) -> float:
    """How much slow wandering within the levels inflates z."""
    if len(row) < _RUNS_THAT_SHOW_WANDERING:
        return 1.0
    # Ranks, since one bad night would hide the wandering.
    parts = [(_ranks(row[a:b]) - (b - a - 1) / 2) / (b - a) for a, b in pairwise(edges)]
    together = sum(float(part[1:] @ part[:-1]) for part in parts)
    estimate = together / (sum(float(part @ part) for part in parts) + 1e-6)
    likely = min(max(estimate, 0.0), _MOST_AUTOCORRELATION)
    return math.sqrt((1 + likely) / (1 - likely))


def _ranks(values: Array) -> Array:
    """From 0. Equal values share theirs."""
    numpy = deps.require("numpy")
    ordered = numpy.sort(values)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) / 2


def _plausible_positions(row: Array, start: int, position: int, end: int) -> list[int]:
    """Best first."""
    numpy = deps.require("numpy")
    if end - start < 2 * LEAST_RUNS:
        return [position]
    z = cusum(row[None, start:end])[0, LEAST_RUNS - 1 : 1 - LEAST_RUNS]
    position = start + LEAST_RUNS + int(z.argmax())
    start, end = (
        max(start, position - _MOST_RUNS_FOR_SIZE),
        min(end, position + _MOST_RUNS_FOR_SIZE),
    )
    values, change = row[start:end], size_of_step(row, start, position, end)[0]
    # The noise has a shape of its own: a run may be far slower than its level, but not faster.
    noise = numpy.concatenate([row[start:position], row[position:end] - change])
    width = max(float(numpy.median(abs(noise - numpy.median(noise)))), abs(change) / 10, 1e-6)
    before, after = (
        numpy.exp(-0.5 * ((level[:, None] - noise) / width) ** 2).sum(axis=1) + _ANY_VALUE
        for level in (values, values - change)
    )
    fit = numpy.log(before / after).cumsum()[LEAST_RUNS - 1 : -LEAST_RUNS]
    # The middle of the likely positions is off by less than the likeliest is.
    mass = numpy.exp(fit - fit.max()).cumsum()
    middle = int(numpy.searchsorted(mass, mass[-1] / 2))
    close = [middle, *numpy.flatnonzero(fit >= fit.max() - _PLAUSIBLE_LOSS)]
    return [start + LEAST_RUNS + int(offset) for offset in close]


def size_of_step(row: Array, start: int, position: int, end: int) -> tuple[float, float, float]:
    """The median of all differences across it (Hodges and Lehmann), and its 95% interval."""
    numpy = deps.require("numpy")
    before = row[max(start, position - _MOST_RUNS_FOR_SIZE) : position]
    after = row[position : min(end, position + _MOST_RUNS_FOR_SIZE)]
    differences = numpy.sort((after[:, None] - before).ravel())
    pairs = len(differences)
    half_width = _Z_95_PERCENT * math.sqrt(pairs * (len(before) + len(after) + 1) / 12)
    outer = max(math.floor(pairs / 2 - half_width), 0)
    middle = (differences[pairs // 2] + differences[~(pairs // 2)]) / 2
    return float(middle), float(differences[outer]), float(differences[~outer])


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
    return _gap_strength(gap, spread)


def _gap_strength(gap: Array, spread: Array) -> Array:
    return deps.require("numpy").minimum(gap / (_GAP_IN_SPREADS * spread + 1e-12), 1.2)
