"""What the user asked to measure: filters, axis values, devices and limits."""

import re
from collections.abc import Iterable, Iterator
from typing import cast

from msgspec.structs import replace

from benchjson.errors import UsageError, some_of
from benchjson.options import BenchmarkOptions, StateOptions, check_names
from benchjson.results.selection import (
    AxisSpec,
    Scope,
    Selection,
    names_benchmark,
    parse_axis_spec,
    parse_number,
    selection_of,
)
from benchjson.results.view import without_axis
from benchjson.running.expressions import Expression
from benchjson.running.messages import Inventory
from benchjson.suites.protocol import MAX_STATES, THREADS_AXIS, Label, ListedBenchmark, ListedPoint


class Choices:
    def __init__(self, options: StateOptions) -> None:
        self.selection, self.letters = selection_of(options), options.get("letters")
        self.tags = _listed(options.get("tags", ()))
        self.keyword = Expression("-k", options.get("keyword") or "")
        self.marker = Expression("-m", options.get("marker") or "")
        removals = map(_removal, _listed(options.get("without", ())))
        self.without = Selection(tuple(removals), ("--without", "--without"))
        names = BenchmarkOptions.__annotations__
        self.shared = cast(BenchmarkOptions, {k: v for k, v in options.items() if k in names})
        self.per_benchmark = options.get("per_benchmark") or {}  # by -b pattern
        for own in self.per_benchmark.values():
            check_names(own, BenchmarkOptions)

    @property
    def scopes(self) -> tuple[Scope, ...]:
        return self.selection.scopes or (Scope(None, ()),)

    @property
    def may_use_gpus(self) -> bool:
        return self.shared.get("devices") != "cpu" or bool(self.per_benchmark)

    def expressions_hold(self, benchmark: str, point: ListedPoint) -> bool:
        """As in pytest, a word of -k is a part of any name, and one of -m is a whole tag."""
        names = (*(point.keywords or [benchmark]), *point.tags)
        return self.marker.holds(point.tags.__contains__) and self.keyword.holds(
            lambda word: any(word.lower() in name.lower() for name in names)
        )

    def options_for(self, benchmark: str, index: int) -> BenchmarkOptions:
        options = self.shared.copy()
        for pattern, own in self.per_benchmark.items():
            options.update(own if names_benchmark(pattern, benchmark, index) else {})
        return options


def _listed(texts: str | Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _removal(text: str) -> Scope:
    """[BENCHMARK:]AXIS=VALUES."""
    head, equals, values = text.partition("=")
    if not equals:
        raise UsageError(f"--without {text!r}: write AXIS=VALUES, or BENCHMARK:AXIS=VALUES")
    benchmark, _, axis = head.rpartition(":")
    spec = parse_axis_spec(f"{axis}={values}")
    # One value may itself look like a list.
    return Scope(benchmark or None, (replace(spec, texts=(*spec.texts, values)),))


def chosen_devices(
    kinds: list[str], wanted: str | Iterable[str | int] | None, found: Inventory
) -> list[str]:
    """cpu and cuda:N for each device to use; a bare cuda stands for a GPU that is not there."""
    gpus = [f"cuda:{gpu['id']}" for gpu in found.gpus]
    words = wanted.strip("[] ").split(",") if isinstance(wanted, str) else wanted
    devices = ["cpu", *(gpus[:1] or ["cuda"])] if words is None else []
    for word in (str(word).strip().lower() for word in words or ()):
        number = word.removeprefix("cuda:")
        if word == "cpu":
            devices.append(word)
        elif word == "all":
            devices += ["cpu", *(gpus or ["cuda"])]
        elif word != "cuda" and not number.isdecimal():
            raise UsageError(
                f"--devices {word!r}: choose from cpu, cuda, GPU ids such as 0,1, and all"
            )
        elif "cuda" not in kinds:
            continue
        elif not gpus:
            raise UsageError(f"--devices {word}: {found.no_gpu_reason}; use --devices cpu")
        elif word != "cuda" and int(number) >= len(gpus):
            raise UsageError(f"--devices {word}: the GPUs are: {some_of(range(len(gpus)))}")
        else:
            devices.append(gpus[0 if word == "cuda" else int(number)])
    return [device for device in dict.fromkeys(devices) if device.partition(":")[0] in kinds]


def check_choices(benchmarks: list[ListedBenchmark], names: list[str], choices: Choices) -> None:
    for scope in choices.scopes:
        held = [b for i, b in enumerate(benchmarks) if scope.holds_benchmark(names[i], i)]
        if not held:
            raise UsageError(
                f"-b {scope.benchmark!r} selects nothing; the benchmarks are: {some_of(names)}"
            )
    for spec in {spec for scope in choices.scopes for spec in scope.axes}:
        scopes = [scope for scope in choices.scopes if spec in scope.axes]
        held = [
            b
            for i, b in enumerate(benchmarks)
            if any(s.holds_benchmark(names[i], i) for s in scopes)
        ]
        axes = [
            *dict.fromkeys(axis for b in held for p in b.points for axis in p.labels),
            THREADS_AXIS,
        ]
        if spec.name not in axes:
            raise UsageError(f"-a {spec.source!r} names no axis; the axes are: {some_of(axes)}")
    known = sorted({tag for b in benchmarks for point in b.points for tag in point.tags})
    for tag in choices.tags:
        if tag not in known:
            raise UsageError(f"--tag {tag!r} selects nothing; the tags are: {some_of(known)}")


def in_letters(name: str, letters: str | None) -> bool:
    return letters is None or any(
        low <= name[:1].lower() <= high for low, high in _letter_ranges(letters)
    )


def _letter_ranges(letters: str) -> Iterator[tuple[str, str]]:
    for part in letters.lower().replace(" ", "").split(","):
        if not re.fullmatch(r"\w(-\w)?", part) or part[0] > part[-1]:
            raise UsageError(f"--range {letters!r}: write letters and rising ranges, such as a-c,x")
        yield part[0], part[-1]


def override_axis(points: list[ListedPoint], spec: AxisSpec, closed: bool) -> list[ListedPoint]:
    """`-a`. A declared value keeps its points, and a new one meets every setting of the rest."""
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
