"""Which function of one side is which of the other, although lines move.

Definitions are found by their indentation. Parsing a large file would take longer than profiling
it, and a side's Python may know syntax that ours does not.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from benchjson.results.profiles import Function

Key = tuple[object, ...]

_TEXT_OR_COMMENT = re.compile(
    rb"#[^\n]*"
    rb'|"""[^"\\]*(?:(?:\\.|"(?!""))[^"\\]*)*"""|"[^"\\\n]*(?:\\.[^"\\\n]*)*"'
    rb"|'''[^'\\]*(?:(?:\\.|'(?!''))[^'\\]*)*'''|'[^'\\\n]*(?:\\.[^'\\\n]*)*'",
    re.DOTALL,
)
_OPENING = re.compile(rb"(?:async\s+)?(def|class)\s+([^\s(:\[]+)")
_OVERLOAD = re.compile(rb"@(?:\w+\.)?overload\b")  # a stub, which never runs


class Identity(NamedTuple):
    key: Key  # the same on both sides
    name: str
    line: int
    in_diff: bool = False
    is_part: bool = False  # a lambda or a comprehension, which counts as the function around it


@dataclass
class _Definition:
    name: str
    is_class: bool
    indent: int
    first: int  # with its decorators, as a code object counts
    line: int
    last: int = 0


def identify(function: Function, side: int, changed: Mapping[str, tuple[bytes, bytes]]) -> Identity:
    file, line, name = function.file, function.line, function.name
    short = name.rpartition(".")[2]  # Python 3.10 tells no more
    if file not in changed:
        return Identity((file, line, short) if file else (name,), name, line)
    return _in_changed_file(file, line, short, changed[file][side], changed[file][1 - side])


@lru_cache(maxsize=4096)
def _in_changed_file(file: str, line: int, name: str, source: bytes, other: bytes) -> Identity:
    (lines, own), (their_lines, theirs) = _definitions(source), _definitions(other)
    around = [key for key, found in own.items() if found.first <= line <= found.last]
    if not around:
        text = b"".join(lines[line - 1 : line]).strip()
        return Identity((file, name, text), name, line, text not in other)
    found, twin = own[around[-1]], theirs.get(around[-1])
    in_diff = (
        not twin or lines[found.first - 1 : found.last] != their_lines[twin.first - 1 : twin.last]
    )
    is_part = found.first != line or name.startswith("<")
    return Identity((file, *around[-1]), found.name, found.line, in_diff, is_part)


@lru_cache(maxsize=64)
def _definitions(source: bytes) -> tuple[list[bytes], dict[Key, _Definition]]:
    """Its lines, and its functions, outer ones first. A getter and its setter are numbered."""
    lines = source.splitlines()
    code = _TEXT_OR_COMMENT.sub(_blanked, b"\n".join(lines))
    found, seen, scopes = dict[Key, _Definition](), Counter[object](), list[_Definition]()
    decorated = last = 0
    for number, line in enumerate(code.split(b"\n"), 1):
        if not (text := line.lstrip()):
            continue
        if text[0] not in b")]}":  # which continue a statement, at any indentation
            indent = len(line) - len(text)
            while scopes and indent <= scopes[-1].indent:
                scopes.pop().last = last
            if text.startswith(b"@"):
                decorated = decorated or number
            elif opening := _OPENING.match(text):
                name = opening[2].decode(errors="replace")
                if scopes:
                    name = scopes[-1].name + ("." if scopes[-1].is_class else ".<locals>.") + name
                is_class = opening[1] == b"class"
                scopes.append(_Definition(name, is_class, indent, decorated or number, number))
                head, decorated = b"\n".join(lines[scopes[-1].first - 1 : number]), 0
                if not (is_class or _OVERLOAD.search(head)):
                    # singledispatch's variants are all called _, and new ones come in between.
                    key = head.strip() if opening[2] == b"_" else name
                    seen[key] += 1
                    found[key, seen[key]] = scopes[-1]
        last = number
    for scope in scopes:
        scope.last = last
    return lines, found


def _blanked(match: re.Match[bytes]) -> bytes:
    """A comment goes, and a string becomes brackets over as many lines."""
    return b"" if match[0].startswith(b"#") else b"(" + b"\n" * match[0].count(b"\n") + b")"
