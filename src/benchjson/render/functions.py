"""The short answer of `benchjson.ab(f, g)`."""

from collections.abc import Iterator

from benchjson.analysis.comparison import Comparison, Row
from benchjson.render import units
from benchjson.render.comparison import gate_line, remedy_lines, shared_table
from benchjson.render.document import Block, Bullets, Heading, Paragraph, View
from benchjson.render.labels import metric_label, verdict_word


def answer_blocks(comparison: Comparison, view: View) -> Iterator[Block]:
    """A sentence for two functions, and a table for more."""
    rows = comparison.rows
    if len(rows) == 1 and not (view.verbose or comparison.winners):
        yield Paragraph(_sentence(rows[0], comparison))
    elif rows:
        yield Heading(2, f"{comparison.cmp} against {comparison.ref}")
        yield shared_table(rows, comparison, view)[1]
    several = len(comparison.metrics) > 1
    lines = [
        f"Best{f' in {w.metric_name}' * several}: {' or '.join(map(str, w.values))}"
        for w in comparison.winners
    ]
    lines += [f"{units.counted(comparison.hidden, 'row')} hidden"] * bool(comparison.hidden)
    lines += [f"UNSURE, {line}" for line in remedy_lines(comparison)]
    lines += ["Interrupted before the end"] * bool(comparison.unfinished)
    lines += [gate_line(comparison)] * comparison.is_gate
    if lines:
        yield Bullets(lines)


def _sentence(row: Row, comparison: Comparison) -> str:
    names = f"{comparison.cmp} against {comparison.ref}"
    if row.change is None:
        return f"{names}: {row.verdict}" + (f" ({row.reason})" if row.reason else "")
    ref, cmp = (units.format_quantity(value, row.unit) for value in (row.ref, row.cmp))
    change = units.describe_change(row.change, row.unit)
    size = f"{change} {units.describe_interval(row.change, row.low, row.high)}".rstrip()
    metric = metric_label(row.metric or "", row.statistic)
    return f"{names}: {verdict_word(row)}, {size}; {metric} {cmp} against {ref}"
