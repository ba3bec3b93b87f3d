"""Every visit of an unfinished run, a line each, so that `--resume` can go on from any moment."""

import os
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from benchjson.measure.messages import Visit
from benchjson.results.model import Meta

SUFFIX = ".journal"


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

    def append(self, number: int, visit: Visit) -> None:
        with open(self.path, "ab") as file:
            file.write(msgspec.json.encode([number, visit]) + b"\n")

    def replay(self) -> Iterator[tuple[int, Visit]]:
        """The whole lines. A torn last one is cut off, so that appending can go on."""
        with open(self.path, "r+b") as file:
            whole = len(file.readline())
            for line in file:
                try:
                    entry = msgspec.json.decode(line, type=tuple[int, Visit])
                except msgspec.DecodeError:
                    break
                if not line.endswith(b"\n"):
                    break
                whole += len(line)
                yield entry
            file.truncate(whole)
