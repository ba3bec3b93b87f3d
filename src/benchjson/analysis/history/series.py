"""Runs in order become one series per state."""

import math
from array import array
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Any

from benchjson import deps
from benchjson.analysis.history.runs import COLUMNS, Followed, RunFigures, nights_and_programs
from benchjson.analysis.history.values import Series
from benchjson.analysis.rules import Rules
from benchjson.analysis.walltime import numbered
from benchjson.errors import InputError
from benchjson.paths import printable_path
from benchjson.results.identity import DeviceId, Devices, StateKey, join_devices
from benchjson.results.metrics import is_better_when_higher
from benchjson.results.observations import Observation

_NO_VALUES = "no selected state has a value above zero; choose other states or another --metric"


def make_series(runs: list[RunFigures], rules: Rules) -> list[Series]:
    numpy = deps.require("numpy")
    devices: Devices = {}
    ids = [join_devices(devices, run.file.devices) for run in runs]

    def on_shared_devices(position: int) -> Iterator[Followed]:
        for key, source, state in runs[position].states:
            yield key.on(ids[position][key.device]), source, state

    layout = nights_and_programs([run.file.path for run in runs])
    ambiguous = layout and _in_several_programs(map(on_shared_devices, range(len(runs))), layout)
    numbers: dict[tuple[StateKey, str, str | None], int] = {}
    described: list[Observation] = []
    owners, known = [], dict[object, Any]()
    for position, run in enumerate(runs):
        program = printable_path(layout[position][1]) if layout else None
        # Most runs have the very same states as an earlier one.
        contents = program, *ids[position].items(), array("Q", map(id, run.states)).tobytes()
        if contents not in known:
            own = []
            for key, source, state in on_shared_devices(position):
                name = key, source, program if ambiguous and (key, source) in ambiguous else None
                if (number := numbers.setdefault(name, len(numbers))) == len(described):
                    described.append(state)
                own.append(number)
            known[contents] = numpy.array(own, dtype=int)
        owners.append(known[contents])
    if not rules.selection.keep(described, attrgetter("filtered_by")):
        raise InputError(_NO_VALUES)
    owner = numpy.concatenate(owners)
    order = owner.argsort(kind="stable")
    positions = numpy.repeat(numpy.arange(len(runs)), list(map(len, owners)))[order]
    values = numpy.concatenate([numpy.asarray(run.values) for run in runs])
    values = values.reshape(-1, len(COLUMNS))[order]
    # One statistic for all of a state's runs, since a change of statistic would look like a step.
    owner, usable = owner[order], (values > 0) & (values < math.inf)
    counts = [numpy.bincount(owner, column) for column in usable.T]
    columns = numpy.argmax(counts, axis=0)
    rows = numpy.flatnonzero(usable[numpy.arange(len(owner)), columns[owner]])
    positions, values = positions[rows], values[rows, columns[owner[rows]]]
    ends = numpy.max(counts, axis=0).cumsum().astype(int).tolist()
    names, series = _device_names(devices), []
    for (key, source, program), state, column, start, end in zip(
        numbers, described, columns.tolist(), [0, *ends], ends, strict=False
    ):
        if start < end and rules.selection.holds(*state.filtered_by):
            unit = state.measured.unit
            series.append(
                Series(
                    *(key.benchmark, names[key.device], state.axes, state.pow2_axes),
                    *(key.repeat, program, source),
                    COLUMNS[column] or next(iter(state.measured.statistics)),
                    unit,
                    bool(rules.higher_is_better or is_better_when_higher(source, unit)),
                    positions[start:end],
                    values[start:end],
                )
            )
    if not series:
        raise InputError(_NO_VALUES)
    return series


def _device_names(devices: Devices) -> dict[DeviceId, str]:
    names = numbered([device.name for device in devices.values()])
    return dict(zip(devices, names, strict=True))


def _in_several_programs(
    runs: Iterable[Iterable[Followed]], layout: list[tuple[str, str]]
) -> set[tuple[StateKey, str]]:
    """Unrelated programs may use one name, and their times must not mix."""
    nights: dict[str, set[tuple[StateKey, str]]] = {}
    ambiguous = set()
    for states, (night, _) in zip(runs, layout, strict=True):
        own, seen = {state[:2] for state in states}, nights.setdefault(night, set())
        ambiguous |= own & seen
        seen |= own
    return ambiguous
