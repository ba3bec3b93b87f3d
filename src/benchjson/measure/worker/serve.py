"""A worker's life: secure the channel, then answer requests until the parent hangs up."""

import contextlib
import json
import os
import queue
import signal
import sys
import threading
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from benchjson.measure.messages import (
    MARK,
    Progress,
    SideRequest,
    Target,
    Turn,
    Visit,
    VisitRequest,
)
from benchjson.measure.worker import hygiene
from benchjson.measure.worker.clock import Clocks
from benchjson.measure.worker.failures import describe_failure
from benchjson.measure.worker.loader import Loader
from benchjson.measure.worker.torch_gpu import TorchGpu
from benchjson.measure.worker.turns import take_turns
from benchjson.measure.worker.visit import make_visit
from benchjson.stats.stopping import Limits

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

    def receive(self) -> tuple[str, Any]:
        kind, body = json.loads(self._requests.get())
        return kind, body

    def send(self, reply: object) -> None:
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        text = json.dumps(reply, default=vars, ensure_ascii=False)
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

    def exchange(turn: Turn) -> tuple[str, Any]:
        channel.send(turn)
        return channel.receive()

    while True:
        kind, body = channel.receive()
        if kind == "list":
            channel.send(loader.listing(body["files"], body["with_gpus"]))
        elif kind == "visit":
            channel.send(_with_state(loader, body, make_visit))
        elif kind == "side":
            loader.become(SideRequest(**body))
            channel.send(Turn())
        elif kind == "open":
            channel.send(
                Turn(ended=_with_state(loader, body, partial(take_turns, exchange=exchange)))
            )
        elif kind == "origins" and loader.relocator:
            channel.send(loader.relocator.origins())
        else:
            return  # by the ordinary way out, so that profilers write their traces


def _with_state(loader: Loader, body: dict[str, Any], measure: Callable[..., Visit]) -> Visit:
    parts = {"target": Target, "limits": Limits, "progress": Progress}
    request = VisitRequest(**{k: parts[k](**v) if k in parts else v for k, v in body.items()})
    target = request.target
    loader.preload(request.files)
    try:
        benchmark = loader.benchmarks(target.file).get(target.benchmark)
    except BaseException as error:
        return Visit(failure=describe_failure(error))
    if benchmark is None:
        return Visit(failure="this benchmark is not defined here")
    try:
        gpu = None if target.device == "cpu" else _gpu(int(target.device.partition(":")[2]))
        with hygiene.clean_slate(target.threads):
            if gpu:
                gpu.begin_state()
            return measure(benchmark, request, Clocks(), gpu)
    except BaseException as error:
        return Visit(failure=describe_failure(error), worker_spoiled=True)


_gpu = cache(TorchGpu)


def _protect_the_parent() -> None:
    if sys.platform != "linux":
        return
    import ctypes

    # The listening thread cannot act while a hung extension holds the GIL; the kernel can.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")  # when memory runs out, lose this state and not the run
