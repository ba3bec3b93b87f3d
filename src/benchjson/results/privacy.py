"""Keeps host names, user names and home paths out of results, which get shared.

Free text loses all that looks private. A name identifies a state, so it loses only a home
directory: states stay distinct, and the runs of two users match.
"""

import contextlib
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from typing import Any

from msgspec.structs import replace

from benchjson.results import tags
from benchjson.results.model import Benchmark, Number, Result, State, Summary

HOST, USER = "<host>", "<user>"

# Accounts and hosts with such names identify nobody, and the words are needed for other things.
_ORDINARY = re.compile(
    r".{0,2}|\d+|root|admin|administrator|user|guest|nobody|default|local|localhost|host|home|tmp"
    r"|app|dev|test|tests|tester|build|builder|run|runner|work|worker|workspace|node|server|main"
    r"|master|data|code|bench|benchmark|benchmarks|benchjson|perf|cpu|gpu|cuda|python|git|docker"
    r"|ubuntu|debian|fedora|linux|mac|desktop|laptop|sandbox|agent|service|system|max|min|mean|sum"
    r"|mark|will|error|unexpected",
    re.IGNORECASE,
)

_SLASH = r"(?:/|\\{1,4}|%2[Ff]|%5[Cc])"  # also as repr and URLs quote it
_PATH_START = r"(?:(?<![\w~>\\])|(?<=-[A-Za-z])(?<![\w-]-[A-Za-z])|(?<=\\[nt])|(?<=%[0-9A-F]{2}))"
_WORD_END = r"(?![\w-]|\.\w)"
_ACCOUNT = r"[\w$]+(?:[.@'+-][\w$]+)*"
# Below other directories, `home` and `Users` are likelier to be a site's routes.
_MOUNT = (
    r"(?:var|usr|export|net|nfs\w*|mnt|media|data\d*|gpfs|lustre|shared?|global|cluster|System"
    rf"|Volumes|cygdrive|[a-z])(?:{_SLASH}[\w.-]+){{0,2}}?{_SLASH}"
)
_FULL_NAME = rf"{_ACCOUNT}(?:(?:%20{_ACCOUNT})+|(?: {_ACCOUNT}){{1,2}}(?=\\)|(?: [A-Z]\w*){{0,2}})"
_HOMES = (
    rf"(?:[A-Za-z](?::|%3A))?{_SLASH}(?:{_MOUNT})?(?:Users|Documents and Settings)"
    rf"{_SLASH}{_FULL_NAME}",
    rf"[A-Za-z]:{_SLASH}(?i:users){_SLASH}{_FULL_NAME}",
    rf"{_SLASH}(?:{_MOUNT})?home[s\d]?{_SLASH}(?:[a-z]/(?=\w+/))?{_ACCOUNT}",
    rf"{_SLASH}(?:var{_SLASH})?root{_WORD_END}",
    r"~[A-Za-z_][\w.-]*(?=/)",
)

