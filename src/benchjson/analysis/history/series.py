"""Runs in order become one series per state."""

from collections.abc import Iterator
from typing import Any

from benchjson import deps
from benchjson.analysis.history.order import nights_and_programs
from benchjson.analysis.history.snapshot import MOST_STATISTICS, Description, Identity, Snapshot
from benchjson.analysis.history.values import Series
from benchjson.analysis.metrics import is_better_when_higher
from benchjson.results import tags
from benchjson.results.discovery import printable_path
from benchjson.results.selection import Selection


def make_series(
    runs: list[Snapshot], selection: Selection, higher_is_better: bool | None
) -> Iterator[Series]:
    numpy = deps.require("numpy")
    layout = nights_and_programs([run.path for run in runs])
    contested = _in_several_programs(runs, layout) if layout else set()
    numbers: dict[tuple[Identity, str | None], int] = {}
    described: list[Description] = []
    owners = []
    for place, run in enumerate(runs):
        program = printable_path(layout[place][1]) if layout else None
        own = []
        for identity, description in run.states:
            key = (identity, program if contested and identity in contested else None)
            if (number := numbers.setdefault(key, len(numbers))) == len(described):
                described.append(description)
            own.append(number)
        owners.append(numpy.array(own, dtype=int))

    filters = [
        (key[0].benchmark, d.benchmark_index, dict(d.axes))
        for key, d in zip(numbers, described, strict=True)
    ]
    selection.check_all_used(filters)
    owner = numpy.concatenate(owners)
    order = owner.argsort(kind="stable")
    places = numpy.repeat(numpy.arange(len(runs)), list(map(len, owners)))[order]
    values = numpy.concatenate([numpy.asarray(run.values) for run in runs])
    values = values.reshape(-1, MOST_STATISTICS)[order]
    ends = numpy.bincount(owner).cumsum().tolist()
    for (identity, program), description, state, start, end in zip(
        numbers, described, filters, [0, *ends], ends, strict=False
    ):
        column, known = _steadiest_shared(values[start:end])
        if selection.holds(*state) and known.any():
            yield Series(
                identity.benchmark,
                description.device,
                state[2],
                description.pow2_axes,
                identity.repeat,
                program,
                identity.source,
                description.statistics[column],
                tags.UNIT_OF_HINT.get(description.hint or ""),
                bool(higher_is_better or is_better_when_higher(identity.source, description.hint)),
                places[start:end][known],
                values[start:end, column][known],
            )


def _steadiest_shared(values: Any) -> tuple[int, Any]:
    """One statistic for all runs, since a change of statistic would look like a step."""
    known = values == values  # NaN is not
    column = int(known.sum(axis=0).argmax())
    return column, known[:, column]


def _in_several_programs(runs: list[Snapshot], layout: list[tuple[str, str]]) -> set[Identity]:
    """Unrelated programs may use one name, and their times must not mix."""
    nights: dict[str, set[Identity]] = {}
    contested: set[Identity] = set()
    for run, (night, _) in zip(runs, layout, strict=True):
        own, seen = {identity for identity, _ in run.states}, nights.setdefault(night, set())
        contested |= own & seen
        seen |= own
    return contested
