"""Files whose names for a state say which side they are, and so could never match."""

from benchjson.analysis.observations import Observations


def align_names(ref: Observations, cmp: Observations, warnings: list[str]) -> None:
    """Give ref's states cmp's names, where each side has just one such name."""
    sources = {side.info and side.info.source for side in (ref, cmp)}
    if sources == {"hyperfine"}:
        before, after = ({state.benchmark for state in side.states} for side in (ref, cmp))
        if len(before) == len(after) == 1 and before != after:
            warnings.append(f"comparing two commands: {min(before)!r} and {min(after)!r}")
            for state in ref.states:
                state.benchmark = min(after)
    elif sources == {"Timer"}:
        old, new = ({state.axes.get("env") for state in side.states} for side in (ref, cmp))
        if len(old) == len(new) == 1 and old != new:
            warnings.append(f"comparing two envs: {old.pop()!r} and {new.pop()!r}")
            for state in (*ref.states, *cmp.states):
                state.axes = {name: value for name, value in state.axes.items() if name != "env"}
