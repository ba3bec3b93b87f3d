"""Google Benchmark packs a state's arguments and settings into its name."""

import re

from benchjson.results.formats import building
from benchjson.results.view import Axes

_SETTING = re.compile(
    r"(min_time|min_warmup_time|iterations|repeats):[\d.e+-]+|(real|manual|process)_time"
)
_NAMED_ARGUMENT = re.compile(r"([^:]+):([^:].*)", re.DOTALL)


def parse_name(run_name: str) -> tuple[str, Axes, str]:
    """`Fixture/copy/8/rows:2/real_time/threads:4` as a name, axes and settings."""
    first, *parts = _split(run_name)
    names, settings = [first], []
    axes: Axes = {}
    for part in parts:
        if _SETTING.fullmatch(part):
            settings.append(part)
            continue
        named = _NAMED_ARGUMENT.fullmatch(part)
        value = building.number_or_text(named[2] if named else part)
        if isinstance(value, str) and not (named or axes):
            names.append(part)
            continue
        name = named[1] if named else f"arg{len(axes)}"
        axes[f"{name}_{len(axes)}" if name in axes else name] = value
    return "/".join(names), axes, "/".join(settings)


def _split(run_name: str) -> list[str]:
    """A slash inside template arguments belongs to them."""
    pieces = run_name.split("/")
    if "<" not in run_name or run_name.count("<") != run_name.count(">"):
        return pieces
    parts: list[list[str]] = []
    depth = 0
    for piece in pieces:
        if depth <= 0:
            parts.append([])
        parts[-1].append(piece)
        depth += piece.count("<") - piece.count(">")
    return ["/".join(part) for part in parts]
