"""`-a` for a run: it replaces an axis's values, where for a reader it only filters."""

import re

from benchjson.errors import UsageError, some_of
from benchjson.results.axis_syntax import AxisSpec, parse_number
from benchjson.results.view import without_axis
from benchjson.suites.protocol import MAX_STATES, Label, ListedPoint


def override_axis(points: list[ListedPoint], spec: AxisSpec, closed: bool) -> list[ListedPoint]:
    """A declared value keeps the points that have it. A new one meets every setting of the rest."""
    declared: dict[Label, list[ListedPoint]] = {}
    settings: dict[frozenset[tuple[str, Label]], ListedPoint] = {}
    for point in points:
        if spec.name in point.labels:
            declared.setdefault(point.labels[spec.name], []).append(point)
            others = without_axis(point.labels, spec.name)
            first = settings.get(others, point)
            settings[others] = ListedPoint(first.labels, sorted({*first.tags, *point.tags}))
    if not declared:
        return []
    chosen: list[ListedPoint] = []
    for label in dict.fromkeys(_label(text, spec, declared, closed) for text in spec.texts):
        chosen += declared.get(label) or [
            ListedPoint(point.labels | {spec.name: label}, point.tags)
            for point in settings.values()
        ]
        if len(chosen) > MAX_STATES:
            raise UsageError(f"-a {spec.source!r} gives over {MAX_STATES} states; use fewer values")
    return chosen


def _label(
    text: str, spec: AxisSpec, declared: dict[Label, list[ListedPoint]], closed: bool
) -> Label:
    number = parse_number(text)
    if text in declared:
        return text
    if number is not None and number in declared:
        return next(label for label in declared if label == number)
    like = next(iter(declared))
    if closed or like in ("True", "False"):
        if not closed and text.capitalize() in ("True", "False"):
            return text.capitalize()
        raise UsageError(f"-a {spec.source!r}: {spec.name} takes only: {some_of(declared)}")
    if isinstance(like, str):
        shapes = all(re.fullmatch(r"\d+(x\d+)*|scalar", str(label)) for label in declared)
        if shapes and not re.fullmatch(r"\d+(x\d+)*", text):
            raise UsageError(f"-a {spec.source!r}: {spec.name} takes values like {like}")
        return text
    whole = all(isinstance(label, int) for label in declared)
    if number is None or not abs(number) < 1e300 or (whole and number != int(number)):
        kind = "whole numbers" if whole else "numbers"
        raise UsageError(f"-a {spec.source!r}: {spec.name} takes {kind}, such as {like}")
    return int(number) if whole else float(number)
