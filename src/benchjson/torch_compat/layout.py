"""A pivot table of measurements, laid out as users of torch.utils.benchmark know it."""

from benchjson.analysis.pivot import PivotRow, PivotTable
from benchjson.render import escape, units
from benchjson.render.markdown import paint
from benchjson.render.pivot import SPREAD_LEGEND, column_numbers, noise_mark, table_scale

_BETWEEN = "  |  "
_MARK_WIDTH = 7


def torch_table(table: PivotTable, trim: bool) -> str:
    """The group is the thread count, and a row's key is its env and its name."""
    scale, symbol = table_scale(table)
    names = _row_names(table.rows)
    name_width = max(map(len, names))
    header = [" " * name_width]
    columns = [[name.ljust(name_width) for name in names]]
    for index, (description,) in enumerate(table.columns):
        cells = [row.cells[index] for row in table.rows]
        numbers = column_numbers(cells, scale, None if trim else 1)
        digits = max(map(len, numbers))
        texts = [number.rjust(digits) for number in numbers]
        if any(marks := list(map(noise_mark, cells))):
            texts = [
                text + mark.rjust(_MARK_WIDTH) for text, mark in zip(texts, marks, strict=True)
            ]
        title = escape.visible(str(description or ""))
        width = max(len(title), *map(len, texts))
        header.append(title.center(width))
        texts = [text.center(width) for text in texts]
        for number, cell in enumerate(cells):
            if cell and cell.rank:
                texts[number] = paint(texts[number], cell.rank)
        columns.append(texts)

    lines = [_BETWEEN.join(header)]
    width, group = len(lines[0]), None
    for row, texts_of_row in zip(table.rows, zip(*columns, strict=True), strict=True):
        if group != (group := row.group):
            lines.append(f"{group[0]} threads: ".ljust(width, "-"))
        lines.append(_BETWEEN.join(texts_of_row))
    lines += ["", f"Times are in {units.TIME_UNIT_NAMES[symbol]}s ({symbol})."]
    if any(cell.spread is not None for cell in table.cells()):
        lines.append(SPREAD_LEGEND)
    title = f" {escape.visible(table.title or '')} "
    return "\n".join([f"[{title.center(width - 2, '-')}]", *lines, ""])


def _row_names(rows: list[PivotRow]) -> list[str]:
    """An env is shown where it changes, if there is more than one."""
    envs = [escape.visible(str(row.key[0] or "")) for row in rows]
    width = max(map(len, envs)) if len(set(envs)) > 1 else 0
    names, previous = [], None
    for row, env in zip(rows, envs, strict=True):
        shown = f"({env})" if width and env and previous != (row.group, env) else ""
        repeat = f" #{row.repeat}" if row.repeat > 1 else ""
        names.append(f"  {shown.ljust(width + 4)}{escape.visible(str(row.key[1]))}{repeat}")
        previous = (row.group, env)
    return names
