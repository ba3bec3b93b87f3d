"""Which states share a panel of a plot, and which share a line in it."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

from msgspec import Struct

from benchjson.analysis.pivot import BENCHMARK, DEVICE, FILE
from benchjson.errors import UsageError, some_of
from benchjson.results.identity import grouped
from benchjson.results.observations import Observation
from benchjson.results.view import Axes

Item = TypeVar("Item")

MOST_SERIES = 7  # as many as there are colours
_MOST_LINES = 8  # with a dash for each file
# An axis with such a name tells implementations apart, wherever it stands among the axes.
_RIVALS = ("impl", "algo", "backend", "method", "variant", "kernel", "provider", "lib", "func")


class Arrangement(Struct, frozen=True):
    """What the user chose. Names are those of axes, or file, benchmark and device."""

    along: str | None = None
    series: tuple[str, ...] = ()
    panels: tuple[str, ...] = ()


class Mark(Struct, gc=False):
    """What is drawn for one state: its figure or a ratio, and the band around that."""

    point: Observation
    value: float
    band: tuple[float, float] | None = None
    verdict: str | None = None
    higher_is_better: bool = False


class Panel(Struct):
    series: list[str]  # the dimensions that tell its lines apart, the most telling first
    lines: list[list[Mark]]

    @property
    def marks(self) -> list[Mark]:
        return list(chain(*self.lines))


def dimension(axis: str) -> str:
    """As in a pivot table, an axis gives way to our own names."""
    return f"axis:{axis}" if axis in (FILE, BENCHMARK, DEVICE) else axis


def place(point: Observation) -> Axes:
    """Its value in every dimension."""
    device = point.device if point.device_id is None else f"[{point.device_id}] {point.device}"
    axes = {dimension(name): value for name, value in point.axes.items()}
    return {FILE: point.file, BENCHMARK: point.benchmark, DEVICE: device, **axes}


def check_names(points: Sequence[Observation], chosen: Arrangement) -> None:
    if not (chosen.series or chosen.panels):
        return
    known = {name: None for point in points for name in place(point)}
    named = [*chosen.series, *chosen.panels, *([dimension(chosen.along)] if chosen.along else [])]
    for flag, names in (("--series", chosen.series), ("--panels", chosen.panels)):
        for name in names:
            if name not in known:
                raise UsageError(f"{flag} {name!r} names no axis; choose from: {some_of(known)}")
            if named.count(name) > 1:
                raise UsageError(
                    f"{name!r} is named twice; give it to one of --along, --series and --panels"
                )


def families(marks: Sequence[Mark], chosen: Arrangement) -> list[list[Mark]]:
    """Those that can share a panel: one unit and, unless told otherwise, the same axes."""
    merged = BENCHMARK in chosen.series
    return grouped(marks, lambda m: (merged or frozenset(m.point.axes), m.point.measured.unit))


def split_panels(marks: Sequence[Mark], chosen: Arrangement, along: str | None) -> list[Panel]:
    """For one family. Without an axis `along`, each line is a single state."""
    places = [place(mark.point) for mark in marks]
    names = {name: None for own in places for name in own}
    names.pop(dimension(along or ""), None)
    varied = [name for name in names if len({own.get(name) for own in places}) > 1]
    series = _series(places, varied, chosen, along is not None)
    # Files from two machines are still compared, so a device's name alone parts no panels.
    apart = [n for n in varied if n not in series and (n != DEVICE or n in chosen.panels)]

    def panel_of(item: tuple[Mark, Axes]) -> object:
        return DEVICE in series or item[0].point.device_id, *map(item[1].get, apart)

    panels = []
    for members in grouped(zip(marks, places, strict=True), panel_of):
        settings = grouped(
            members, lambda m: (m[0].point.repeat, *(m[1].get(n) for n in series if n != FILE))
        )
        runs = len({own[FILE] for _, own in members})
        room = min(MOST_SERIES, max(1, _MOST_LINES // runs))
        for chunk in chunks(settings, room):
            lines = [
                [mark for mark, _ in line]
                for setting in chunk
                for line in grouped(setting, lambda m: m[1][FILE])
            ]
            parts = chunks(lines, MOST_SERIES) if len(chunk) == 1 else [lines]
            panels += [Panel(series, list(part)) for part in parts]
    return panels


def _series(places: list[Axes], varied: list[str], chosen: Arrangement, swept: bool) -> list[str]:
    """Files are compared first, then implementations, then whatever else there is room for."""
    free = [name for name in varied if name not in chosen.panels]
    files = [FILE] if FILE in free else []
    if chosen.series:
        return list(dict.fromkeys([*chosen.series, *files]))

    def is_text(name: str) -> bool:
        return any(isinstance(own.get(name), str) for own in places)

    def lines(names: list[str]) -> int:
        return len({tuple(map(own.get, names)) for own in places})

    axes = [name for name in free if name not in (FILE, BENCHMARK, DEVICE)]
    axes.sort(key=lambda name: (not name.lower().startswith(_RIVALS), not is_text(name)))
    rivals = [name for name in axes if is_text(name) or name.lower().startswith(_RIVALS)]
    # A few benchmarks over the same axes are rivals too, unless an axis or the files are.
    named = rivals and rivals[0].lower().startswith(_RIVALS)
    if BENCHMARK in free and not (files or named) and lines([BENCHMARK]) <= MOST_SERIES:
        grids = grouped(places, lambda own: own[BENCHMARK])
        if len({frozenset(tuple(map(own.get, axes)) for own in grid) for grid in grids}) == 1:
            axes.insert(0, BENCHMARK)
            rivals.insert(0, BENCHMARK)
    if chosen.panels:
        return [*axes, *files]
    if not swept:
        return files or [name for name in rivals if lines([name]) <= MOST_SERIES][:1]
    series: list[str] = []
    for name in axes:
        if lines([*series, name, *files]) <= (_MOST_LINES if files else MOST_SERIES):
            series.append(name)
        elif name == axes[0] and name.lower().startswith(_RIVALS):
            return [name, *files]
    return [*(series or axes[:1]), *files]


def chunks(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """The fewest pieces of at most `most` items, as even as they can be."""
    size = -(-len(items) // -(-len(items) // most)) if items else 1
    return [items[start : start + size] for start in range(0, len(items), size)]
