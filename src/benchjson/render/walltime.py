"""Walltimes in nvbench-walltime's sections and columns, and the ways to shorten them."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from benchjson.analysis.suggestions import Suggestion, Suggestions
from benchjson.analysis.walltime import (
    ESTIMATED,
    PHASES,
    BenchmarkTime,
    FileTime,
    Times,
    Walltime,
    WalltimeBy,
    WalltimeRow,
    flatten,
    numbered,
)
from benchjson.render import units
from benchjson.render.document import (
    Block,
    Column,
    Grid,
    Heading,
    Paragraph,
    Sheet,
    View,
    axis_headers,
    text_columns,
)
from benchjson.render.labels import axis_columns, axis_names
from benchjson.render.report import Report
from benchjson.render.sharing import without_test_file
from benchjson.results.model import Scalar
from benchjson.results.view import Axes

PHASE_HEADERS = {
    "isolated": "Isolated",
    "batch": "Batch",
    "cupti": "CUPTI",
    "cpu_only": "CPU-only",
    "setup": "Set-up",
}

_CSV_KEYS = {
    "file": ("file",),
    "benchmark": ("file", "benchmark"),
    "state": ("file", "benchmark", "state", "device_id"),
    "axis": ("axis", "value"),
}
_CSV_FIGURES = ("share", "walltime", *PHASES, "states", "skipped")

Labels = list[tuple[str, Sequence[str]]]  # (header, a label for each row)

_FIELDS = (
    *("kind", "file", "benchmark", "axis", "value", "state", "states", "saving", "share"),
    *("share_with_earlier", "flag"),
)


class WalltimeReport(Report, Walltime):
    def blocks(self, view: View) -> Iterator[Block]:
        yield Heading(1, "Walltime Overview")
        yield Grid(_time_columns([self.total], self.total))
        yield Heading(1, "Files")
        paths = [file.path for file in self.files]
        yield _table([("Filename", paths)], [file.times for file in self.files], self.total)
        for file in self.files:
            yield from _file_section(file, view)

    def sheet(self) -> Sheet:
        return WalltimeByReport.of(flatten(self, "state")).sheet()


class WalltimeByReport(Report, WalltimeBy):
    def blocks(self, view: View) -> Iterator[Block]:
        rows = self.rows
        yield Heading(1, f"Walltime by {self.by}")
        labels: Labels = []
        if self.by == "axis":
            labels += [("Axis", [str(row.axis) for row in rows]), ("Value", _value_labels(rows))]
        elif self.by == "file" or len({row.file for row in rows}) > 1:
            labels.append(("Filename", [str(row.file) for row in rows]))
        if self.by in ("benchmark", "state"):
            labels.append(("Benchmark", [str(row.benchmark) for row in rows]))
        if self.by == "state" and view.split_axes:
            labels += _split([row.device_id for row in rows], [row.axes or {} for row in rows], ())
        elif self.by == "state":
            labels.append(("Configuration", [str(row.state) for row in rows]))
        # Each axis covers the same states again, so its rows have no remainder.
        yield _table(labels, [row.times for row in rows], self.total, self.by != "axis")

    def sheet(self) -> Sheet:
        keys = _CSV_KEYS[self.by]
        axes = axis_names(row.axes or {} for row in self.rows)
        return Sheet(
            [*keys, *axis_headers(axes, keys + _CSV_FIGURES), *_CSV_FIGURES],
            (
                [
                    *(getattr(row, key) for key in keys),
                    *map((row.axes or {}).get, axes),
                    row.share,
                    *(getattr(row.times, figure) for figure in _CSV_FIGURES[1:]),
                ]
                for row in self.rows
            ),
        )


def _file_section(file: FileTime, view: View) -> Iterator[Block]:
    yield Heading(2, f"File: {file.path}")
    if not file.times.walltime:
        yield Paragraph("No walltime is recorded here.")
        return
    if file.estimated:
        yield Paragraph(f"{ESTIMATED.capitalize()}.")
    names = numbered([benchmark.name for benchmark in file.benchmarks])
    tests, short = ("", names) if view.is_page else without_test_file(names)
    yield from [Paragraph(f"In {tests}:")] if tests else []
    yield _table([("Benchmark", short)], [b.times for b in file.benchmarks], file.times)
    for name, benchmark in zip(names, file.benchmarks, strict=True):
        if len(benchmark.states) > 1 or view.is_page or view.verbose:  # or its row has said it all
            yield Heading(3, f"Benchmark: {name}")
            yield from _benchmark_tables(benchmark, view.split_axes)


def _benchmark_tables(benchmark: BenchmarkTime, split_axes: bool) -> Iterator[Block]:
    states = benchmark.states
    labels: Labels = [("Configuration", numbered([state.name for state in states]))]
    if split_axes:
        devices, points = [s.device_id for s in states], [s.axes for s in states]
        labels = _split(devices, points, benchmark.pow2_axes) or labels
    yield _table(labels, [state.times for state in states], benchmark.times)
    for axis, values in benchmark.axes.items():
        texts = units.axis_labels(entry.value for entry in values)
        labels = [(f"Axis: {axis}", [texts[entry.value] for entry in values])]
        yield _table(labels, [entry.times for entry in values], benchmark.times)


def _split(devices: list[int | None], points: list[Axes], pow2_axes: Sequence[str]) -> Labels:
    labels: Labels = list(axis_columns(points, pow2_axes).items())
    if any(device is not None for device in devices):
        labels.insert(0, ("Device", ["" if device is None else str(device) for device in devices]))
    return labels


def _value_labels(rows: list[WalltimeRow]) -> list[str]:
    points: list[dict[str, Scalar]] = [{str(r.axis): r.value} for r in rows if r.value is not None]
    columns = axis_columns(points)
    return [columns[str(row.axis)][number] for number, row in enumerate(rows)]


def _table(labels: Labels, rows: list[Times], total: Times, with_rest: bool = True) -> Grid:
    closing = {"Total": total}
    rest = total.without(rows)
    if with_rest and rest.states:  # --top cut the list
        closing = {"(others)": rest, **closing}
    rows = [*rows, *closing.values()]
    columns = [
        Column(header, [*cells, *("" if number else name for name in closing)], True, role="label")
        for number, (header, cells) in enumerate(labels)
    ]
    shares = [units.format_percent(times.share_of(total)) for times in rows[:-1]]
    return Grid(
        [*columns, Column("%", [*shares, units.format_percent(1)]), *_time_columns(rows, total)]
    )


def _time_columns(rows: list[Times], total: Times) -> list[Column]:
    columns = [
        Column(header, [units.format_clock(getattr(times, field)) for times in rows])
        for field, header in {"walltime": "Walltime", **PHASE_HEADERS}.items()
        if field == "walltime" or getattr(total, field) > 1e-9
    ]
    if total.skipped:
        columns.append(Column("Skipped", [str(times.skipped or "") for times in rows]))
    return columns


class SuggestionsReport(Report, Suggestions):
    def blocks(self, view: View) -> Iterator[Block]:
        yield Heading(1, f"Ways to shorten {units.format_quantity(self.walltime, 's')} of walltime")
        several_files = len({row.file for row in self.suggestions}) > 1
        for kind, title, header, nothing in (
            ("axis", "Axis values to leave out", "Value", "No axis has a value to spare."),
            ("timeout", "States that ended by timeout", "State", "No state ended by timeout."),
        ):
            yield Heading(2, title)
            rows = [row for row in self.suggestions if row.kind == kind]
            yield _suggestion_table(rows, header, several_files) if rows else Paragraph(nothing)
        if (unlisted := self.timeouts - sum(row.kind == "timeout" for row in self.suggestions)) > 0:
            yield Paragraph(f"{unlisted} more ended by timeout; raise --top to see them.")

    def sheet(self) -> Sheet:
        return Sheet(_FIELDS, map(attrgetter(*_FIELDS), self.suggestions))


def _suggestion_table(rows: list[Suggestion], header: str, several_files: bool) -> Grid:
    texts = {"File": [row.file for row in rows]} if several_files else {}
    texts |= {"Benchmark": [row.benchmark for row in rows], header: list(map(_subject, rows))}
    columns = text_columns(texts)
    if header == "Value":
        columns.append(Column("States", [str(row.states) for row in rows]))
    columns += [
        Column("Saves", [units.format_clock(row.saving) for row in rows]),
        Column("%", [units.format_percent(row.share) for row in rows]),
        Column(
            "% with those above", [units.format_percent(row.share_with_earlier) for row in rows]
        ),
    ]
    if any(row.flag for row in rows):
        flags = [row.flag or "" for row in rows]
        columns.append(Column("Flag", flags, left=True, tones=["code"] * len(rows)))
    return Grid(columns)


def _subject(row: Suggestion) -> str:
    if row.value is None:
        return row.state or ""
    return f"{row.axis}={units.axis_labels([row.value], row.pow2)[row.value]}"
