"""For a call that measures by itself, and returns the figure: a size, a count or a time."""

import math

from benchjson.results import tags
from benchjson.suites.protocol import Work
from benchjson.timers.base import BaseTimer
from benchjson.timers.clock import Clocks

_NAMES = {tags.CPU_ONLY: "CPU Time", tags.MEMORY: "Memory", tags.COUNT: "Count"}


class ReportedTimer(BaseTimer):
    def __init__(self, work: Work, clocks: Clocks) -> None:
        assert work.reports
        self.main, self.main_name = work.reports, _NAMES[work.reports]
        super().__init__(work, clocks)
        self._first = math.nan

    def first_call(self) -> None:
        self._first = self.profile_sample()

    def warm_up_sample(self) -> float:
        """Such a call has nothing to warm up, and only a time can be under --skip-time."""
        return self._first if self.main in tags.TIMINGS else math.inf

    def sample(self) -> float | None:
        if self.work.once:
            return None if self.samples else self._first
        return self.profile_sample()

    def profile_sample(self) -> float:
        self._prepare()
        return float(self.work.call())

    def turn_figure(self, samples: list[float]) -> float:
        return max(min(samples), 0.0)  # a pair takes ratios, and leaves a zero out