_NAME = r"[A-Za-z][\w-]*"
_DOTTED = rf"{_NAME}(?:\.[\w-]+)+"
_ALONE = r"(?<![\w.@+/\\-])"
_SOURCE = r"\.(?:py[xi]?|c|cc|cpp|cxx|cuh?|h|hpp|rs|go|js|ts|java|f90|sh|txt|json|csv|toml|ya?ml):"
_HOST_KEY, _USER_KEY = r"host(?:[ _]?name)?|server|resolve", r"user(?:[ _]?name)?|login"
_RULES = (
    # A URL's own path may name someone too, and its query may hold a key.
    (
        r"""(?<![\w+.-])([A-Za-z][\w+.-]*://)(?:[^\s/'"`]*@)?(?:\[[\w:.%]+\]|\w(?:[\w.%-]*\w)?)"""
        r"""(?::\d+)?(?:[/?][^\s'"`<>)\]]*)?""",
        rf"\1{HOST}",
    ),
    (rf"{_ALONE}\w[\w.+-]+@(?:[A-Za-z][\w-]+|\d+(?=\.\d+\.\d+\.))(?:\.[\w-]+)*", f"{USER}@{HOST}"),
    (r"(--(?:cluster|host|hostname|server)[= ])(?![A-Za-z]+://|-)[^\s'\"]+", rf"\1{HOST}"),
    (r"(--user(?:name)?[= ])(?!-)[^\s'\"]+", rf"\1{USER}"),
    (rf"""(?i)\b((?:{_HOST_KEY})(?:=|['"]?[=:]? ?['"]))\w(?:[\w.-]*\w)?""", rf"\1{HOST}"),
    (rf"""(?i)\b((?:{_USER_KEY})(?:=|['"]?[=:]? ?['"]))\w(?:[\w.-]*\w)?""", rf"\1{USER}"),
    (rf"{_ALONE}(?<!==)(?<!version )\d{{1,3}}(?:\.\d{{1,3}}){{3}}(?::\d+)?{_WORD_END}", HOST),
    (r"\[[0-9a-fA-F]*:[0-9a-fA-F:]+\]:\d+", HOST),
    # host:port, but not a file's line or `size:1024`.
    (rf"{_ALONE}(?![\w.-]*{_SOURCE}){_DOTTED}:\d{{2,5}}\b", HOST),
    (rf"{_ALONE}(?!(?:u?int|b?float)\d)(?=[A-Za-z]+[\d-]){_NAME}:\d{{4,5}}\b", HOST),
    (rf"\b((?:to|at|on|from|reach|host|server) ){_NAME}:\d{{4,5}}\b", rf"\1{HOST}"),
    (rf"{_ALONE}(?:[\w-]+\.)+(?:com|org|edu|gov|corp|lan|internal|localdomain){_WORD_END}", HOST),
    (r"(?<![\w\\:.~])\\{2,4}[\w.-]+(?=\\+\w\w)", ""),  # the server of a Windows share
    # Any directory may be named after someone, so only a path's last part stays.
    (
        r"""(?<![\w.~/\\>)\]}-])(?:[A-Za-z]:|~)?(?:[\\/]+[^\s\\/'"`,;]+)+[\\/]+(?=[^\s'"\\/])""",
        ".../",
    ),
)


def clean_name(name: str) -> str:
    """For what identifies a state. A home directory, anyone's, becomes `~`."""
    if "/" in name or "\\" in name or "%" in name:
        return _homes(os.path.expanduser("~")).sub("~", name)
    return name


def clean_names(names: Iterable[Any]) -> dict[Any, str]:
    """The new spelling of those that need one. Where two would become one, they are numbered."""
    cleaned = {name: clean_name(name) for name in set(names) if isinstance(name, str)}
    taken, changed = {name for name, new in cleaned.items() if name == new}, {}
    for name in sorted(cleaned.keys() - taken):
        new, number = cleaned[name], 1
        while new in taken:
            new = f"{cleaned[name]} ({(number := number + 1)})"
        taken.add(new)
        changed[name] = new
    return changed


def clean_text(text: str) -> str:
    """For reasons, notes and other free text."""
    # A URL with no host holds a path, however many slashes lead to it.
    text = clean_name(re.sub(r":///+", ":/", text))
    with contextlib.suppress(OSError):  # the working directory may be gone
        if len(here := os.getcwd()) > len(os.sep):
            text = re.sub(rf"(?<![\w.~/\\]){re.escape(clean_name(here) + os.sep)}", "", text)
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return _without_own_names(text)


def clean_argv(argv: Sequence[str]) -> list[str]:
    """A word is read with the flag before it, which may be all that shows it to be a host."""
    flags = (f"{w} " if re.fullmatch(r"--[a-z]+", w) else "" for w in ["", *argv])
    return [clean_text(flag + word)[len(flag) :] for flag, word in zip(flags, argv, strict=False)]


def clean_summaries(state: State[Summary], text: Callable[[str], str] = clean_text) -> None:
    """In place: what was said about a state, which is its summaries and its skip reason."""
    state.skip_reason = state.skip_reason and text(state.skip_reason)
    custom = []
    for summary in state.summaries or ():
        if summary.data:
            for datum in summary.data:
                if type(datum.value) is str and datum.type != "float64" and datum.type != "int64":
                    datum.value = _clean_value(summary.tag, datum.name, datum.value, text)
        elif type(summary) is Number and type(summary.value) is str:
            summary.value = _clean_value(summary.tag, "value", summary.value, text)
        if _is_custom(summary.tag):
            custom.append(summary)
    renamed = clean_names(summary.tag for summary in custom) if custom else {}
    for summary in custom:
        summary.tag = _without_own_names(renamed.get(summary.tag, summary.tag))
        summary.name = summary.name and _without_own_names(clean_name(summary.name))
        summary.description = summary.description and text(summary.description)


def clean_result(result: Result[Summary]) -> None:
    """In place, in every field. Figures are passed over, and equal texts are cleaned once."""
    clean_outline(result)
    text = cache(clean_text)
    for benchmark in result.benchmarks or ():
        for state in benchmark.states or ():
            clean_summaries(state, text)


