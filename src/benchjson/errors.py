"""Errors and warnings. Each has a kind, so that no code has to read a message.

Commands print an error as one line and exit 2.
"""

from collections.abc import Iterable
from typing import Literal

from benchjson.paths import printable_path

WarningKind = Literal[
    "default input",
    "skipped file",
    "unfinished run",
    "missing samples",
    "unlike sides",
    "provenance",
    "left out",
    "walltime",
    "shared code",
    "export",
    "plot",
]

_MOST_NAMED = 12


class BenchjsonError(Exception):
    """The job could not be done. The message says where, what, and what to do next."""


class UsageError(BenchjsonError):
    """An option, a filter or a configuration file is wrong."""


class UnknownOptionError(UsageError, TypeError):
    """A function was given a keyword that it does not take."""


class InputError(BenchjsonError):
    """A result is missing, unreadable or damaged."""


class FileError(InputError):
    """What is wrong with one file. `line`, `part` and `json_path` say where, if that is known."""

    def __init__(
        self,
        path: str,
        problem: str,
        advice: str = "",
        *,
        line: str = "",
        part: str = "",
        json_path: str = "",
    ) -> None:
        super().__init__(path, problem)
        self.path, self.problem, self.advice = path, problem, advice
        self.line, self.part, self.json_path = line, part, json_path

    def __str__(self) -> str:
        where = f"{self.path}:{self.line}" if self.line else self.path
        what = f"{self.problem} - at `{self.json_path}`" if self.json_path else self.problem
        message = ": ".join(filter(None, [where, self.part, what]))
        return f"{message}; {self.advice}" if self.advice else message


class NotAResultError(FileError):
    """A file is empty, or is sound JSON of some other kind."""


class NothingToCompareError(BenchjsonError):
    """The two sides share no state."""


class DeviceMismatchError(BenchjsonError):
    """The two sides were measured on different hardware."""


class MethodMismatchError(DeviceMismatchError):
    """The two sides were timed by different methods."""


class SharedCodeError(BenchjsonError):
    """Both sides of bench-ab would measure the same code."""


class MissingDependencyError(BenchjsonError, ImportError):
    """A package that this job needs is not installed."""


class BrokenDependencyError(BenchjsonError, ImportError):
    """A package that this job needs is installed, but fails to import."""


class Warnings:
    """What a job has to say beside its result, each thing once."""

    def __init__(self) -> None:
        self.kinds: dict[str, WarningKind] = {}  # by text

    def add(self, kind: WarningKind, text: str) -> None:
        self.kinds[printable_path(text)] = kind

    def unfinished(self, path: str) -> None:
        self.add("unfinished run", f"{path} is an unfinished run; bench-run --resume finishes it")

    def texts(self, without: WarningKind | None = None) -> list[str]:
        return [text for text, kind in self.kinds.items() if kind != without]


def some_of(values: Iterable[object]) -> str:
    """The first few distinct values, for a one-line message."""
    distinct = list(dict.fromkeys(values))
    shown = ", ".join(str(value) for value in distinct[:_MOST_NAMED]) or "none"
    return (
        f"{shown} and {len(distinct) - _MOST_NAMED} more" if len(distinct) > _MOST_NAMED else shown
    )
