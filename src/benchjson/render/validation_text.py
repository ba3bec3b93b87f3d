"""What `bench-json validate` prints."""

from collections.abc import Iterator

from benchjson.analysis.validation import Validation
from benchjson.render import escape, units
from benchjson.render.table import Sheet, Style


def validation_markdown(report: Validation, style: Style) -> Iterator[str]:
    if report.problems:
        # A path holds only the schema's own field names, so it needs no escaping.
        yield "".join(
            f"- {escape.markdown(p.file)}: `{p.path}`: {escape.markdown(p.message)}\n"
            for p in report.problems
        )
    checked = units.counted(len(report.files), "file")
    if report.valid:
        yield f"{checked} checked: valid.\n"
    else:
        invalid = len({problem.file for problem in report.problems})
        yield f"{checked} checked: {units.counted(len(report.problems), 'problem')} in {invalid}.\n"


def validation_sheet(report: Validation) -> Sheet:
    return Sheet(
        ("file", "path", "message"), ((p.file, p.path, p.message) for p in report.problems)
    )
