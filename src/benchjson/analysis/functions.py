"""Which function of one side is which of the other, although lines move."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from benchjson.results.profiles import Function

Key = tuple[object, ...]
_Def = ast.FunctionDef | ast.AsyncFunctionDef


class Identity(NamedTuple):
    key: Key  # the same on both sides
    name: str
    line: int
    in_diff: bool = False
    is_part: bool = False  # a lambda or a comprehension, which counts as the function around it


class _Definition(NamedTuple):
    name: str
    first: int  # with its decorators, as a code object counts
    node: _Def


def identify(function: Function, side: int, changed: Mapping[str, tuple[bytes, bytes]]) -> Identity:
    file, line, name = function.file, function.line, function.name
    short = name.rpartition(".")[2]  # Python 3.10 tells no more
    if file not in changed:
        return Identity((file, line, short) if file else (name,), name, line)
    own, other = (_definitions(changed[file][number]) for number in (side, 1 - side))
    around = [key for key, d in own.items() if d.first <= line <= (d.node.end_lineno or 0)]
    exact = [key for key in around if own[key].first == line and not short.startswith("<")]
    if not around:
        text = b"".join(changed[file][side].splitlines()[line - 1 : line]).strip()
        return Identity((file, short, text), name, line, text not in changed[file][1 - side])
    key = (exact or around)[-1]
    found = own[key]
    in_diff = key not in other or _code(other[key].node) != _code(found.node)
    return Identity((file, *key), found.name, found.node.lineno, in_diff, not exact)


@lru_cache(maxsize=64)
def _definitions(source: bytes) -> dict[Key, _Definition]:
    """Outer ones first. Those of one name, such as a getter and a setter, are told apart."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):  # it may be for a later Python
        return {}
    found, seen = dict[Key, _Definition](), Counter[str]()
    for name, node in _walk(tree, ""):
        seen[name] += 1
        first = min(part.lineno for part in (node, *node.decorator_list))
        found[name, seen[name]] = _Definition(name, first, node)
    return found


def _walk(parent: ast.AST, prefix: str) -> Iterator[tuple[str, _Def]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, _Def):
            yield prefix + node.name, node
            yield from _walk(node, f"{prefix}{node.name}.<locals>.")
        elif isinstance(node, ast.ClassDef):
            yield from _walk(node, f"{prefix}{node.name}.")
        elif not isinstance(node, ast.expr):
            yield from _walk(node, prefix)


@lru_cache(maxsize=1024)
def _code(node: _Def) -> str:
    """Without comments and positions."""
    return ast.dump(node)
