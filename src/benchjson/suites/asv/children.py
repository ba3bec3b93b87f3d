"""What only a new interpreter can measure: timeraw_ code, and a process's peak memory."""

import ast
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchjson.errors import UsageError
from benchjson.paths import OUR_CODE

# It imports nothing, since imports are what timeraw_ is for.
_CHILD = """\
import sys
sys.path[:], code, given, answer = eval(sys.stdin.buffer.read())
exec(code, given)
with open(answer, "w") as file:
    file.write(ascii(given["found"]))
"""
_TIMERAW = "import timeit; found = timeit.timeit(statement, setup, number=number) / number"
_PEAK = """\
import importlib.util, os, sys
spec = importlib.util.spec_from_file_location("benchjson", os.path.join(ours, "__init__.py"))
sys.modules["benchjson"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["benchjson"])
from benchjson.suites.asv.suite import peak_of_state
found = peak_of_state(*state)
"""


def time_raw(code: object, number: int, env: Mapping[object, object]) -> float:
    """`code` is what a timeraw_ benchmark returned."""
    parts = code if isinstance(code, tuple) else (code, "")
    if len(parts) != 2 or not all(isinstance(part, str) for part in parts):
        raise UsageError("a timeraw_ benchmark must return code as text, or (code, setup)")
    statement, setup = map(_as_asv_reads, parts)
    variables = {str(name): str(value) for name, value in env.items()}
    return float(_ask(_TIMERAW, variables, statement=statement, setup=setup, number=number))


def peak_in_child(*state: object) -> Any:
    """A worker's own peak would depend on its other states, and on how it was started."""
    return _ask(_PEAK, {}, ours=OUR_CODE, state=state)


def own_peak() -> int:
    """The most bytes that this process has had resident."""
    if sys.platform == "linux":  # getrusage would count the parent's peak too
        found = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
        if found:
            return 1024 * int(found[0])
    if sys.platform == "win32":
        import ctypes

        # PROCESS_MEMORY_COUNTERS: two 32-bit fields, then PeakWorkingSetSize and seven more.
        before = 8 // ctypes.sizeof(ctypes.c_size_t)
        counters = (ctypes.c_size_t * (before + 8))()
        read = ctypes.windll.kernel32.K32GetProcessMemoryInfo
        if not read(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters)):
            raise ctypes.WinError()
        return int(counters[before])
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else 1024 * peak


def _as_asv_reads(code: str) -> str:
    """asv pastes it into a string literal, so suites escape their backslashes twice."""
    quoted = textwrap.dedent(code).replace('"""', r"\"\"\"")
    return str(ast.literal_eval(f'"""{quoted}\n"""'))


def _ask(code: str, env: dict[str, str], **given: object) -> Any:
    with tempfile.TemporaryDirectory(dir=os.getcwd()) as folder:
        answer = Path(folder, "answer")  # stdout is the benchmark's
        request = ascii((list(map(str, sys.path)), code, given, str(answer))).encode()
        command = [sys.executable, "-c", _CHILD]
        done = subprocess.run(command, input=request, stderr=subprocess.PIPE, env=os.environ | env)
        said = done.stderr.decode(errors="replace")
        if done.returncode or not answer.exists():
            last = said.strip().rpartition("\n")[2]
            raise UsageError(last or f"its process ended with status {done.returncode}")
        sys.stderr.write(said)
        return ast.literal_eval(answer.read_text("ascii"))
