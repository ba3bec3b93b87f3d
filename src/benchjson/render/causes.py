"""Where the time of a row went, as a block that is folded until it is wanted."""

from collections.abc import Iterable, Iterator

from benchjson.analysis.comparison import Cause, Row
from benchjson.render import units
from benchjson.render.document import Block, Column, Fold, Grid, Paragraph, remark_column
from benchjson.render.labels import row_label
from benchjson.results.identity import grouped


def cause_blocks(rows: Iterable[Row], is_brief: bool = False) -> Iterator[Block]:
    """One for each state, however many of its metrics changed.

    If `is_brief`, states of a benchmark that have the same causes show only the first one's table.
    """
    shown = set()
    explained = (row for row in rows if row.causes or row.causes_note)
    for row, *_ in grouped(explained, lambda row: row.key):
        change = units.describe_change(row.change, row.unit)
        title = f"{row_label(row)} is {row.verdict} ({change})"
        note = row.causes_note
        if row.causes:
            names = (row.benchmark, *(cause.name for cause in row.causes))
            is_repeat = is_brief and names in shown
            shown.add(names)
            blocks: list[Block] = [] if is_repeat else [Grid(list(_columns(row.causes)))]
            blocks += [Paragraph(f"Note: {note}.")] if note else []
            # The largest may have gone the other way, as when code has moved out of it.
            to_blame = (c for c in row.causes if (c.time_change > 0) == (row.verdict == "SLOW"))
            yield Fold(f"{title}: see {next(to_blame, row.causes[0]).name}", blocks)
        else:
            yield Fold(f"{title}: no cause was found", [Paragraph(f"Note: {note}.")])


def _columns(causes: tuple[Cause, ...]) -> Iterator[Column]:
    are_functions = any(cause.file for cause in causes)
    names = [cause.name for cause in causes]
    yield Column(
        "Function" if are_functions else "Kernel", names, True, ["code"] * len(names), "label"
    )
    if are_functions:
        yield Column(
            "Where", [f"{cause.file}:{cause.line}" for cause in causes], True, role="label"
        )
    yield Column("Change", [_signed(cause.time_change) for cause in causes])
    times = [units.format_pair(cause.ref_time, cause.cmp_time, "s") for cause in causes]
    for side, name in enumerate(("Ref", "Cmp")):
        yield Column(f"{name} own time", [pair[side] for pair in times])
    yield Column("Ref calls", [units.format_quantity(cause.ref_calls, None) for cause in causes])
    yield Column("Cmp calls", [units.format_quantity(cause.cmp_calls, None) for cause in causes])
    yield from remark_column("Remarks", [", ".join(_remarks(cause)) for cause in causes])


def _remarks(cause: Cause) -> Iterator[str]:
    if cause.in_diff:
        yield "in the diff"
    if bool(cause.ref_calls) != bool(cause.cmp_calls):
        yield f"only in {'ref' if cause.ref_calls else 'cmp'}"
    if cause.in_callees:
        yield f"{_signed(cause.in_callees)} in what it calls"


def _signed(seconds: float) -> str:
    return ("-" if seconds < 0 else "+") + units.format_quantity(abs(seconds), "s")
