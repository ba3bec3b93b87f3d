"""A history's steps as a report."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchjson.analysis.history import History, RunLabel, StepGroup
from benchjson.analysis.series import Series, Step
from benchjson.render import units
from benchjson.render.document import Block, Bullets, Column, Grid, Heading, Sheet, text_columns
from benchjson.render.labels import change_columns, metric_label, sheet_around_axes, state_label
from benchjson.render.report import Report
from benchjson.stats.steps import LEAST_RUNS

_BEFORE_AXES = ("program", "benchmark", "device")
_AFTER_AXES = (
    *("repeat", "metric", "statistic", "unit", "value_before", "value_after", "change", "low"),
    *("high", "verdict", "before", "after", "commit_before", "commit", "uncommitted"),
)
_COMMIT_DIGITS = 10


class HistoryReport(Report, History):
    def blocks(self, split_axes: bool = False) -> Iterator[Block]:
        yield Heading(1, history_title(self))
        yield history_summary(self)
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
            figures = [
                Column("State", [series_name(step) for step in steps], left=True),
                Column("Before", [before for before, _ in levels]),
                Column("After", [after for _, after in levels]),
            ]
            yield Grid([*figures, *change_columns(steps), *text_columns(details)])

    def sheet(self) -> Sheet:
        return sheet_around_axes(self.steps, _BEFORE_AXES, _AFTER_AXES)


def history_title(history: History) -> str:
    states, runs = units.counted(history.states, "state"), units.counted(len(history.runs), "run")
    return f"History of {states} over {runs}"


def history_summary(history: History) -> Bullets:
    lines = [f"{run_name(history.runs[0])} to {run_name(history.runs[-1])}"]
    if history.steps:
        noun = "commit" if all(g.commit and not g.uncommitted for g in history.groups) else "run"
        where = units.counted(len(history.groups), noun)
        lines.append(
            f"{units.counted(len(history.steps), 'step')} at {where}: {_counts(history.steps)}"
        )
    elif history.too_short < history.states:
        lines.append("No steps")
    if history.too_short:
        lines.append(
            f"{units.counted(history.too_short, 'state')} with too few runs to show a step, "
            f"which needs {LEAST_RUNS} on each side"
        )
    return Bullets(lines)


def groups_table(history: History, groups: Sequence[StepGroup]) -> Grid:
    members = [[history.steps[position] for position in group.steps] for group in groups]
    largest = [
        f"{units.format_change(steps[0].change)} {series_name(steps[0])}" for steps in members
    ]
    columns = {"Brought by": list(map(group_name, groups)), "Steps": list(map(_counts, members))}
    return Grid(text_columns(columns | {"Largest": largest}))


def series_name(state: Step | Series) -> str:
    return state_label(state.program, state.benchmark, state.axes, state.pow2_axes, state.repeat)


def run_name(run: RunLabel) -> str:
    commit = short_name(run.commit, "", run.uncommitted)
    details = ", ".join(filter(None, [commit, (run.time or "")[:10]]))
    return f"{run.file} ({details})" if details else run.file


def short_name(commit: str | None, file: str, uncommitted: bool) -> str:
    """With git describe's mark for a tree that has edits."""
    return commit[:_COMMIT_DIGITS] + "-dirty" * uncommitted if commit else file


def group_name(group: StepGroup) -> str:
    commit = short_name(group.commit, "", False)
    name = f"{commit} ({group.after})" if commit else group.after
    return f"Uncommitted changes around {name}" if group.uncommitted else name


def _counts(steps: Sequence[Step]) -> str:
    counts = Counter(step.verdict for step in steps)
    return ", ".join(f"{counts[verdict]} {verdict}" for verdict in sorted(counts, reverse=True))
