"""A history's steps as a report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from benchjson.analysis.history import History, RunLabel, StepGroup
from benchjson.analysis.series import Alert, Series, Step
from benchjson.render import units
from benchjson.render.document import (
    Block,
    Bullets,
    Column,
    Grid,
    Heading,
    Line,
    Sheet,
    Span,
    View,
    text_columns,
)
from benchjson.render.labels import (
    change_columns,
    metric_label,
    point_labels,
    shared_parts,
    sheet_around_axes,
    state_label,
    telling_axes,
)
from benchjson.render.report import Report
from benchjson.render.sharing import said_once
from benchjson.stats.steps import LEAST_RUNS

_BEFORE_AXES = ("program", "benchmark", "device")
_AFTER_AXES = (
    *("repeat", "metric", "statistic", "unit", "value_before", "value_after", "change", "low"),
    *("high", "verdict", "before", "after", "commit_before", "commit", "uncommitted"),
    *("unmeasured", "machine", "machine_change", "bisect"),
)
_MOST_SUBJECTS = 10
_COMMIT_DIGITS = 10


class HistoryReport(Report, History):
    def blocks(self, view: View) -> Iterator[Block]:
        yield Heading(1, history_title(self))
        yield history_summary(self)
        if self.alerts:
            yield Heading(2, "In the latest runs")
            yield alerts_table(self, self.alerts)
        for group in self.groups:
            steps = [self.steps[position] for position in group.steps]
            yield Heading(2, f"{group_name(group)}: {_counts(steps)}")
            levels = [units.format_pair(s.value_before, s.value_after, s.unit) for s in steps]
            details = {
                "Device": [step.device for step in steps],
                "Metric": [metric_label(step.metric, step.statistic) for step in steps],
                "Last run before": [step.before for step in steps],
                "First run after": [step.after for step in steps],
            }
            shared, varying = said_once(text_columns(details))
            points = [telling_axes(step.axes) for step in steps]
            if len(steps) > 1 and not view.is_page:
                same = shared_parts(points)
                shared += filter(None, point_labels([same], steps[0].pow2_axes))
                points = [{a: v for a, v in own.items() if a not in same} for own in points]
            if notes := [*group_notes(self, group), *filter(None, ["; ".join(shared)])]:
                yield Bullets(notes)
            names = [
                series_name(replace(s, axes=own)) for s, own in zip(steps, points, strict=True)
            ]
            figures = [
                *text_columns({"State": names}),
                Column("Before", [before for before, _ in levels]),
                Column("After", [after for _, after in levels]),
            ]
            yield Grid([*figures, *change_columns(steps), *varying])

    def sheet(self) -> Sheet:
        return sheet_around_axes(self.steps, _BEFORE_AXES, _AFTER_AXES)


def history_title(history: History) -> str:
    states, runs = units.counted(history.states, "state"), units.counted(len(history.runs), "run")
    return f"History of {states} over {runs}"


def history_summary(history: History) -> Bullets:
    lines = [f"{run_name(history.runs[0])} to {run_name(history.runs[-1])}"]
    if history.steps:
        noun = "commit" if all(map(_is_one_commit, history.groups)) else "place"
        noun = noun if any(g.commit and not g.uncommitted for g in history.groups) else "run"
        where = units.counted(len(history.groups), noun)
        lines.append(
            f"{units.counted(len(history.steps), 'step')} at {where}: {_counts(history.steps)}"
        )
    elif history.too_short < history.states:
        lines.append("No steps")
    kinds = Counter(alert.kind for alert in history.alerts)
    if count := kinds["failing"]:
        lines.append(f"{units.counted(count, 'state')} failing")
    if count := kinds["jump"]:
        lines.append(f"{units.counted(count, 'state')} with a jump that is too new to be a step")
    if history.too_short:
        lines.append(
            f"{units.counted(history.too_short, 'state')} with too few runs to show a step, "
            f"which needs {LEAST_RUNS} on each side"
        )
    return Bullets(lines)


def alerts_table(history: History, alerts: Sequence[Alert]) -> Grid:
    columns = {"State": list(map(series_name, alerts))}
    if len({alert.device for alert in history.alerts}) > 1:
        columns["Device"] = [alert.device for alert in alerts]
    marks = Column("Mark", list(map(alert_mark, alerts)), True, [a.verdict for a in alerts])
    details = {
        "What happened": list(map(alert_text, alerts)),
        "Since": [run_name(history.runs[alert.runs[0]]) for alert in alerts],
    }
    return Grid([*text_columns(columns), marks, *text_columns(details)])


def alert_mark(alert: Alert) -> str:
    return "FAILED" if alert.kind == "failing" else f"{alert.verdict}?"


def alert_text(alert: Alert) -> str:
    runs = "the last run" if len(alert.runs) == 1 else f"the last {len(alert.runs)} runs"
    if alert.kind == "failing":
        return f"Failed in {runs}: {alert.reason}"
    before, after = units.format_pair(alert.value_before, alert.value_after, alert.unit)
    return f"{units.describe_change(alert.change, alert.unit)} in {runs}, from {before} to {after}"


def groups_table(history: History, groups: Sequence[StepGroup]) -> Grid:
    members = [[history.steps[position] for position in group.steps] for group in groups]
    largest = [
        f"{units.describe_change(steps[0].change, steps[0].unit)} {series_name(steps[0])}"
        for steps in members
    ]
    columns = {"Brought by": list(map(group_name, groups)), "Steps": list(map(_counts, members))}
    return Grid(text_columns(columns | {"Largest": largest}))


def group_notes(history: History, group: StepGroup) -> list[Line]:
    """What may have brought its steps, and how to find out."""
    steps = [history.steps[position] for position in group.steps]
    notes: list[Line] = []
    if moved := next(filter(None, (step.machine_change for step in steps)), None):
        verb = "explains" if group.machine else "does not explain"
        notes.append(
            f"The machine's speed changed here: fixed work took {units.format_change(moved)} "
            f"in time, which {verb} these steps"
        )
    if changes := dict.fromkeys(text for step in steps for text in step.coincides):
        notes.append(f"Also changed here: {'; '.join(changes)}")
    if group.uncommitted or group.machine or not (group.commit and group.commit_before):
        return notes
    if group.commit == group.commit_before:
        return [*notes, "The runs before and after are of the same commit"]
    if group.unmeasured:
        count = units.counted(group.unmeasured, "commit")
        notes.append(
            f"{count} between the two runs went unmeasured, so any of these may be the cause:"
        )
    elif group.unmeasured is None:
        notes.append("Unmeasured commits may lie between the two runs")
    shown = [one for one in group.commits[::-1][:_MOST_SUBJECTS] if one.subject]
    notes += [[Span(one.commit[:_COMMIT_DIGITS], "code"), f" {one.subject}"] for one in shown]
    if group.unmeasured and (more := group.unmeasured + 1 - len(shown)):
        notes.append(f"{units.counted(more, 'commit')} not listed")
    if command := steps[0].bisect:
        aim = "confirm" if group.unmeasured == 0 else "find"
        notes.append([f"To {aim} the commit: ", Span(command, "code")])
    return notes


def series_name(state: Step | Series | Alert) -> str:
    return state_label(state.program, state.benchmark, state.axes, state.pow2_axes, state.repeat)


def run_name(run: RunLabel) -> str:
    commit = short_name(run.commit, "", run.uncommitted)
    details = ", ".join(filter(None, [commit, (run.time or "")[:10]]))
    return f"{run.file} ({details})" if details else run.file


def short_name(commit: str | None, file: str, uncommitted: bool) -> str:
    """With git describe's mark for a tree that has edits."""
    return commit[:_COMMIT_DIGITS] + "-dirty" * uncommitted if commit else file


def group_name(group: StepGroup) -> str:
    commit = short_name(group.commit, "", False) if group.uncommitted else _range_name(group)
    is_named = commit and (group.uncommitted or group.commit != group.commit_before)
    name = f"{commit} ({group.after})" if is_named else group.after
    if group.machine:
        return f"The machine, at {name}"
    return f"Uncommitted changes around {name}" if group.uncommitted else name


def step_cause(step: Step) -> str:
    """Short enough for a cell or a label."""
    if step.machine:
        return "the machine"
    if step.uncommitted or not step.commit:
        return short_name(step.commit, step.after, step.uncommitted)
    return step.after if step.commit == step.commit_before else _range_name(step)


def _range_name(found: Step | StepGroup) -> str:
    """As git writes a range, unless the last commit is known to be the only one."""
    first, last = (short_name(commit, "", False) for commit in (found.commit_before, found.commit))
    return f"{first}..{last}" if first and last and found.unmeasured != 0 else last


def _is_one_commit(group: StepGroup) -> bool:
    return (
        group.unmeasured == 0 and bool(group.commits) and not (group.machine or group.uncommitted)
    )


def _counts(steps: Sequence[Step]) -> str:
    counts = Counter(step.verdict for step in steps)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in sorted(counts, reverse=True))
