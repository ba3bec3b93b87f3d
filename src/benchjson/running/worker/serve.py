"""A worker's life: secure the channel, then answer requests until the parent hangs up."""

import contextlib
import dataclasses
import json
import os
import queue
import signal
import sys
import threading
from dataclasses import is_dataclass
from typing import Any, cast

from benchjson.running.messages import (
    MARK,
    TYPES,
    Exit,
    Failed,
    ListOrigins,
    ListStates,
    Measure,
    OpenState,
    Turn,
)
from benchjson.running.worker.loader import Loader
from benchjson.running.worker.measuring import measure_state, serve_turns
from benchjson.sides.relocation import BecomeSide
from benchjson.timers.clock import Clocks

_PR_SET_PDEATHSIG = 1


class Channel:
    """Takes over stdin and stdout, so that a benchmark's own printing goes to stderr."""

    def __init__(self) -> None:
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._incoming = os.fdopen(os.dup(0), "rb")
        self._outgoing = os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        threading.Thread(target=self._listen, daemon=True).start()

    def receive(self) -> object:
        """The next request. One that cannot be understood is answered, and not returned."""
        while True:
            line = self._requests.get()
            try:
                name, body = json.loads(line)
                return _built(TYPES[name], body)
            except (ValueError, KeyError, TypeError):
                self.refuse(line[:80].decode(errors="replace").strip())

    def refuse(self, request: str) -> None:
        self.send(Failed(f"the worker cannot serve the request {request}", spoiled=True))

    def send(self, reply: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        text = json.dumps([type(reply).__name__, reply], default=vars, ensure_ascii=False)
        self._outgoing.write(b"\n" + MARK + text.encode(errors="replace") + b"\n")
        self._outgoing.flush()

    def _listen(self) -> None:
        for line in self._incoming:
            self._requests.put(line)
        # The parent is gone. Take along whatever the benchmark started.
        if sys.platform != "win32":
            os.killpg(0, signal.SIGKILL)
        os._exit(0)


def serve() -> None:
    _protect_the_parent()
    channel, loader = Channel(), Loader()

    def exchange(turn: Turn) -> object:
        channel.send(turn)
        return channel.receive()

    while True:
        match channel.receive():
            case ListStates() as asked:
                channel.send(loader.inventory(asked))
            case Measure() as request:
                for path in request.files:
                    loader.suite(path)
                suite = loader.suite(request.target.file)
                channel.send(measure_state(suite, request, Clocks()))
            case BecomeSide() as side:
                loader.become(side)
                channel.send(Turn())
            case OpenState() as opened:
                suite = loader.suite(opened.target.file)
                channel.send(serve_turns(suite, opened, Clocks(), exchange))
            case ListOrigins() if loader.relocator:
                channel.send(loader.relocator.origins())
            case Exit():
                return  # by the ordinary way out, so that profilers write their traces
            case other:
                channel.refuse(type(other).__name__)


def _built(kind: Any, body: Any) -> Any:
    if not is_dataclass(kind):
        return body
    types = {own.name: own.type for own in dataclasses.fields(kind)}
    return cast(Any, kind)(**{name: _built(types[name], value) for name, value in body.items()})


def _protect_the_parent() -> None:
    if sys.platform != "linux":
        return
    import ctypes

    # The listening thread cannot act while a hung extension holds the GIL; the kernel can.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # when memory runs out, lose this state and not the run
