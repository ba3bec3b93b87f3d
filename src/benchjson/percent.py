"""Percentages as people type them, in flags and in configuration files."""

import math


def parse_percent(text: str) -> float:
    """`5` or `5%` as the fraction 0.05."""
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    if not 0 <= percent < math.inf:
        raise ValueError(f"{text!r} is not a percentage; write one like 5 or 5%")
    return percent / 100
