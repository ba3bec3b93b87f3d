"""Which state each value of an axis is set against: the one that differs in that axis alone."""

from collections.abc import Sequence

from benchjson.errors import UsageError, some_of
from benchjson.results.identity import StateKey
from benchjson.results.privacy import clean_name
from benchjson.results.selection import parse_axis_spec


def baseline_numbers(keys: Sequence[StateKey], axis: str, baseline: str) -> dict[int, int]:
    """By position in `keys`: for each state that has a baseline, that baseline."""
    spec = parse_axis_spec(f"{axis}={clean_name(baseline)}")
    values = {n: value for n, key in enumerate(keys) for name, value in key.axes if name == axis}
    if not values:
        axes = some_of(name for key in keys for name in sorted(dict(key.axes)))
        raise UsageError(f"--axis {axis!r} names no axis; the axes are: {axes}")
    if len({value for value in values.values() if spec.matches(value)}) != 1:
        raise UsageError(
            f"--baseline {baseline!r} must be one value of {axis}: {some_of(values.values())}"
        )
    own = {keys[n].without(axis): n for n, value in values.items() if spec.matches(value)}
    others = ((n, keys[n].without(axis)) for n, value in values.items() if not spec.matches(value))
    if not (found := {n: own[setting] for n, setting in others if setting in own}):
        raise UsageError(f"no state differs from {axis}={baseline} in {axis} alone")
    return found
