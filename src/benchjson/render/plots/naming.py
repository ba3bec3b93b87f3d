"""Titles and labels that say each thing once: what all share on top, the rest by each mark."""

from collections.abc import Iterable, Sequence

from benchjson.analysis.comparison import Row
from benchjson.render.labels import axis_columns, metric_label
from benchjson.results.headline import headline
from benchjson.results.observations import Observation
from benchjson.results.view import positive

Parts = dict[tuple[str, str], str]  # (kind of part, axis name): text


def state_parts(
    states: Sequence[Observation | Row], without_axis: str | None = None
) -> list[Parts]:
    columns = axis_columns([s.axes for s in states], {a for s in states for a in s.pow2_axes})
    several_ids = len({state.device_id for state in states} - {None}) > 1
    parts = []
    for number, state in enumerate(states):
        device = f"[{state.device_id}] " if several_ids and state.device_id is not None else ""
        parts.append(
            {
                ("benchmark", ""): state.benchmark,
                **{
                    ("axis", a): f"{a}={columns[a][number]}"
                    for a in state.axes
                    if a != without_axis
                },
                ("repeat", ""): f"#{state.repeat}" if state.repeat > 1 else "",
                ("device", ""): device + state.device,
                ("run", ""): state.file,
            }
        )
    return parts


def split_shared(parts: Sequence[Parts]) -> tuple[str, list[str]]:
    """The text that every item shares, and what is left of each."""
    shared = {key: text for key, text in parts[0].items() if all(p.get(key) == text for p in parts)}
    return _join(shared), [_join({k: t for k, t in p.items() if k not in shared}) for p in parts]


def _join(parts: Parts) -> str:
    state = " ".join(
        text for (kind, _), text in parts.items() if kind not in ("device", "run") and text
    )
    return " · ".join(filter(None, [state, parts.get(("device", "")), parts.get(("run", ""))]))


def headline_label(points: Iterable[Observation]) -> str:
    """Names every statistic that stands for one of the points."""
    labels = (metric_label(point.measured.source, headline(point.measured)) for point in points)
    return " or ".join(dict.fromkeys(labels))


def stdev_share(point: Observation) -> float:
    """Of its value, for a band or a line around it, which must stay above zero."""
    return min(positive(point.measured.noise) or 0.0, 0.9)
