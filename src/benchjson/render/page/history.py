"""A history as a page."""

import math
from typing import Any

from benchjson import deps
from benchjson.analysis.history.steps import harm
from benchjson.analysis.history.values import History, Series
from benchjson.render import escape, units
from benchjson.render.document import Block, Paragraph
from benchjson.render.history import (
    groups_table,
    history_summary,
    history_title,
    run_name,
    short_name,
)
from benchjson.render.labels import metric_label, state_labels
from benchjson.render.page.frame import Words, page, rounded
from benchjson.stats.steps import LEAST_RUNS

_MOST_GROUPS = 12
# Each value takes two characters, or one if there are more than this: 4096 levels, or 64.
_MOST_FINE_VALUES = 1_500_000
_DIGITS = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_"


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
                    short_name(run.commit, run.file),
                    run_name(run),
                )
            ]
            for run in history.runs
        ],
    }
    summary: list[Block] = [history_summary(history)]
    if history.groups:
        summary.append(groups_table(history, history.groups[:_MOST_GROUPS]))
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
