"""Thresholds and the gate, from `[tool.benchjson]` or a file of their own."""

import math
import os
import sys
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct

from benchjson import deps
from benchjson.analysis.compare import VERDICTS
from benchjson.errors import UsageError
from benchjson.percent import parse_percent
from benchjson.results.selection import names_benchmark
from benchjson.stats.verdict import Thresholds, Verdict

DEFAULT_FAIL_ON: tuple[Verdict, ...] = ("SLOW", "FAILED")
_KEYS = 'min-change, same-within, fail-on and [benchmarks."PATTERN"] tables'


class _Limits(Struct, rename="kebab", forbid_unknown_fields=True):
    min_change: float | str | None = None
    same_within: float | str | None = None


class _Table(_Limits):
    fail_on: str | list[str] | None = None
    benchmarks: dict[str, Any] = {}


class Config(Struct):
    """Fractions by threshold name; later layers override earlier ones."""

    layers: list[tuple[str, dict[str, float]]]  # (benchmark pattern, thresholds)
    fail_on: tuple[Verdict, ...] = DEFAULT_FAIL_ON

    def override(self, **fractions: float | None) -> None:
        given = {name: value for name, value in fractions.items() if value is not None}
        for name, value in given.items():
            if not 0 <= value < math.inf:
                raise UsageError(f"{name} is {value!r}; give a fraction of at least 0")
        self.layers.append(("*", given))

    def thresholds(self, benchmark: str) -> Thresholds:
        chosen: dict[str, float] = {}
        for pattern, values in self.layers:
            if names_benchmark(pattern, benchmark):
                chosen.update(values)
        return Thresholds(**chosen)


def load_config(path: str | None) -> Config:
    """Read `path`, or else the nearest pyproject.toml at or above the working directory."""
    named = path is not None
    path = path if named else _nearest_pyproject()
    if path is None:
        return Config([])
    try:
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            text = file.read()
        if not named and "benchjson" not in text:
            return Config([])
        document = _toml().loads(text)
        if "tool" in document or os.path.basename(path) == "pyproject.toml":
            document = dict(document.get("tool", {})).get("benchjson", {})
        return _config(document)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check --config") from None
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {error}; the keys are {_KEYS}") from None
    except (ValueError, TypeError, RecursionError, UsageError) as error:
        raise UsageError(f"{path}: {error}") from None


def parse_fail_on(names: str | Iterable[str]) -> tuple[Verdict, ...]:
    words = [
        word.strip().upper() for word in (names.split(",") if isinstance(names, str) else names)
    ]
    if words == ["NEVER"]:
        return ()
    for word in words:
        if word not in VERDICTS:
            choices = ", ".join(VERDICTS).lower()
            raise UsageError(f"fail-on: {word.lower()!r} is not a verdict; use never, or {choices}")
    return tuple(verdict for verdict in VERDICTS if verdict in words)


def _config(document: object) -> Config:
    table = msgspec.convert(document, _Table)
    layers = [("*", _fractions(table))]
    for pattern, limits in table.benchmarks.items():
        try:
            layers.append((pattern, _fractions(msgspec.convert(limits, _Limits))))
        except (ValueError, msgspec.ValidationError) as error:
            raise UsageError(
                f"benchmarks.{pattern!r}: {error}; set min-change or same-within"
            ) from None
    return Config(
        layers, DEFAULT_FAIL_ON if table.fail_on is None else parse_fail_on(table.fail_on)
    )


def _fractions(limits: _Limits) -> dict[str, float]:
    given = {"min_change": limits.min_change, "same_within": limits.same_within}
    return {name: parse_percent(str(value)) for name, value in given.items() if value is not None}


def _nearest_pyproject() -> str | None:
    directory = os.getcwd()
    while not os.path.isfile(path := os.path.join(directory, "pyproject.toml")):
        if directory == (directory := os.path.dirname(directory)):
            return None
    return path


def _toml() -> Any:
    if sys.version_info >= (3, 11):
        import tomllib

        return tomllib
    return deps.require("tomli")
