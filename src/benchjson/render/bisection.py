"""A bisection as a report."""

from collections.abc import Iterator

from benchjson.analysis.bisection import Answer, Bisection, Finding, Question, row_for
from benchjson.render import escape, units
from benchjson.render.causes import cause_blocks
from benchjson.render.document import (
    Block,
    Bullets,
    Column,
    Grid,
    Heading,
    Line,
    Paragraph,
    Sheet,
    Span,
    View,
    text_columns,
)
from benchjson.render.labels import change_columns, row_label, sheet_around_axes
from benchjson.render.report import Report
from benchjson.results.identity import grouped

_MOST_LISTED = 12  # commits
_MOST_IN_PROGRESS = 3  # states
_CSV_AFTER_AXES = ("change", "low", "high", "commit", "subject", "merge", "reason")


class BisectionReport(Report, Bisection):
    def blocks(self, view: View) -> Iterator[Block]:
        for group in grouped(self.findings, lambda f: (f.commit, *f.candidates, f.reason)):
            yield from self._section(group)
        if self.unmeasurable:
            yield Heading(1, "Commits that could not be measured")
            yield self._listed(list(self.unmeasurable), self.unmeasurable)
        yield Heading(1, "Summary")
        yield Bullets(list(self._summary()))

    def sheet(self) -> Sheet:
        return sheet_around_axes(self.findings, ("verdict", "benchmark"), _CSV_AFTER_AXES)

    def _section(self, findings: list[Finding]) -> Iterator[Block]:
        first = findings[0]
        if first.commit:
            yield Heading(1, f"{first.commit[:8]} {first.subject}")
        else:
            yield Heading(1, f"Not settled: {units.counted(len(first.candidates), 'candidate')}")
        states = [finding.overall for finding in findings]
        names = {"State": list(map(row_label, states))}
        if any(state.metric_name != "time" for state in states):
            names["Metric"] = [state.metric_name for state in states]
        overall = Column("End to end", [units.describe_change(s.change, s.unit) for s in states])
        yield Grid([*text_columns(names), *change_columns(findings, measured=states), overall])
        notes = [f"Confirmed against its parent, {first.parent[:8]}."] if first.parent else []
        notes += [f"Merged in {first.merge[:8]}."] if first.merge else []
        notes += [f"{first.reason[0].upper()}{first.reason[1:]}."] if first.reason else []
        yield Paragraph(" ".join(notes))
        yield from cause_blocks(finding.row for finding in findings if finding.row)
        if not first.commit:
            yield self._listed(first.candidates, {})

    def _listed(self, commits: list[str], remarks: dict[str, str]) -> Bullets:
        lines: list[Line] = [
            [Span(c[:8], "code"), f" {self.subjects[c]}", f": {remarks[c]}" if c in remarks else ""]
            for c in commits
        ]
        if (more := len(lines) - _MOST_LISTED) > 1:
            lines[_MOST_LISTED // 2 : -_MOST_LISTED // 2] = [f"and {more} more, which the JSON has"]
        return Bullets(lines)

    def _summary(self) -> Iterator[str]:
        counts = ", ".join(f"{count} {verdict}" for verdict, count in self.counts.items())
        yield f"{self.bad[:8]} against {self.good[:8]}: {counts}"
        if self.findings:
            commits = units.counted(len({f.commit for f in self.findings} - {None}), "commit")
            yield f"{commits} found in {units.counted(self.comparisons, 'comparison')}"
        else:
            yield "No state is FAST or SLOW between the ends, so there is nothing to search for"
        if self.counts.get("UNSURE"):
            yield "UNSURE states were not searched; a larger --budget may settle them"
        if self.counts.get("FAILED"):
            yield "FAILED states were not searched; git bisect finds where one broke"
        if self.unfinished:
            yield "The search was interrupted; add --resume to go on with it"


def progress_line(number: int, question: Question, answer: Answer, subject: str) -> str:
    rows = [row for state in question.states if (row := row_for(state, answer.rows))]
    if not question.states:
        rows = [row for row in answer.rows if row.verdict in ("FAST", "SLOW")]
    parts = []
    for row in rows[:_MOST_IN_PROGRESS]:
        verdict = row.verdict if question.errors is None or row.change is None else ""
        change = units.describe_change(row.change, row.unit)
        parts.append(" ".join(filter(None, [row_label(row), change, verdict])))
    parts += [f"{len(rows) - len(parts)} more"] if len(rows) > len(parts) else []
    outcome = f"skipped; {answer.failure}" if answer.failure else ", ".join(parts) or "no change"
    commits = f"{question.cmp[:8]} ({subject}) against {question.ref[:8]}"
    return escape.visible(f"{number}. {commits}: {outcome}")
