"""A pytest session that stays open, to collect files and run tests whenever a worker is asked."""

import atexit
import contextlib
import inspect
import io
import os
import shlex
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import pytest

from benchjson.errors import UsageError
from benchjson.sides.activation import add_import_root
from benchjson.suites.protocol import CheckFailed, Declared, Skip, Work
from benchjson.suites.pytest_suite import stand_ins
from benchjson.suites.pytest_suite.plugin import Plugin
from benchjson.suites.pytest_suite.trial import Trial, is_benchmark
from benchjson.suites.user_code import describe_failure

from _pytest.config import ConftestImportFailure, _prepareconfig
from _pytest.config.findpaths import determine_setup

_OLDEST_PYTEST = 7
_ARGUMENTS = (
    # Rewriting is slow to start, and its import hook would come before the side's own.
    "--assert=plain",
    *("--capture=no", "--no-header", "--no-summary", "--tb=no", "--color=no"),
    *("-p", "no:unraisableexception"),  # it collects garbage over and over at the end
    *("-o", "required_plugins=", "-o", "faulthandler_timeout=0", "-o", "log_cli=false"),
)
# Options that would collect other things, wait for a person, or write and send reports.
_SWITCHED_OFF = (
    *("doctestmodules", "pyargs", "lf", "failedfirst", "stepwise", "usepdb", "trace", "maxfail"),
    *("setuponly", "setupplan", "showlocals", "xmlpath", "htmlpath", "pastebin"),
)

_sessions: dict[tuple[Path, Path | None], "Session"] = {}


def session_for(path: str) -> "Session":
    """Files share one if they have the same root directory and configuration."""
    if int(pytest.__version__.partition(".")[0]) < _OLDEST_PYTEST:
        raise UsageError(
            f"pytest {pytest.__version__} is too old; install {_OLDEST_PYTEST} or later"
        )
    with _plain_errors():
        if (key := _configuration_of(os.path.dirname(path))) not in _sessions:
            _sessions[key] = Session(path)
    return _sessions[key]


@cache
def _configuration_of(directory: str) -> tuple[Path, Path | None]:
    known = {"args": [directory], "invocation_dir": Path.cwd()}
    # Its parameters differ from version to version.
    given: Any = {name: known.get(name) for name in inspect.signature(determine_setup).parameters}
    return determine_setup(**given)[:2]


class Session:
    def __init__(self, first_file: str) -> None:
        add_import_root(os.getcwd())  # as `python -m pytest` has it
        stand_ins.add_modules()
        self._plugin = Plugin()
        self._directory: str | None = None  # where the fixtures that are still set up have gone
        with contextlib.redirect_stdout(_Discarded()):  # pytest's reporter keeps this stream
            self._config = config = _configure(first_file, self._plugin)
            self._session = pytest.Session.from_config(config)
            config._do_configure()
        for name in ("lfplugin", "nfplugin", "stepwise"):  # they would write to .pytest_cache
            config.pluginmanager.set_blocked(name)
        config.hook.pytest_sessionstart(session=self._session)
        # Ahead of the wait for other threads, which a fixture's teardown may have to stop.
        getattr(threading, "_register_atexit", atexit.register)(self._close)

    def name_of(self, path: str) -> str:
        return Path(os.path.relpath(path, self._config.rootpath)).as_posix()

    def collect(self, path: str) -> list[pytest.Item]:
        """The file's benchmarks. Raises Skip if it skips itself."""
        self._plugin.faults.clear()
        with _plain_errors():
            try:
                items = self._session.perform_collect([path])
            except pytest.UsageError:
                self._raise_faults()  # a directory's failure is why the file was not found
                raise
            self._raise_faults()
        return [item for item in items if is_benchmark(item)]

    def run(self, item: pytest.Item, measure: Callable[[Work], None]) -> Declared:
        with contextlib.suppress(OSError):
            os.chdir(self._directory or os.curdir)
        self._tear_down(keep_for=item)

        def run_test(fixture: Any) -> None:
            self._plugin.fixture = fixture
            self._plugin.faults.clear()
            # What comes next is not known, so all but the test's own fixtures stay set up.
            item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
            self._directory, self._plugin.fixture = os.getcwd(), None
            self._raise_faults()

        return Trial(item, measure, run_test).run()

    def _raise_faults(self) -> None:
        """A failure comes before a skip, which it may have followed."""
        for report, error in sorted(self._plugin.faults, key=lambda fault: not fault[0].failed):
            if hasattr(report, "wasxfail"):
                raise Skip(f"expected to fail: {report.wasxfail}".removesuffix(": "))
            if report.skipped:
                reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else error
                raise Skip(str(reason).removeprefix("Skipped: "))
            raise _explained(error) if error else CheckFailed(str(report.longrepr))

    def _tear_down(self, keep_for: pytest.Item | None) -> None:
        try:
            self._session._setupstate.teardown_exact(keep_for)
        except (Exception, pytest.fail.Exception) as error:  # its states are already reported
            print(
                f"warning: a fixture's teardown failed: {describe_failure(error)}", file=sys.stderr
            )

    def _close(self) -> None:
        self._tear_down(keep_for=None)
        with contextlib.suppress(Exception):  # a hook may look for the harness's own results
            self._config.hook.pytest_sessionfinish(session=self._session, exitstatus=0)
        with contextlib.suppress(Exception):
            self._config._ensure_unconfigure()


class _Discarded(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


class _TakesNames:
    def pytest_addhooks(self, pluginmanager: Any) -> None:
        for name in stand_ins.PLUGINS:
            if not (pluginmanager.is_blocked(name) or pluginmanager.has_plugin(name)):
                pluginmanager.register(_Named(), name)
        # A conftest.py may have hooks of those plugins, which nothing will call.
        pluginmanager.check_pending = lambda: None


class _Named:
    pass


def _configure(path: str, plugin: Plugin) -> pytest.Config:
    # A project's own -k and -m are for its ordinary runs, and often leave the benchmarks out.
    extra = os.environ.pop("PYTEST_ADDOPTS", None)
    try:
        arguments = ["-k", "", "-m", "", *shlex.split(extra or ""), *_ARGUMENTS, path]
        config = _prepareconfig(arguments, [_TakesNames(), plugin])
    finally:
        os.environ.update({} if extra is None else {"PYTEST_ADDOPTS": extra})
    vars(config.option).update(dict.fromkeys(_SWITCHED_OFF), **stand_ins.SETTINGS)
    return config


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except ConftestImportFailure as error:
        raise _explained(error) from None
    except pytest.UsageError as error:
        text = str(error).rpartition("error: ")[2].partition("\n  inifile")[0]
        advice = "; install the plugin that has them" * text.startswith("unrecognized arguments")
        raise UsageError(f"pytest: {text}{advice}") from None


def _explained(error: BaseException) -> BaseException:
    """The error itself, where pytest wraps it or would explain it only in its long report."""
    if isinstance(error, ConftestImportFailure):
        cause = describe_failure(error.__cause__ or error)
        return UsageError(cause if "conftest.py" in cause else f"conftest.py: {cause}")
    if isinstance(error, pytest.Collector.CollectError) and error.__cause__:
        return _explained(error.__cause__)
    if isinstance(error, pytest.FixtureLookupError):
        return UsageError(
            error.msg or f"there is no fixture {error.argname!r}; install the plugin that has it"
        )
    if type(error) is AssertionError and not error.args:
        error.args = (traceback.extract_tb(error.__traceback__)[-1].line,)
    return error
