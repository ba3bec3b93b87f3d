"""Terminal colours."""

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


def paint_verdict(text: str) -> str:
    """Colour `text` by the verdict that is its last word."""
    color = _COLORS.get(text.split()[-1])
    if color is None:
        return text
    fore = deps.require("colorama").Fore
    return f"{getattr(fore, color)}{text}{fore.RESET}"
