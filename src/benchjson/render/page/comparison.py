"""A comparison as a page."""

from benchjson.analysis.comparison import Comparison
from benchjson.paths import short_names
from benchjson.render import units
from benchjson.render.comparison import summary_blocks
from benchjson.render.labels import device_label, metric_label, state_labels
from benchjson.render.page.frame import Words, page, rounded


def comparison_page(comparison: Comparison) -> str:
    words, rows = Words(), []
    several_files = comparison.files > 1
    several_ids = len({row.device_id for row in comparison.rows} - {None}) > 1
    for row, axes in zip(comparison.rows, state_labels(comparison.rows), strict=True):
        ref, cmp = units.format_pair(row.ref, row.cmp, row.unit)
        rows.append(
            [
                words(f"{row.file}: {row.benchmark}" if several_files else row.benchmark),
                words(axes),
                words(device_label(row.device, row.device_id if several_ids else None)),
                words(row.verdict),
                words(row.metric and metric_label(row.metric, row.statistic)),
                *map(rounded, (row.change, row.low, row.high)),
                units.format_change(row.change),
                units.format_interval(row.low, row.high),
                words(row.reason),
                *(rounded(row.ref), ref, rounded(row.cmp), cmp),
            ]
        )
    data = {"kind": "comparison", "higherIsBetter": comparison.higher_is_better, "rows": rows}
    return page(
        " against ".join(short_names([comparison.cmp, comparison.ref])),
        summary_blocks(comparison, with_worst=False),
        comparison.warnings,
        data | {"words": words.all()},
    )
