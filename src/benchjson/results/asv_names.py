"""The axes and series of an asv benchmark: the same from a run of ours as from asv's own file.

That file knows a parameter only by its repr, so a run goes by that too. Workers import this.
"""

import ast
import contextlib
import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence

from benchjson.results import tags

Label = str | int | float

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_REPEAT = re.compile(r" \(\d+\)\Z")  # how asv tells equal reprs apart
_NAMED_OBJECT = re.compile(r"<(?:function|built-in function|class|ufunc) '?([\w.]+)'?>")
_INSTANCE = re.compile(r"<(?:\w+\.)*(\w+) object>")
_LONGEST_REPR = 80  # a longer one is data rather than a name, and may be random
_SERIES = {"seconds": tags.CPU_ONLY, "bytes": tags.MEMORY}


def series_of(unit: str) -> str:
    return _SERIES.get(unit, tags.COUNT)


def axis_names(declared: Sequence[str], count: int) -> list[str]:
    names: list[str] = []
    for number in range(count):
        name = declared[number] if number < len(declared) else f"param{number + 1}"
        while name in names:
            name = f"_{name}"
        names.append(name)
    return names


def axis_labels(reprs: Sequence[str]) -> list[Label]:
    """A distinct label for each value of one parameter. Like ones are numbered, as by asv."""
    labels = [_label(text, position) for position, text in enumerate(reprs)]
    values, texts, seen = Counter(labels), Counter(map(str, labels)), Counter[str]()
    for position, label in enumerate(labels):
        if values[label] > 1 or texts[str(label)] > 1:  # 1 and 1.0; 1 and "1"
            labels[position] = f"{label} ({seen[str(label)]})"
            seen[str(label)] += 1
    return labels


def _label(text: str, position: int) -> Label:
    text = _ADDRESS.sub("", _REPEAT.sub("", text))
    with (
        contextlib.suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")
        value = ast.literal_eval(text)
        if isinstance(value, str):
            return value if value.isprintable() else text
        if type(value) in (int, float) and abs(value) < (2**63 if type(value) is int else math.inf):
            return value  # type: ignore[no-any-return]
        if isinstance(value, set):  # its order changes from process to process
            text = f"{{{', '.join(sorted(map(repr, value)))}}}"
    if named := _NAMED_OBJECT.fullmatch(text) or _INSTANCE.fullmatch(text):
        return named[1]
    return f"#{position}" if len(text) > _LONGEST_REPR or "\n" in text else text
