"""Keeps a run's result file current, and journals each process run so that `--resume` can go on."""

import os
import time
from collections.abc import Callable, Iterator
from urllib.parse import quote, unquote_to_bytes

import msgspec
from msgspec import Raw, Struct

from benchjson.results.model import Meta
from benchjson.results.writer import remove_if_present
from benchjson.running.messages import Failed, ProcessRun
from benchjson.running.plan import Plan
from benchjson.running.process import decode_message, encode_message
from benchjson.running.result_file import ResultFile, RunResult, remove_samples

SUFFIX = ".journal"
PARTIAL_SUFFIX = ".partial"
_CODE = -1  # in place of a state's number

# Rewriting a large file after every process run would take quadratic time; this caps it at a tenth.
_REST_PER_SAVING_SECOND = 10


class Header(Struct):
    meta: Meta
    code: str  # fingerprints: a run goes on only with the same code and the same states
    states: str
    replacing: bool  # an earlier result lies at the output path until this run is whole


class Journal:
    def __init__(self, output: str) -> None:
        self.path = output + SUFFIX

    def header(self) -> Header | None:
        try:
            with open(self.path, "rb") as file:
                line = file.readline()
            return msgspec.json.decode(line, type=Header) if line.endswith(b"\n") else None
        except (FileNotFoundError, NotADirectoryError, msgspec.DecodeError):
            return None

    def begin(self, header: Header) -> None:
        os.makedirs(os.path.dirname(self.path) or ".", exist_ok=True)
        with open(self.path, "wb") as file:
            file.write(msgspec.json.encode(header) + b"\n")

    def append(self, number: int, run: ProcessRun) -> None:
        self._append(number, Raw(encode_message(run)))

    def append_code(self, digests: dict[str, str]) -> None:
        self._append(_CODE, {quote(os.fsencode(path)): digest for path, digest in digests.items()})

    def _append(self, number: int, body: object) -> None:
        with open(self.path, "ab") as file:
            file.write(msgspec.json.encode([number, body]) + b"\n")

    def code(self) -> dict[str, str]:
        """A digest of each of the user's files that the run has imported."""
        lines = (msgspec.json.decode(body) for number, body in self._lines() if number == _CODE)
        return {os.fsdecode(unquote_to_bytes(p)): d for line in lines for p, d in line.items()}

    def replay(self) -> Iterator[tuple[int, ProcessRun]]:
        return ((n, decode_message(body)) for n, body in self._lines() if n != _CODE)

    def _lines(self) -> Iterator[tuple[int, Raw]]:
        """The whole ones. A torn last one is cut off, so that appending can go on."""
        with open(self.path, "r+b") as file:
            whole = len(file.readline())
            for line in file:
                try:
                    entry = msgspec.json.decode(line, type=tuple[int, Raw])
                except msgspec.DecodeError:
                    break
                if not line.endswith(b"\n"):
                    break
                whole += len(line)
                yield entry
            file.truncate(whole)


class Recorder:
    def __init__(self, output: str, plan: Plan, header: Header, with_samples: bool) -> None:
        self.working = output + PARTIAL_SUFFIX if header.replacing else output
        run = RunResult(plan, header.meta)
        self.states, self._file = run.states, ResultFile(output, run, with_samples)
        self._header, self._journal = header, Journal(output)
        self.info = run.info
        self.before_adding: Callable[[], None] = lambda: None
        self.on_progress: Callable[[int], None] = lambda number: None
        self._unsaved = False
        self._save_at = 0.0

    def begin(self) -> None:
        abandoned = self._journal.header()
        if abandoned and abandoned.replacing and abandoned.meta.benchjson:
            remove_samples(self._file.output, abandoned.meta.benchjson.run)
        self._journal.begin(self._header)
        self.save()

    def resume(self) -> None:
        for number, run in self._journal.replay():
            # Whatever ended the run may have caused the failure too, so it gets another try.
            if not isinstance(run, Failed):
                self.states[number].add(run)
        self.save()

    def note_code(self, digests: dict[str, str]) -> None:
        if digests:
            self._journal.append_code(digests)

    def add(self, number: int, run: ProcessRun) -> None:
        self.before_adding()
        self._journal.append(number, run)
        self.states[number].add(run)
        self._unsaved = True
        self.on_progress(number)
        self.while_waiting()

    def while_waiting(self) -> None:
        """Save, if that is due."""
        if self._unsaved and time.monotonic() >= self._save_at:
            self.save()

    def save(self) -> None:
        began = time.monotonic()
        self._file.write_unfinished(self.working)
        self._unsaved = False
        self._save_at = time.monotonic() + _REST_PER_SAVING_SECOND * (time.monotonic() - began)

    def finish(self) -> None:
        self._file.write()
        remove_if_present(self._file.output + PARTIAL_SUFFIX)
        remove_if_present(self._journal.path)
