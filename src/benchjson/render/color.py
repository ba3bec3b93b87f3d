"""Terminal colours."""

from collections.abc import Callable
from functools import cache

from benchjson import deps

_COLORS = {
    "FAST": "GREEN",
    "SLOW": "RED",
    "FAILED": "RED",
    "SAME": "BLUE",
    "UNSURE": "YELLOW",
    "ADDED": "CYAN",
    "REMOVED": "MAGENTA",
}
_RANKS = {
    "best": ("LIGHTGREEN_EX", "BRIGHT"),
    "good": ("BLUE", "BRIGHT"),
    "bad": ("LIGHTRED_EX", "DIM"),
    "worst": ("RED", "BRIGHT"),
}


def paint_verdict(text: str) -> str:
    """Colour `text` by the verdict that is its last word."""
    color = _COLORS.get(text.split()[-1])
    if color is None:
        return text
    colorama = deps.require("colorama")
    return f"{getattr(colorama.Fore, color)}{text}{colorama.Style.RESET_ALL}"


@cache
def paint_rank(rank: str | None) -> Callable[[str], str] | None:
    """In the colours that users of torch.utils.benchmark know."""
    if rank is None:
        return None
    colorama = deps.require("colorama")
    color, style = _RANKS[rank]
    start = getattr(colorama.Fore, color) + getattr(colorama.Style, style)
    return lambda text: f"{start}{text}{colorama.Style.RESET_ALL}"
