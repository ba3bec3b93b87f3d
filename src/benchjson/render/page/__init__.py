"""bench-report's page: one HTML file with its data, style and script, which asks for nothing."""

import base64
import hashlib
import html
import math
import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from benchjson import deps
from benchjson.analysis.comparison import Comparison
from benchjson.analysis.history import History, harm
from benchjson.analysis.series import Series
from benchjson.paths import short_names
from benchjson.render import escape, units
from benchjson.render.causes import cause_blocks
from benchjson.render.comparison import summary_blocks
from benchjson.render.document import Block, Bullets, Heading, Paragraph
from benchjson.render.history import (
    group_name,
    group_notes,
    groups_table,
    history_summary,
    history_title,
    run_name,
    short_name,
    step_cause,
)
from benchjson.render.html import html_text
from benchjson.render.labels import device_label, metric_label, state_labels, verdict_word
from benchjson.stats.steps import LEAST_RUNS

_MOST_GROUPS = 12
_MOST_EXPLAINED = 3  # or the chart would be far down
# Each value takes two characters, or one if there are more than this: 4096 levels, or 64.
_MOST_FINE_VALUES = 1_500_000
_DIGITS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"

_MOST_WARNINGS = 10


def comparison_page(comparison: Comparison) -> str:
    words, rows = Words(), []
    several_files, several_metrics = comparison.files > 1, len(comparison.metrics) > 1
    several_ids = len({row.device_id for row in comparison.rows} - {None}) > 1
    for row, axes in zip(comparison.rows, state_labels(comparison.rows), strict=True):
        ref, cmp = units.format_pair(row.ref, row.cmp, row.unit)
        rows.append(
            [
                words(f"{row.file}: {row.benchmark}" if several_files else row.benchmark),
                words(f"{axes} {row.metric_name}".lstrip() if several_metrics else axes),
                words(device_label(row.device, row.device_id if several_ids else None)),
                words(row.verdict),
                words(row.metric and metric_label(row.metric, row.statistic)),
                *map(rounded, (row.change, row.low, row.high)),
                units.format_change(row.change),
                units.format_interval(row.low, row.high),
                words(row.reason),
                *(rounded(row.ref), ref, rounded(row.cmp), cmp),
                *(words(verdict_word(row)), int(comparison.is_better_when_higher(row))),
            ]
        )
    data = {"kind": "comparison", "rows": rows}
    return page(
        " against ".join(short_names([comparison.cmp, comparison.ref])),
        [*summary_blocks(comparison, with_worst=False), *cause_blocks(comparison.rows)],
        comparison.warnings,
        data | {"words": words.all()},
    )


def history_page(history: History, series: list[Series], warnings: list[str]) -> str:
    words, rows = Words(), []
    width = 2 if sum(len(one.values) for one in series) <= _MOST_FINE_VALUES else 1
    presences: dict[bytes, tuple[int, list[int]]] = {}  # most states are in the same runs
    for one, axes in zip(series, state_labels(series), strict=True):
        low, high = float(one.values.min()), float(one.values.max())
        scale, symbol = units.choose_scale(low, one.unit)
        if (key := one.runs.tobytes()) not in presences:
            presences[key] = len(presences), _spans(one.runs)
        worst = max(one.steps, key=harm, default=None)
        rows.append(
            [
                words(f"{one.program}: {one.benchmark}" if one.program else one.benchmark),
                words(axes),
                words(one.device),
                words(
                    worst.verdict
                    if worst
                    else "steady"
                    if len(one.values) >= 2 * LEAST_RUNS
                    else "brief"
                ),
                words(metric_label(one.metric, one.statistic)),
                *(rounded(float(one.values[-1])), units.format_quantity(one.values[-1], one.unit)),
                *(presences[key][0], words(symbol), rounded(low / scale), rounded(high / scale)),
                _packed(one.values, low, high, width),
                [rounded(level / scale) for level in one.levels],
                [
                    [
                        position,
                        rounded(step.change),
                        units.format_change(step.change),
                        units.format_interval(step.low, step.high),
                        step.verdict,
                        step is worst,
                        step.machine,
                        *map(words, (step_cause(step), "; ".join(step.coincides), step.bisect)),
                    ]
                    for position, step in zip(one.positions, one.steps, strict=True)
                ],
            ]
        )
    data = {
        "kind": "history",
        "rows": rows,
        "words": words.all(),
        "width": width,
        "digits": _DIGITS.decode(),
        "presences": [spans for _, spans in presences.values()],
        "runs": [
            [
                escape.visible(text)
                for text in (
                    short_name(run.commit, run.file, run.uncommitted),
                    run_name(run),
                )
            ]
            for run in history.runs
        ],
    }
    summary: list[Block] = [history_summary(history)]
    if history.groups:
        summary.append(groups_table(history, history.groups[:_MOST_GROUPS]))
    for group in history.groups[:_MOST_EXPLAINED]:
        if notes := group_notes(history, group):
            summary += [Heading(2, group_name(group)), Bullets(notes)]
    if (earlier := len(history.groups) - _MOST_GROUPS) > 0:
        summary.append(
            Paragraph(f"The table below also has the steps of {earlier} earlier runs or commits.")
        )
    return page(history_title(history), summary, warnings, data)


def _spans(runs: Any) -> list[int]:
    """The first and last of each stretch of consecutive runs."""
    numpy = deps.require("numpy")
    breaks = numpy.flatnonzero(numpy.diff(runs) != 1)
    firsts, lasts = runs[numpy.r_[0, breaks + 1]], runs[numpy.r_[breaks, len(runs) - 1]]
    return [int(run) for span in zip(firsts, lasts, strict=True) for run in span]


def _packed(values: Any, low: float, high: float, width: int) -> str:
    """Each value's position between `low` and `high`, on a log scale, as `width` digits."""
    numpy = deps.require("numpy")
    span = math.log(high) - math.log(low)
    shares = (numpy.log(values) - math.log(low)) / (span or 1)
    levels = numpy.rint(shares.clip(0, 1) * (len(_DIGITS) ** width - 1)).astype(int)
    digits = numpy.stack(divmod(levels, len(_DIGITS))[-width:], axis=1)
    return str(numpy.frombuffer(_DIGITS, "u1")[digits].tobytes().decode())


def page(
    title: str, summary: Iterable[Block], warnings: Sequence[str], data: dict[str, Any]
) -> str:
    """`data` is what page.js reads."""
    script, style = _asset("page.js"), _asset("page.css")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    notes = [f"Note: {text}" for text in warnings[:_MOST_WARNINGS]]
    parts = {
        "title": html.escape(escape.visible(title)),
        "summary": html_text([*summary, Bullets(notes)] if notes else summary),
        # Without a "<", no name can close the element that holds it.
        "data": msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        "digest": digest,
        "script": script,
        "style": style,
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda field: parts[field[1]], _asset("page.html"))


class Words:
    """Texts that many rows repeat are stored once."""

    def __init__(self) -> None:
        self._indices: dict[str, int] = {}

    def __call__(self, text: str | None) -> int:
        return self._indices.setdefault(text or "", len(self._indices))

    def all(self) -> list[str]:
        return list(map(escape.visible, self._indices))


def _asset(name: str) -> str:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return file.read()


def rounded(number: float | None) -> float | None:
    return None if number is None else float(f"{number:.5g}")
