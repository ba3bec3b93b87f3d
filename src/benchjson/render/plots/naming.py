"""Titles and labels that say each thing once: what all share on top, the rest by each mark."""

from collections.abc import Iterable, Sequence

from benchjson.analysis.comparison import Row
from benchjson.analysis.panels import Mark
from benchjson.analysis.plotted import BELOW_QUARTILES
from benchjson.render.labels import axis_columns, metric_label, shared_parts
from benchjson.results.headline import headline
from benchjson.results.observations import Observation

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
    shared = shared_parts(parts)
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


def band_label(marks: Iterable[Mark]) -> str:
    """What the bands span; empty if there are none."""

    def span(mark: Mark) -> str:
        if mark.verdict:
            return "the verdict's interval"
        if headline(mark.point.measured) in BELOW_QUARTILES:
            return "out to the 75th percentile of the time"
        return "the middle half of the samples"

    return " or ".join(dict.fromkeys(span(mark) for mark in marks if mark.band))