def clean_unknown(field: str, value: Any) -> Any:
    """For plain JSON whose meaning we do not know, so that only what is surely private goes."""
    if isinstance(value, dict):
        return {clean_name(key): clean_unknown(key, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [clean_unknown(field, inner) for inner in value]
    if not isinstance(value, str):
        return value
    for pattern, placeholder in ((f"{_HOST_KEY}|fqdn|node", HOST), (_USER_KEY, USER)):
        if re.fullmatch(pattern, field, re.IGNORECASE):
            return placeholder
    return _without_own_names(clean_name(value))


def clean_outline(result: Result[Summary]) -> None:
    """In place: the metadata, and all that names a state."""
    if meta := result.meta:
        meta.argv = meta.argv and clean_argv(meta.argv)
        if meta.version and (version := meta.version.nvbench):
            version.git_branch = version.git_branch and clean_text(version.git_branch)
        if info := meta.benchjson:
            info.subject = info.subject and clean_text(info.subject)
            info.paths = info.paths and list(map(clean_name, info.paths))
        if info and info.versions:
            info.versions = {name: clean_name(value) for name, value in info.versions.items()}
    renamed = clean_names(benchmark.name for benchmark in result.benchmarks or ())
    for benchmark in result.benchmarks or ():
        benchmark.name = renamed.get(benchmark.name, benchmark.name)
        _clean_axes(benchmark)


def _clean_axes(benchmark: Benchmark[Summary]) -> None:
    states = benchmark.states or ()
    declared = [value for axis in benchmark.axes or () for value in axis.values or ()]
    used = (datum.value for state in states for datum in state.axis_values or ())
    renamed = clean_names([*used, *(value.value or value.input_string for value in declared)])
    for value in declared if renamed else ():
        value.value = renamed.get(value.value, value.value)
        value.input_string = renamed.get(value.input_string, value.input_string)
    for value in declared:
        value.description = value.description and clean_name(value.description)
    for state in states:
        for number, datum in enumerate(state.axis_values or ()) if renamed else ():
            if state.axis_values and (new := renamed.get(datum.value)):
                state.name = state.name.replace(
                    f"{datum.name}={datum.value}", f"{datum.name}={new}"
                )
                state.axis_values[number] = replace(datum, value=new)  # states may share a datum
        state.name = clean_name(state.name)


def _clean_value(tag: str, field: str, value: str, text: Callable[[str], str]) -> str:
    if field == "filename" and tag.endswith(("sample_times", "sample_freqs", "sample_stamps")):
        # A sidecar is found by these two parts, beside its result.
        return "/".join(re.split(r"[\\/]", value)[-2:]) if clean_name(value) != value else value
    return value if tag == tags.STOP_REASON or tag.startswith("bj/replicate/") else text(value)


@lru_cache(maxsize=4096)
def _is_custom(tag: str) -> bool:
    return tag.startswith(tags.CUSTOM_PREFIX) or not tag.startswith(("nv/", "bj/"))


@cache
def _homes(own: str) -> re.Pattern[str]:
    parts = [part for part in re.split(r"[\\/]", own) if part]
    # A container's HOME may be /tmp or /app, which is the same for everyone.
    is_personal = len(parts) > 1 or (parts and own != "~" and not _ORDINARY.fullmatch(parts[0]))
    spelled = _SLASH.join(map(re.escape, re.split(r"[\\/]", own.rstrip("\\/")))) + _WORD_END
    return re.compile(f"{_PATH_START}(?:{'|'.join([*[spelled] * bool(is_personal), *_HOMES])})")


def _without_own_names(text: str) -> str:
    for pattern, placeholder in _own_names():
        text = pattern.sub(placeholder, text)
    return text


@cache
def _own_names() -> list[tuple[re.Pattern[str], str]]:
    """This machine's and this user's, as words. The name of a flag is not one."""
    users = {os.environ.get(name, "") for name in ("USER", "LOGNAME", "USERNAME", "SUDO_USER")}
    with contextlib.suppress(ImportError, KeyError):
        import pwd

        users.add(pwd.getpwuid(os.getuid()).pw_name)
    host = platform.node()
    return [
        (re.compile(rf"(?i)(?<![^\W_])(?<!--){re.escape(name)}(?![^\W_])"), placeholder)
        for names, placeholder in (({host, host.partition(".")[0]}, HOST), (users, USER))
        for name in sorted(names, key=len, reverse=True)
        if not _ORDINARY.fullmatch(name)
    ]
