"""The verdict on a suite as a whole.

Each row's interval widens with the number of rows, which would let a large suite hide a change
that all its rows share. Two tests find such a change, and neither assumes that rows drift apart.
"""

import math
from array import array
from collections import Counter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from benchjson.stats import reasons
from benchjson.stats.evidence import (
    CALIBRATION_ROWS,
    LARGEST_LOG,
    Context,
    Estimate,
    t_half_width,
)
from benchjson.stats.paired import ROW_ERROR_RATE
from benchjson.stats.single_run import CPU_DRIFT_MOST
from benchjson.stats.verdict import Judgement, Thresholds, judge

# A slow period does not meet a dozen states or more all at its full depth.
_SUITE_DRIFT_MOST = math.log(1.6)
_WITHOUT_INTERVAL = (reasons.ONE_SAMPLE, reasons.ONE_PEAK, reasons.NO_NOISE, reasons.FEW_PAIRS)


class SuiteShift(Struct):
    """A change that many rows share, beyond what drift explains."""

    verdict: Literal["FAST", "SLOW"]
    rows: int  # that were judged
    shifted: int  # of those, the rows that have this verdict in a suite of a dozen
    change: float | None  # the geomean's, if that lies beyond drift too


class Suite:
    """Judges rows one by one, and keeps a few numbers of each."""

    def __init__(self, higher_is_better: bool) -> None:
        self.higher_is_better = higher_is_better
        self._verdicts, self._among_a_dozen = Counter[str](), Counter[str]()
        # Logs, for each row: its change, and the least and greatest that any view of it shows.
        self._views = array("d")
        self._drift = self._min_change = 0.0  # sums
        self._pairs: list[list[float]] = []

    @property
    def rows(self) -> int:
        """How many were measured on both sides."""
        return self._verdicts.total()

    def judge(
        self, ref: Estimate, cmp: Estimate, statistic: str, thresholds: Thresholds, context: Context
    ) -> Judgement:
        found = own = judge(ref, cmp, statistic, self.higher_is_better, thresholds, context)
        interval = found.interval
        if (
            interval
            and not -interval.drift <= interval.change <= interval.drift
            and context.rows > CALIBRATION_ROWS
            and not interval.excludes_zero
        ):
            dozen = replace(context, rows=CALIBRATION_ROWS)
            own = judge(ref, cmp, statistic, self.higher_is_better, thresholds, dozen)
            interval = own.interval
        self._verdicts[found.verdict] += 1
        self._among_a_dozen[own.verdict] += 1
        if interval:
            change, drift = interval.change, interval.drift
            least, most = interval.low + interval.margin, interval.high - interval.margin
            if interval.pairs:
                self._pairs.append(interval.pairs)
        elif own.reason in _WITHOUT_INTERVAL and own.change is not None and own.change > -1:
            change = least = most = math.log1p(own.change)
            drift = CPU_DRIFT_MOST
        else:
            return found
        self._views.extend((change, least, most))
        self._drift += drift
        self._min_change += thresholds.min_change
        return found

    def shift(self) -> SuiteShift | None:
        rows, change = self.rows, self._geomean_beyond_drift()
        verdict: Literal["FAST", "SLOW"]
        for verdict in ("SLOW", "FAST"):
            shifted = self._among_a_dozen[verdict]
            if change and ((change > 0) == self.higher_is_better) == (verdict == "FAST"):
                return SuiteShift(verdict, rows, shifted, change)
            # One row fails a suite of a dozen. The same share of a larger suite is as rare by
            # chance, however its rows depend on each other (Rueger's inequality).
            if shifted * CALIBRATION_ROWS >= rows > 0 and not self._verdicts[verdict]:
                return SuiteShift(verdict, rows, shifted, None)
        return None

    def _geomean_beyond_drift(self) -> float | None:
        """The rows' own errors average out. Drift, which they may all share, does not."""
        changes, least, most = (self._views[start::3] for start in range(3))
        if (rows := len(changes)) < 2:
            return None
        change = math.fsum(changes) / rows
        geomean, drift = math.expm1(min(change, LARGEST_LOG)), self._drift / rows
        if rows >= CALIBRATION_ROWS:
            drift = min(drift, _SUITE_DRIFT_MOST)
        if abs(change) <= drift or abs(geomean) < self._min_change / rows:
            return None
        # Interleaved rows share their processes' luck, which shows from pair to pair.
        by_pair = [sum(pair) / len(pair) for pair in zip(*self._pairs, strict=False)]
        nearest = list(map(min, changes, least) if change > 0 else map(max, changes, most))
        error = math.hypot(*(t_half_width(x, ROW_ERROR_RATE) for x in (nearest, by_pair) if x))
        shown = math.copysign(1, change) * math.fsum(nearest) / rows
        return geomean if shown > drift + error else None
