"""Builds summaries, and the axes and names around them, as nvbench has them."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import msgspec

from benchjson.results import tags
from benchjson.results.model import (
    Axis,
    AxisValue,
    Datum,
    Number,
    Replicates,
    Scalar,
    Summary,
    Version,
    Versions,
)
from benchjson.stats.evidence import Replicate

NVBENCH_FORMAT = Versions(Version(1, 0, 0, "1.0.0"))

_encode = msgspec.json.Encoder().encode
_HIDDEN = "Hidden by default."
_TYPES = {int: "int64", float: "float64", str: "string"}
_STATISTICS = {
    **{"mean": "mean", "noise": "stdev/relative", "median": "median"},
    **{"min": "min", "q1": "q1", "q3": "q3", "max": "max"},
    **{"stdev": "stdev/absolute", "iqr": "iqr/absolute", "spread": "iqr/relative"},
}


def make_datum(name: str, value: Scalar) -> Datum:
    if type(value) is float and value - value == 0:  # msgspec's digits come three times as fast
        return Datum(name, "float64", _encode(value).decode())
    return Datum(name, _TYPES[type(value)], str(value))


@lru_cache(maxsize=4096, typed=True)
def make_axis_datum(name: str, value: Scalar) -> Datum:
    """In Python's spelling, as ever, since other tools may match states by this text."""
    return Datum(name, _TYPES[type(value)], str(value))


def make_number(
    tag: str, value: Scalar, name: str, hint: str | None = None, hidden: bool = False
) -> Summary:
    hide = _HIDDEN if hidden else None
    return Number(tag, name, None, hint or tags.known_hint(tag), hide, None, value)


def make_summary(
    tag: str, value: Scalar, name: str, hint: str | None = None, hidden: bool = False
) -> Summary:
    return next(as_written([make_number(tag, value, name, hint, hidden)]))


def as_written(summaries: Iterable[Summary]) -> Iterator[Summary]:
    """As nvbench has them, with every value a string. Inline samples stay what they are."""
    for s in summaries:
        if s.data:
            for datum in s.data:
                if not (type(datum.value) is str and datum.type):
                    value_as_written(datum)
            yield s
        elif isinstance(s, Number):
            data = [make_datum("value", s.value)]
            yield Summary(s.tag, s.name, s.description, s.hint, s.hide, data)
        elif isinstance(s, Replicates):
            yield from make_replicates(s.tag.partition(":")[2], s.replicates)
        else:
            yield s


def value_as_written(datum: Datum) -> None:
    if datum.value is not None:
        datum.type, datum.value = datum.type or _TYPES[type(datum.value)], str(datum.value)


def make_statistics(
    series: str, name: str, show_noise: bool, show_median: bool, **known: float | None
) -> list[Summary]:
    """`known` are mean, stdev, median, min, max, q1 and q3. What follows from them is added."""
    mean, stdev, middle, q1, q3 = map(known.get, ("mean", "stdev", "median", "q1", "q3"))
    if mean is not None and stdev is not None:
        known["noise"] = stdev / mean if mean else math.inf
    if q1 is not None and q3 is not None:
        known["iqr"] = q3 - q1
        if middle and stdev is not None and stdev < math.inf:
            known["spread"] = (q3 - q1) / middle
    return [
        Number(tag, label, None, hint, hide, None, value)
        for key, tag, label, hint, hide in _statistic_labels(series, name, show_noise, show_median)
        if (value := known.get(key)) is not None
    ]


@lru_cache
def _statistic_labels(
    series: str, name: str, show_noise: bool, show_median: bool
) -> list[tuple[str, str, str, str | None, str | None]]:
    shown = {"mean": name} | ({"noise": "Noise"} if show_noise else {})
    shown |= {"median": "Median"} if show_median else {}
    return [
        (key, tag, shown.get(key, f"{name} {suffix}"), tags.known_hint(tag), hide)
        for key, suffix in _STATISTICS.items()
        for tag, hide in [(f"{series}/{suffix}", None if key in shown else _HIDDEN)]
    ]


def declare_axes(points: Sequence[Mapping[str, Scalar]], pow2: Collection[str] = ()) -> list[Axis]:
    values: dict[str, dict[tuple[type, Scalar], Scalar]] = {}  # as text, 1 and 1.0 differ
    for point in points:
        for name, value in point.items():
            values.setdefault(name, {})[type(value), value] = value
    return [_declared(name, list(found.values()), name in pow2) for name, found in values.items()]


def state_name(device: int | None, axes: Mapping[str, Scalar], pow2: Collection[str] = ()) -> str:
    words = [f"{name}={_input_text(value, name in pow2, '2^')}" for name, value in axes.items()]
    return " ".join(words if device is None else [f"Device={device}", *words])


def axis_type(values: Iterable[Scalar]) -> str:
    kinds = set(map(type, values))
    return "string" if str in kinds else "float64" if float in kinds else "int64"


def _declared(name: str, values: list[Scalar], pow2: bool) -> Axis:
    kind = axis_type(values)
    declared = [
        AxisValue(
            _input_text(value, pow2),
            f"{_input_text(value, pow2, '2^')} = {value}" if pow2 else "",
            str(value) if kind == "string" else value,
        )
        for value in values
    ]
    return Axis(name, kind, "pow2" if pow2 else "", declared)


def _input_text(value: Scalar, pow2: bool, prefix: str = "") -> str:
    if pow2:
        return f"{prefix}{int(value).bit_length() - 1}"
    return f"{value:.5g}" if isinstance(value, float) else str(value)


def make_record(tag: str, fields: Mapping[str, Scalar], hint: str | None = None) -> Summary:
    """A hidden summary with several named values."""
    return Summary(tag, tag, None, hint, _HIDDEN, list(map(make_datum, fields, fields.values())))


def make_replicates(timing: str, replicates: Iterable[Replicate]) -> list[Summary]:
    return [
        make_record(tags.replicate(timing, number), msgspec.to_builtins(replicate))
        for number, replicate in enumerate(replicates)
    ]
