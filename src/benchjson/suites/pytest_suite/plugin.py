"""Our hooks and fixtures. They are handed to a worker's own pytest, and have no entry point."""

from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from benchjson.suites.pytest_suite import stand_ins
from benchjson.suites.pytest_suite.fixture import BenchmarkFixture

from _pytest.runner import runtestprotocol


class Plugin:
    def __init__(self) -> None:
        self.fixture: BenchmarkFixture | None = None  # for the test that is about to run
        # Each report that is not a pass, with what was raised.
        self.faults: list[tuple[Any, BaseException | None]] = []
        self._directories: dict[Path, object] = {}

    @pytest.fixture
    def codspeed_benchmark(self) -> Iterator[BenchmarkFixture]:
        assert self.fixture
        with self.fixture.patches:
            yield self.fixture

    @pytest.fixture
    def benchmark(self, codspeed_benchmark: BenchmarkFixture) -> BenchmarkFixture:
        return codspeed_benchmark

    @pytest.fixture
    def benchmark_weave(self, benchmark: BenchmarkFixture) -> Callable[..., None]:
        return benchmark.weave

    @pytest.fixture(scope="session")
    def worker_id(self) -> str:
        return "master"  # what xdist says of a run that it does not spread

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        stand_ins.add_options(parser)

    def pytest_configure(self, config: pytest.Config) -> None:
        for mark in stand_ins.MARKS:
            config.addinivalue_line("markers", mark)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self) -> bool:
        return True  # pytest asks only about the neighbours of the file that it was given

    @pytest.hookimpl(hookwrapper=True, optionalhook=True)
    def pytest_collect_directory(self, path: Path) -> Generator[None, Any, None]:
        """Files are collected one by one, and fixtures belong to their directory's first node."""
        outcome = yield
        if not outcome.excinfo and (node := outcome.get_result()):
            outcome.force_result(self._directories.setdefault(path, node))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            self._note(report := outcome.get_result(), getattr(report, "call", None))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        """Ahead of plugins that would run a test again, or in another process."""
        runtestprotocol(item, log=False, nextitem=nextitem)
        return True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)  # outermost, to see what xfail made of it
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            self._note(outcome.get_result(), call)

    def _note(self, report: Any, call: Any) -> None:
        if not report.passed:
            self.faults.append((report, call.excinfo.value if call and call.excinfo else None))
