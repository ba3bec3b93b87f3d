"""What to judge and by which thresholds: from the options, `[tool.benchjson]` or a file."""

import math
import os
from collections.abc import Iterable
from typing import Any, get_args

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.errors import UsageError, Warnings, some_of
from benchjson.options import VerdictOptions, parse_percent
from benchjson.paths import path_text
from benchjson.results.metrics import parse_metric
from benchjson.results.selection import names_benchmark, selection_of
from benchjson.stats.verdict import Thresholds, Verdict

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
DEFAULT_FAIL_ON: tuple[Verdict, ...] = ("SLOW", "FAILED")
_KEYS = 'min-change, same-within, fail-on, metric and [benchmarks."PATTERN"] tables'


class _Limits(Struct, rename="kebab", forbid_unknown_fields=True):
    min_change: float | str | None = None
    same_within: float | str | None = None


class _Table(_Limits):
    fail_on: str | list[str] | None = None
    metric: str | list[str] = []
    benchmarks: dict[str, Any] = {}


# (benchmark pattern, fractions by threshold name). Later layers override earlier ones.
_Layers = list[tuple[str, dict[str, float]]]
_Config = tuple[_Layers, tuple[Verdict, ...], str | list[str]]  # with fail-on and the metrics


class Rules:
    """Making them checks the options, so that nothing is read or measured in vain."""

    def __init__(self, options: VerdictOptions, axis: str | None = None) -> None:
        """With an `axis`, its values are set against each other."""
        self.higher_is_better = options.get("higher_is_better")  # None: as the metric implies
        self.selection = selection_of(options)
        self.ignore_devices = options.get("ignore_devices", False)
        self.device_ids = options.get("reference_devices"), options.get("compare_devices")
        self.changed_only = options.get("changed", False)
        only = options.get("only")
        self.only = VERDICTS if only is None else _verdicts("only", _words(only))
        self.hide_below = options.get("threshold_diff", 0.0)
        self._layers, self.fail_on, configured = _load_config(path_text(options.get("config")))
        # A pattern may well be for a benchmark that the user has just left out.
        is_part = any(
            map(
                dict(options).get, ("benchmarks", "tags", "keyword", "marker", "letters", "without")
            )
        )
        self.patterns = [] if is_part else [name for name, _ in self._layers if name != "*"]
        names = options.get("metric") or configured or "time"
        names = [names] if isinstance(names, str) else names
        self.metrics = list(dict.fromkeys(map(parse_metric, names)))
        self.metric = self.metrics[0]  # for a history, which follows one
        # That one value of an axis is slower than another is an answer, and no regression.
        self.is_gate = axis is None or options.get("fail_on") is not None
        if (fail_on := options.get("fail_on") if self.is_gate else "never") is not None:
            self.fail_on = _parse_fail_on(fail_on)
        flags = {"min_change": options.get("min_change"), "same_within": options.get("same_within")}
        given = {name: value for name, value in flags.items() if value is not None}
        for name, value in given.items():
            if not 0 <= value < math.inf:
                raise UsageError(f"{name} is {value!r}; give a fraction of at least 0")
        self._layers.append(("*", given))
        self._thresholds: dict[str, Thresholds] = {}

    def check_patterns(self, benchmarks: Iterable[str], warnings: Warnings) -> None:
        """A misspelt pattern would leave its benchmarks at the default thresholds, unnoticed."""
        names = dict.fromkeys(benchmarks if self.patterns else ())
        for pattern in self.patterns:
            if not any(names_benchmark(pattern, name) for name in names):
                warnings.add(
                    "left out",
                    f"the threshold pattern {pattern!r} matches none of {some_of(names)}",
                )

    def thresholds(self, benchmark: str) -> Thresholds:
        if benchmark not in self._thresholds:
            chosen: dict[str, float] = {}
            for pattern, values in self._layers:
                if pattern == "*" or names_benchmark(pattern, benchmark):
                    chosen.update(values)
            self._thresholds[benchmark] = Thresholds(**chosen)
        return self._thresholds[benchmark]


def _load_config(path: str | None) -> _Config:
    """Read `path`, or else the nearest pyproject.toml at or above the working directory."""
    named = path is not None
    path = path if named else _nearest_pyproject()
    if path is None:
        return [], DEFAULT_FAIL_ON, []
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
        if not named and "benchjson" not in text:
            return [], DEFAULT_FAIL_ON, []
        document = deps.toml().loads(text)
        if "tool" in document or os.path.basename(path) == "pyproject.toml":
            document = dict(document.get("tool", {})).get("benchjson", {})
        return _parse_config(document)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check --config") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}; the keys are {_KEYS}") from None
    except (ValueError, TypeError, RecursionError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def _words(names: str | Iterable[str]) -> list[str]:
    return [
        word.strip().upper() for word in (names.split(",") if isinstance(names, str) else names)
    ]


def _parse_fail_on(names: str | Iterable[str]) -> tuple[Verdict, ...]:
    if (words := _words(names)) == ["NEVER"]:
        return ()
    if "NEVER" in words:
        raise UsageError("fail-on: 'never' does not go with a verdict; leave one of them out")
    return _verdicts("fail-on", words, "never, or ")


def _verdicts(option: str, words: list[str], others: str = "") -> tuple[Verdict, ...]:
    for word in words:
        if word not in VERDICTS:
            choices = others + ", ".join(VERDICTS).lower()
            raise UsageError(f"{option}: {word.lower()!r} is not a verdict; use {choices}")
    return tuple(verdict for verdict in VERDICTS if verdict in words)


def _parse_config(document: object) -> _Config:
    table = msgspec.convert(document, _Table)
    layers = [("*", _fractions(table))]
    for pattern, limits in table.benchmarks.items():
        try:
            layers.append((pattern, _fractions(msgspec.convert(limits, _Limits))))
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"benchmarks.{pattern!r}: {error}; set min-change or same-within"
            ) from None
    fail_on = DEFAULT_FAIL_ON if table.fail_on is None else _parse_fail_on(table.fail_on)
    return layers, fail_on, table.metric


def _fractions(limits: _Limits) -> dict[str, float]:
    given = {"min_change": limits.min_change, "same_within": limits.same_within}
    return {name: parse_percent(str(value)) for name, value in given.items() if value is not None}


def _nearest_pyproject() -> str | None:
    directory = os.getcwd()
    while not os.path.isfile(path := os.path.join(directory, "pyproject.toml")):
        if directory == (directory := os.path.dirname(directory)):
            return None
    return path
