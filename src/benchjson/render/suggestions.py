"""What `bench-walltime --suggest` prints."""

from collections.abc import Iterator
from operator import attrgetter

from benchjson.analysis.suggestions import Suggestion, Suggestions
from benchjson.render import units
from benchjson.render.document import Block, Column, Grid, Heading, Paragraph, Sheet, text_columns
from benchjson.render.report import Report

_FIELDS = (
    *("kind", "file", "benchmark", "axis", "value", "state", "states", "saving", "share"),
    *("share_with_earlier", "flag"),
)


class SuggestionsReport(Report, Suggestions):
    def blocks(self, split_axes: bool = False) -> Iterator[Block]:
        yield Heading(1, f"Ways to shorten {units.format_clock(self.walltime)} of walltime")
        several_files = len({row.file for row in self.suggestions}) > 1
        for kind, title, header, nothing in (
            ("axis", "Axis values to leave out", "Value", "No axis has a value to spare."),
            ("timeout", "States that ended by timeout", "State", "No state ended by timeout."),
        ):
            yield Heading(2, title)
            rows = [row for row in self.suggestions if row.kind == kind]
            yield _table(rows, header, several_files) if rows else Paragraph(nothing)
        if (unlisted := self.timeouts - sum(row.kind == "timeout" for row in self.suggestions)) > 0:
            yield Paragraph(f"{unlisted} more ended by timeout; raise --top to see them.")

    def sheet(self) -> Sheet:
        return Sheet(_FIELDS, map(attrgetter(*_FIELDS), self.suggestions))


def _table(rows: list[Suggestion], header: str, several_files: bool) -> Grid:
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
