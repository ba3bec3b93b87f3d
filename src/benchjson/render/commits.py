"""What bench-run --commits did with each commit."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import astuple

from benchjson.render import units
from benchjson.render.document import Block, Grid, Paragraph, Sheet, View, text_columns
from benchjson.render.report import Report


class CommitRow(Struct):
    commit: str
    subject: str
    status: str  # measured, done already or failed
    path: str | None  # of its result
    reason: str | None  # why it, or some of its states, failed


class Commits(Struct):
    commits: list[CommitRow]  # the oldest first
    failed: int  # those with a reason
    warnings: list[str]


class CommitsReport(Report, Commits):
    def blocks(self, view: View) -> Iterator[Block]:
        rows = self.commits
        cells = {
            "Commit": [row.commit[:10] for row in rows],
            "Subject": [row.subject for row in rows],
            "Status": [row.status for row in rows],
            "Result": [row.path or "" for row in rows],
        }
        yield Grid(text_columns(cells))
        counts = ", ".join(f"{n} {status}" for status, n in Counter(cells["Status"]).items())
        yield Paragraph(f"{units.counted(len(rows), 'commit')}: {counts}.")

    def sheet(self) -> Sheet:
        return Sheet(CommitRow.__struct_fields__, map(astuple, self.commits))
