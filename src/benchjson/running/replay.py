"""Answers that took long to measure, kept so that a search can be taken up where it stopped."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from benchjson.errors import UsageError, Warnings
from benchjson.results.writer import write_json
from benchjson.sides.cache import cache_home

_MOST_KEPT = 32  # searches
_Answer = TypeVar("_Answer")


class Replay(Generic[_Answer]):
    """A search that is given the same answers asks the same questions, so they are its state."""

    def __init__(
        self, identity: object, kind: type[_Answer], resume: bool, warnings: Warnings
    ) -> None:
        """`identity` is all that the answers depend on."""
        name = hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]
        self._path, self._warnings = cache_home() / "searches" / f"{name}.json", warnings
        self._earlier: list[tuple[str, _Answer]] = []
        self.answers: list[tuple[str, _Answer]] = []
        try:
            saved = msgspec.json.decode(self._path.read_bytes()) if resume else []
            entries = msgspec.convert(saved, list[tuple[str, object]])
            self._earlier = [(asked, msgspec.convert(answer, kind)) for asked, answer in entries]
        except (OSError, msgspec.MsgspecError):
            text = "no search with these commits, benchmarks and flags was saved; this one is new"
            warnings.add("provenance", text)

    def answer(self, question: str, measure: Callable[[], _Answer]) -> _Answer:
        if earlier := next((entry for entry in self._earlier if entry[0] == question), None):
            self._earlier.remove(earlier)
        self.answers.append(earlier or (question, measure()))
        if not earlier:
            self._save()
        return self.answers[-1][1]

    def _save(self) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            write_json(str(self._path), [msgspec.json.encode([*self.answers, *self._earlier])])
        except (OSError, UsageError):
            text = f"cannot write to {self._path.parent}, so --resume would start anew"
            self._warnings.add("provenance", f"{text}; set BENCHJSON_CACHE")
        with contextlib.suppress(OSError):
            for old in sorted(self._path.parent.glob("*.json"), key=os.path.getmtime)[:-_MOST_KEPT]:
                old.unlink()
