"""What to say when two sides have nothing in common."""

from benchjson.analysis.matching import FilePair, Match
from benchjson.analysis.observations import Observation, Observations
from benchjson.results.selection import listing


def nothing_shared(
    ref_label: str, cmp_label: str, pairs: list[FilePair], matches: list[list[Match]]
) -> str:
    if not any(pair.ref and pair.cmp for pair in pairs):
        return (
            f"no file has the same relative path on both sides; {ref_label} holds: "
            f"{listing(p.name for p in pairs if p.ref)}; {cmp_label} holds: "
            f"{listing(p.name for p in pairs if p.cmp)}; rename them, or name two files"
        )
    sides = [(pair, m) for pair, found in zip(pairs, matches, strict=True) for m in found]
    ref_holds = _holdings([(pair.ref, m.ref) for pair, m in sides if pair.ref and m.ref])
    cmp_holds = _holdings([(pair.cmp, m.cmp) for pair, m in sides if pair.cmp and m.cmp])
    return (
        f"no state is on both sides; {ref_label} holds: {ref_holds}; "
        f"{cmp_label} holds: {cmp_holds}; run the same benchmarks and axis values on both"
    )


def _holdings(states: list[tuple[Observations, Observation]]) -> str:
    values: dict[str, dict[str, list[object]]] = {}
    for file, state in states:
        axes = values.setdefault(f"{state.benchmark} on {file.device_name(state.device_id)}", {})
        for name, value in state.axes.items():
            axes.setdefault(name, []).append(value)
    return listing(
        " ".join([label, *(f"{name}=[{listing(found)}]" for name, found in axes.items())])
        for label, axes in values.items()
    )
