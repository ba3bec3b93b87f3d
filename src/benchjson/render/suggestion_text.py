"""What `bench-walltime --suggest` prints."""

from collections.abc import Iterator
from operator import attrgetter

from benchjson.analysis.suggestions import Suggestion, Suggestions
from benchjson.render import escape, units
from benchjson.render.table import Column, Sheet, Style, markdown_table

_FIELDS = (
    *("kind", "file", "benchmark", "axis", "value", "state", "states", "saving", "share"),
    *("share_with_earlier", "flag"),
)


def suggestions_markdown(report: Suggestions, style: Style) -> Iterator[str]:
    yield f"# Ways to shorten {units.format_clock(report.walltime)} of walltime\n"
    several_files = len({row.file for row in report.suggestions}) > 1
    for kind, title, header, nothing in (
        ("axis", "Axis values to leave out", "Value", "No axis has a value to spare."),
        ("timeout", "States that ended by timeout", "State", "No state ended by timeout."),
    ):
        yield f"## {title}\n"
        rows = [row for row in report.suggestions if row.kind == kind]
        yield _table(rows, header, several_files) if rows else f"{nothing}\n"
    if (unlisted := report.timeouts - sum(row.kind == "timeout" for row in report.suggestions)) > 0:
        yield f"{unlisted} more ended by timeout; raise --top to see them.\n"


def suggestions_sheet(report: Suggestions) -> Sheet:
    return Sheet(_FIELDS, map(attrgetter(*_FIELDS), report.suggestions))


def _table(rows: list[Suggestion], header: str, several_files: bool) -> str:
    texts = {"File": [row.file for row in rows]} if several_files else {}
    texts |= {"Benchmark": [row.benchmark for row in rows], header: list(map(_subject, rows))}
    columns = [
        Column(name, list(map(escape.markdown, cells)), left=True) for name, cells in texts.items()
    ]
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
        columns.append(Column("Flag", [escape.code(row.flag or "") for row in rows], left=True))
    return markdown_table(columns)


def _subject(row: Suggestion) -> str:
    if row.value is None:
        return row.state or ""
    return f"{row.axis}={units.axis_labels([row.value], row.pow2)[row.value]}"
