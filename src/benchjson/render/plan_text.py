"""What `bench-run --list` prints."""

from collections.abc import Iterator

from benchjson.analysis.tables import ListedState, StateList
from benchjson.render import escape
from benchjson.render.labels import axis_columns, axis_names
from benchjson.render.table import Column, Sheet, Style, axis_headers, markdown_table
from benchjson.results.selection import listing


def list_sheet(report: StateList) -> Sheet:
    fixed = ("index", "benchmark", "device", "tags")
    axes = axis_names(state.axes for state in report.states)
    return Sheet(
        [*fixed, *axis_headers(axes, fixed)],
        (
            [s.index, s.benchmark, s.device, " ".join(s.tags), *map(s.axes.get, axes)]
            for s in report.states
        ),
    )


def list_markdown(report: StateList, style: Style) -> Iterator[str]:
    if not report.states:
        yield "No states.\n"
        return
    benchmarks: dict[int, list[ListedState]] = {}
    for state in report.states:
        benchmarks.setdefault(state.index, []).append(state)
    cells: dict[str, list[str]] = {}
    for index, states in benchmarks.items():
        columns = axis_columns([state.axes for state in states], states[0].pow2_axes)
        row = {
            "Index": str(index),
            "Benchmark": states[0].benchmark,
            "States": str(len(states)),
            "Devices": listing(state.device for state in states),
            "Axes": " ".join(f"{axis}=[{listing(filter(None, v))}]" for axis, v in columns.items()),
            "Tags": ", ".join(sorted({tag for state in states for tag in state.tags})),
        }
        for header, text in row.items():
            cells.setdefault(header, []).append(escape.markdown(text))
    yield markdown_table(
        [Column(h, texts, left=h not in ("Index", "States")) for h, texts in cells.items()]
    )
