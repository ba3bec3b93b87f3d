"""A history's page. history.js reads its rows."""

import re
from collections.abc import Iterator
from typing import Any

from benchjson.analysis.history import History, RunLabel
from benchjson.analysis.series import Alert, Series
from benchjson.render import escape, units
from benchjson.render.document import Block, Bullets, Fold, Paragraph
from benchjson.render.history import (
    alert_mark,
    alert_text,
    alerts_table,
    group_name,
    group_notes,
    groups_table,
    history_summary,
    history_title,
    short_name,
    step_cause,
)
from benchjson.render.labels import metric_label, state_labels
from benchjson.render.page import packing
from benchjson.render.page.shell import Opens, Shared, page, rounded

_MOST_GROUPS = 12
_MOST_ALERTS = 6
_DATE = re.compile(r"(?<![0-9a-f])(20\d\d)-?(0[1-9]|1[0-2])-?([0-3]\d)(?![0-9a-f])")


def history_page(history: History, series: list[Series], warnings: list[str]) -> str:
    shared, rows = Shared(), []
    width = packing.digits_per_value(series)
    presences: dict[bytes, tuple[int, list[int]]] = {}  # most states are in the same runs
    row_of: dict[int, int] = {}  # by the id of a step or an alert
    for number, (one, axes) in enumerate(zip(series, state_labels(series), strict=True)):
        row_of.update((id(found), number) for found in (*one.steps, one.alert))
        if (key := one.runs.tobytes()) not in presences:
            presences[key] = len(presences), packing.spans(one.runs)
        verdict = alert_mark(one.alert) if one.alert else one.standing.verdict
        metric = metric_label(one.metric, one.statistic)
        rows.append(
            [
                *(*_names(one, axes, shared), shared.word(verdict), shared.word(metric)),
                *(_alert(one.alert, shared), presences[key][0]),
                *_values(one, width, shared),
                *_steps(one, shared),
            ]
        )
    never_measured = [alert for alert in history.alerts if id(alert) not in row_of]
    for alert, axes in zip(never_measured, state_labels(never_measured), strict=True):
        row_of[id(alert)] = len(rows)
        words = shared.word(alert_mark(alert)), shared.word("")
        rows.append([*_names(alert, axes, shared), *words, _alert(alert, shared)])
    data = {
        "kind": "history",
        "rows": rows,
        "width": width,
        "digits": packing.DIGITS,
        "presences": [spans for _, spans in presences.values()],
        "runs": list(map(_run, history.runs)),
    }
    return page(history_title(history), _summary(history, row_of), warnings, data | shared.data())


def _names(state: Series | Alert, axes: str, shared: Shared) -> list[Any]:
    name = f"{state.program}: {state.benchmark}" if state.program else state.benchmark
    point = shared.point(state.axes, state.pow2_axes)
    return [shared.word(name), shared.word(axes), point, shared.word(state.device)]


def _alert(alert: Alert | None, shared: Shared) -> Any:
    if not alert:
        return 0
    return [packing.spans(alert.runs), shared.word(alert_text(alert)), rounded(alert.change)]


def _values(one: Series, width: int, shared: Shared) -> list[Any]:
    low, high, clipped = packing.chart_range(one)
    scale, symbol = units.choose_scale(min(high, 10 * low), one.unit)  # 0.98 ms, not 980 us
    return [
        *(rounded(float(one.values[-1])), units.format_quantity(one.values[-1], one.unit)),
        *(shared.word(symbol), rounded(low / scale), rounded(high / scale)),
        packing.packed(one.values, low, high, width),
        {place: float(f"{value / scale:.3g}") for place, value in clipped.items()},
        [rounded(level / scale) for level in one.levels],
    ]


def _steps(one: Series, shared: Shared) -> list[Any]:
    steps = [
        [
            *(position, rounded(step.change), units.describe_change(step.change, one.unit)),
            units.describe_interval(step.change, step.low, step.high),
            shared.word("machine" if step.machine else step.verdict),
            int(step is one.standing.cause),
            *map(shared.word, (step_cause(step), "; ".join(step.coincides), step.bisect)),
        ]
        for position, step in zip(one.positions, one.steps, strict=True)
    ]
    change = one.standing.change
    return [steps, rounded(change), units.describe_change(change, one.unit)] if steps else []


def _run(run: RunLabel) -> list[str]:
    """nvbench records no time, but its files are often named by their date."""
    named = _DATE.search(run.file)
    date = run.time[:10] if run.time else "-".join(named.groups()) if named else ""
    texts = short_name(run.commit, run.file, run.uncommitted), run.file, date, run.subject or ""
    return list(map(escape.visible, texts))


def _summary(history: History, row_of: dict[int, int]) -> Iterator[Block | Opens]:
    yield history_summary(history)
    if alerts := history.alerts[:_MOST_ALERTS]:
        yield Opens(alerts_table(history, alerts), [row_of[id(alert)] for alert in alerts])
    if (more := len(history.alerts) - _MOST_ALERTS) > 0:
        yield Paragraph(f"The table below has {more} more that failed or jumped.")
    if groups := history.groups[:_MOST_GROUPS]:
        largest = [row_of[id(history.steps[group.steps[0]])] for group in groups]
        yield Opens(groups_table(history, groups), largest)
    if (earlier := len(history.groups) - _MOST_GROUPS) > 0:
        yield Paragraph(f"The table below also has the steps of {earlier} earlier runs or commits.")
    explained: list[Block] = []
    for group in groups:
        if notes := group_notes(history, group):
            explained += [Paragraph(group_name(group)), Bullets(notes)]
    if explained:
        yield Fold("What may have brought these steps", explained)
