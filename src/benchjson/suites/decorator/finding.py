"""Whether a file uses the decorator, told without running it, since it may be any script."""

import ast
import os
import warnings
from collections.abc import Iterator
from pathlib import Path

from benchjson.suites.user_code import package_root

_MOST_HOPS = 4  # from module to module


def defines_benchmarks(path: str) -> bool:
    if os.path.basename(path).startswith("_"):
        return False
    source = Path(path).read_bytes()
    if (module := _parse(source)) is None:  # so that its error is reported, and not passed over
        return (b"benchjson" in source and b"benchmark" in source) or b"state.exec(" in source
    nodes = list(ast.walk(module))
    used = [node.func for node in nodes if isinstance(node, ast.Call)]
    markers = [marker for node in nodes for marker in getattr(node, "decorator_list", ())]
    if b"benchjson" in source:
        aliases = (node for node in nodes if isinstance(node, ast.alias))
        names = {"benchmark", *(a.asname for a in aliases if a.name == "benchmark" and a.asname)}
        if any(_last_name(node) in names for node in (*used, *markers)):
            return True
    # It may get the decorator, or a wrapper of it, from a module of its own.
    calls = [s.value for s in module.body if isinstance(s, ast.Expr | ast.Assign)]
    calls += [
        s.value
        for loop in module.body
        if isinstance(loop, ast.For)
        for s in loop.body
        if isinstance(s, ast.Expr)
    ]
    called = [call.func for call in (*calls, *markers) if isinstance(call, ast.Call)]
    wanted = {_last_name(node) for node in (*called, *markers)}
    return any(map(_takes_a_state, nodes)) or _imports_the_decorator(
        path, module, wanted, _MOST_HOPS
    )


def _parse(source: bytes) -> ast.Module | None:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the import will give them
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        return None


def _last_name(node: ast.AST) -> str:
    return str(getattr(node, "attr", getattr(node, "id", "")))


def _takes_a_state(node: ast.AST) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    if not (node.decorator_list and node.args.args):
        return False
    uses = (part for part in ast.walk(node) if isinstance(part, ast.Attribute))
    return node.args.args[0].arg == "state" and any(ast.unparse(u) == "state.exec" for u in uses)


def _imports_the_decorator(path: str, module: ast.Module, names: set[str], hops: int) -> bool:
    """Whether one of `names` comes from a nearby module that makes it out of our decorator."""
    imports = [node for node in ast.walk(module) if isinstance(node, ast.Import | ast.ImportFrom)]
    renamed = {a.name for node in imports for a in node.names if a.asname in names}
    if not (names := (names | renamed) - {""}) or not hops:
        return False
    for file in dict.fromkeys(file for node in imports for file in _nearby(path, node)):
        if (other := _parse(source := Path(file).read_bytes())) is None:
            continue
        wanted = set(names)
        for statement in reversed(other.body):  # a definition uses what comes before it
            targets = getattr(statement, "targets", ())
            if {getattr(statement, "name", ""), *map(_last_name, targets)} & (wanted - {""}):
                wanted |= set(map(_last_name, ast.walk(statement)))
        aliases = (node for node in ast.walk(other) if isinstance(node, ast.alias))
        wanted |= {alias.name for alias in aliases if alias.asname in wanted}
        if b"benchjson" in source and "benchmark" in wanted:
            return True
        if _imports_the_decorator(file, other, wanted, hops - 1 if b"bench" in source else 0):
            return True
    return False


def _nearby(path: str, node: ast.Import | ast.ImportFrom) -> Iterator[str]:
    names, roots = [alias.name for alias in node.names], [package_root(path), os.curdir, "src"]
    if isinstance(node, ast.ImportFrom):
        names = [node.module or "", *(f"{node.module or ''}.{name}" for name in names)]
        if node.level:
            roots = [os.path.join(os.path.dirname(path), *[os.pardir] * (node.level - 1))]
    for stem in (os.path.join(root, *name.split(".")) for root in roots for name in names):
        yield from filter(os.path.isfile, (f"{stem}.py", os.path.join(stem, "__init__.py")))
