"""A comparison's page. comparison.js reads its rows."""

from benchjson.analysis.comparison import Comparison
from benchjson.paths import short_names
from benchjson.render import units
from benchjson.render.causes import cause_blocks
from benchjson.render.comparison import summary_blocks
from benchjson.render.labels import device_label, metric_label, state_labels, verdict_word
from benchjson.render.page.shell import Shared, page, rounded


def comparison_page(comparison: Comparison) -> str:
    shared, rows = Shared(), []
    word = shared.word
    several_files, several_metrics = comparison.files > 1, len(comparison.metrics) > 1
    several_ids = len({row.device_id for row in comparison.rows} - {None}) > 1
    for row, axes in zip(comparison.rows, state_labels(comparison.rows), strict=True):
        ref, cmp = units.format_pair(row.ref, row.cmp, row.unit)
        rows.append(
            [
                word(f"{row.file}: {row.benchmark}" if several_files else row.benchmark),
                word(f"{axes} {row.metric_name}".lstrip() if several_metrics else axes),
                shared.point(row.axes, row.pow2_axes),
                word(device_label(row.device, row.device_id if several_ids else None)),
                word(row.verdict),
                word(row.metric and metric_label(row.metric, row.statistic)),
                *map(rounded, (row.change, row.low, row.high)),
                units.describe_change(row.change, row.unit),
                units.describe_interval(row.change, row.low, row.high),
                word(row.reason),
                *(rounded(row.ref), ref, rounded(row.cmp), cmp),
                *(word(verdict_word(row)), int(comparison.is_better_when_higher(row))),
                *(word(row.metric_name), row.repeat),
            ]
        )
    return page(
        " against ".join(short_names([comparison.cmp, comparison.ref])),
        [*summary_blocks(comparison, with_worst=False), *cause_blocks(comparison.rows)],
        comparison.warnings,
        {"kind": "comparison", "rows": rows} | shared.data(),
    )
