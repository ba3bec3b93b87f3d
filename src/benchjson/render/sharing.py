"""Benchmarks with the same axes share a table, and what all its rows share is said above it."""

from collections.abc import Iterable, Sequence

from benchjson.render.document import Column, repeat_column, text_columns
from benchjson.render.labels import axis_columns, point_labels
from benchjson.results.view import Axes


def sharing_key(benchmark: str, points: Iterable[Axes], pow2_axes: Sequence[str]) -> object:
    """Tests share a table only within their file, so that its name can be said once."""
    axes = frozenset(name for point in points for name in point)
    return _test_file(benchmark), axes, frozenset(pow2_axes)


def state_columns(
    files: Sequence[str],
    benchmarks: Sequence[str],
    points: Sequence[Axes],
    pow2_axes: Sequence[str],
    repeats: Sequence[int] = (),
    in_full: bool = False,
) -> tuple[str, list[Column]]:
    """A title of what the states have in common, and columns for what tells them apart."""
    names = {"File": files} if len(set(files)) > 1 else {}
    title = [f"{files[0]}:"] if files and not names else []
    if len(set(benchmarks)) > 1:
        file, names["Benchmark"] = without_test_file(benchmarks)
        title.append(file)
    else:
        title.append(benchmarks[0])
    axes = axis_columns(points, pow2_axes, in_full)
    same = {name: points[0].get(name, "") for name, cells in axes.items() if len(set(cells)) == 1}
    title += point_labels([same], pow2_axes)
    axes = {name: cells for name, cells in axes.items() if name not in same}
    columns = [*text_columns(names), *text_columns(axes, left=False), *repeat_column(repeats)]
    return " ".join(filter(None, title)), columns


def said_once(columns: Sequence[Column]) -> tuple[list[str], list[Column]]:
    """`header: value` for each column that has one value, and the other columns."""
    same = [column for column in columns if len(set(column.cells)) == 1]
    return [f"{c.header}: {c.cells[0]}" for c in same], [c for c in columns if c not in same]


def without_test_file(benchmarks: Sequence[str]) -> tuple[str, list[str]]:
    """The file that all these tests are in, if any, and what is left of their names."""
    prefix = _test_file(benchmarks[0]) if len(set(map(_test_file, benchmarks))) == 1 else ""
    return prefix.removesuffix("::"), [name.removeprefix(prefix) for name in benchmarks]


def _test_file(benchmark: str) -> str:
    file, joint, _ = benchmark.partition(".py::")
    return file + joint if joint else ""
