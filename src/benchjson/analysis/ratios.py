"""States set against a baseline, for plots. A mark's value is its figure over the baseline's."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from benchjson.analysis.comparison import Comparison
from benchjson.analysis.direction import chosen_direction
from benchjson.analysis.panels import Arrangement, Mark, place
from benchjson.analysis.pivot import DEVICE, FILE, Layout, find_baseline, is_baseline
from benchjson.analysis.plotted import state_of_row
from benchjson.errors import NothingToCompareError, UsageError, Warnings, some_of
from benchjson.paths import short_names
from benchjson.results.headline import shared_headline
from benchjson.results.observations import Observation
from benchjson.results.view import positive


class Ratios(Struct):
    baseline: str  # its name
    marks: list[Mark]


def over_baseline(
    points: Sequence[Observation],
    baseline: str | None,
    chosen: Arrangement,
    higher_is_better: bool | None,
    warnings: Warnings,
) -> Ratios:
    """Without a `baseline`, over the first file."""
    places = [place(point) for point in points]
    if baseline is None:
        if len({point.file for point in points}) == 1:
            raise UsageError("a speed-up needs a baseline; add --baseline VALUE, or a second file")
        baseline = f"{FILE}={points[0].file}"
    spec = find_baseline(Layout([], list(chosen.series), [], baseline, None), places)

    bases, others = {}, []
    for point, own in zip(points, places, strict=True):
        rest = frozenset(item for item in own.items() if item[0] not in (spec.name, DEVICE))
        setting = rest, point.repeat, spec.name == DEVICE or point.device_id, point.measured.unit
        if is_baseline(spec, own.get(spec.name)):
            bases[setting], value = point, own[spec.name]
        else:
            others.append((setting, point))
    name = str(value) if spec.name == FILE else f"{spec.name}={value}"
    marks, lone = [], []
    for setting, point in others:
        base, own_estimate = bases.get(setting), point.measured
        statistic = base and shared_headline(base.measured, own_estimate)
        before = positive(base.measured.statistics[statistic]) if base and statistic else None
        if (
            statistic
            and before
            and (ratio := positive(own_estimate.statistics[statistic] / before))
        ):
            source, unit = own_estimate.source, own_estimate.unit
            higher = chosen_direction(higher_is_better, source, unit, warnings)
            used = replace(own_estimate, statistics={statistic: before * ratio})
            marks.append(Mark(replace(point, estimate=used), ratio, higher_is_better=higher))
        else:
            lone.append(point.benchmark)
    if not marks:
        raise NothingToCompareError(
            f"no state differs from {name} in {spec.name} alone; choose another --baseline"
        )
    if lone:
        text = f"left out {len(lone)} state(s) with no figure to set against {name}"
        warnings.add("left out", f"{text}: {some_of(lone)}")
    return Ratios(name, marks)


def of_comparison(comparison: Comparison) -> Ratios:
    """With each row's interval and verdict."""
    marks = []
    for row in comparison.rows:
        if row.change is not None and row.cmp is not None and positive(1 + row.change):
            low, high = (None if end is None else positive(1 + end) for end in (row.low, row.high))
            point = state_of_row(comparison, row, "", row.cmp)
            band, higher = (low, high) if low and high else None, comparison.is_better_when_higher
            marks.append(Mark(point, 1 + row.change, band, row.verdict, higher(row)))
    if not marks:
        raise NothingToCompareError("no row that is shown was measured on both sides")
    return Ratios(short_names([comparison.ref, comparison.cmp])[0], marks)


def as_speedup(mark: Mark) -> Mark:
    """Above 1 is better."""
    if mark.higher_is_better:
        return mark
    band = mark.band and (1 / mark.band[1], 1 / mark.band[0])
    return replace(mark, value=1 / mark.value, band=band)
