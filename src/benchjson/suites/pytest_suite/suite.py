"""The suite that a file of pytest benchmarks is."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from benchjson import deps
from benchjson.errors import UsageError
from benchjson.suites.protocol import Declared, ListedBenchmark, ListedPoint, Skip, Target, Work
from benchjson.suites.pytest_suite.finding import holds_benchmarks

if TYPE_CHECKING:
    import pytest

_NOT_TAGS = {"parametrize", "usefixtures", "filterwarnings"}


class PytestSuite:
    @staticmethod
    def claims(path: str) -> bool:
        return holds_benchmarks(path)

    def __init__(self, path: str, seen_as: str) -> None:
        deps.require("pytest")
        from benchjson.results.formats.pytest_names import Case, as_stored, name_states
        from benchjson.suites.pytest_suite.session import session_for

        self._path, self._seen_as, self._session = path, seen_as, session_for(seen_as)
        self._name, self._skip_reason = self._session.name_of(seen_as), ""
        try:
            items = self._session.collect(seen_as)
        except Skip as skip:
            items, self._skip_reason = [], str(skip)
        cases = [
            Case(item.nodeid, {name: as_stored(v) for name, v in spec.params.items()}, spec.id)
            if (spec := getattr(item, "callspec", None))
            else Case(item.nodeid)
            for item in items
        ]
        self._tests: dict[str, dict[frozenset[Any], tuple[dict[str, Any], pytest.Item]]] = {}
        for (name, axes), item in zip(name_states(cases), items, strict=True):
            self._tests.setdefault(name, {})[frozenset(axes.items())] = axes, item

    def benchmarks(self) -> list[ListedBenchmark]:
        if self._skip_reason:  # one state stands for the file, so that it does not just vanish
            return [self._listed(self._name, [ListedPoint({}, [])], 0)]
        return [
            self._listed(
                name,
                [_point(axes, item) for axes, item in own.values()],
                self._line_of(next(iter(own.values()))[1]),
            )
            for name, own in self._tests.items()
        ]

    def run(self, target: Target, measure: Callable[[Work], None]) -> Declared:
        if self._skip_reason or target.benchmark == self._name:
            raise Skip(self._skip_reason or "the other side skips this file")
        if target.benchmark not in self._tests:
            raise UsageError("this benchmark is not defined here")
        found = self._tests[target.benchmark].get(frozenset(target.labels.items()))
        if not found:
            raise UsageError(
                "pytest did not collect this test here; its parameters must be the same in "
                "every process"
            )
        return self._session.run(found[1], measure)

    def _listed(self, name: str, points: list[ListedPoint], line: int) -> ListedBenchmark:
        return ListedBenchmark(
            file=self._path,
            name=name,
            points=points,
            pow2_axes=[],
            closed_axes=list({axis: None for point in points for axis in point.labels}),
            devices=["cpu"],
            threads=[],
            isolate=False,
            limits={},
            line=line,
        )

    def _line_of(self, item: "pytest.Item") -> int:
        """0 for a test that is inherited from another file."""
        function: Any = getattr(item, "function", None)
        code = getattr(inspect.unwrap(function), "__code__", None)
        return code.co_firstlineno if code and code.co_filename == self._seen_as else 0


def _point(axes: dict[str, Any], item: "pytest.Item") -> ListedPoint:
    marks = {mark.name for mark in item.iter_markers()}
    # Not the root directory, whose name would match every test.
    names = [node.name for node in item.listchain()[1:] if node.path != item.config.rootpath]
    return ListedPoint(dict(axes), sorted(marks - _NOT_TAGS), [*names, *item.listextrakeywords()])
