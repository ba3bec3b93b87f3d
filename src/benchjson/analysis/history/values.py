"""A history as plain values. Its JSON form is schemas/history.schema.json."""

from typing import Any, Literal

from msgspec import Struct

from benchjson.results.view import Axes


class RunLabel(Struct, gc=False):
    file: str  # without the directories that all runs share
    commit: str | None
    time: str | None  # the commit's, or else the run's


class Step(Struct, gc=False):
    """A lasting change of one state. `change`, `low` and `high` are after / before - 1."""

    benchmark: str
    device: str
    axes: Axes
    change: float
    low: float
    high: float
    before: str  # the last run at the old level
    after: str  # the first at the new
    verdict: Literal["FAST", "SLOW"]
    commit_before: str | None
    commit: str | None  # that of `after`
    metric: str
    statistic: str
    unit: str | None
    value_before: float
    value_after: float
    runs_before: int  # at that level
    runs_after: int
    program: str | None  # only where several programs have the state
    repeat: int
    pow2_axes: tuple[str, ...]


class StepGroup(Struct):
    """The steps that one commit, or else one run, brought."""

    commit: str | None
    after: str
    steps: list[int]  # positions in the history's `steps`, worst first


class History(Struct):
    steps: list[Step]  # in the order of their groups, the latest first
    groups: list[StepGroup]
    runs: list[RunLabel]
    states: int
    too_short: int  # states with too few runs to show a step
    warnings: list[str]


class Series(Struct):
    """One state through the runs that have it, for drawing."""

    benchmark: str
    device: str
    axes: Axes
    pow2_axes: tuple[str, ...]
    repeat: int
    program: str | None
    metric: str
    statistic: str
    unit: str | None
    higher_is_better: bool
    runs: Any  # an array of positions in the history's `runs`
    values: Any
    positions: list[int] = []  # in `values`: the first run after each step
    levels: list[float] = []  # the median of each stretch between steps
    steps: list[Step] = []
