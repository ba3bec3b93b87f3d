"""Standard streams, and the one place where failures become an exit status."""

import argparse
import atexit
import contextlib
import errno
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from benchjson import deps
from benchjson.errors import BenchjsonError
from benchjson.render.escape import visible

if TYPE_CHECKING:
    from benchjson.render.report import Report

DONE, GATE_FAILED, NOT_DONE, INTERRUPTED = 0, 1, 2, 130

_WRITE_CHUNK = 1 << 20
_RELAY_SECONDS = 2  # for the last words of workers; a stray child may hold their pipe for good
# These start workers, and have measurements to save. The others fork pools.
_MEASURING = ("bench-run", "bench-ab", "bench-bisect")
# Their status is a verdict, which stands without its printout. For the others, that is the job.
_JUDGING = ("bench-run", "bench-ab", "bench-compare", "bench-json validate")


class SafeStream:
    """A text stream that never raises: from its first failure on, it drops what it is given."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def _attempt(self, step: Callable[..., object], *arguments: str) -> None:
        try:
            if not self.failure:
                step(*arguments)
        except OSError as error:
            self.failure = error
            # What is still buffered is flushed once more on exit, which must not fail as well.
            with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


class Console:
    """Results go to stdout and everything else to stderr."""

    def __init__(self, program: str) -> None:
        self.program = program
        self.out, self.err = SafeStream(sys.stdout), SafeStream(sys.stderr)

    def write(self, pieces: Iterable[str]) -> None:
        for text in pieces:
            for start in range(0, len(text), _WRITE_CHUNK):
                self.out.write(text[start : start + _WRITE_CHUNK])
            if self.out.failure:
                break
        self.out.flush()

    def finish(self) -> bool:
        """Flush. False, and says so, if output was lost that someone still wanted."""
        self.out.flush()
        error = self.out.failure
        if error and error.errno in (errno.EPIPE, errno.EINVAL):  # a closed pipe, also on Windows
            error = None
        if error:
            self.note([f"error: cannot write the output: {error.strerror}; send it elsewhere"])
        self.err.flush()
        return not error

    def show(
        self,
        report: "Report",
        args: argparse.Namespace,
        path: str | None = None,
        split_axes: bool = False,
    ) -> None:
        """As the flags of `add_text_output` say, on stdout or in a file."""
        from benchjson.render.report import default_format

        form = args.format or ("markdown" if path else default_format())
        color = form in ("text", "markdown") and self.use_color(
            bool(args.color) if path else args.color
        )
        pieces = report.pieces(form, color, split_axes, args.verbose)
        if path is None:
            return self.write(pieces)
        from benchjson.results.writer import check_writable, write_text

        check_writable(path, args.force)
        write_text(path, "".join(pieces))
        self.note([f"wrote {path}"])

    def note(self, messages: Iterable[str]) -> None:
        for message in messages:
            line = f"{self.program}: {visible(message)}"
            is_prose = self.is_watched and not message.startswith("error:")
            print(_filled(line) if is_prose else line, file=self.err)

    def use_color(self, choice: bool | None) -> bool:
        if choice is None:
            plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
            choice = sys.stdout.isatty() and not plain
        if choice:
            deps.require("colorama").just_fix_windows_console()
        return choice

    @property
    def is_watched(self) -> bool:
        return sys.stderr.isatty()


def _filled(line: str) -> str:
    """Broken at spaces only, so that a path can still be copied."""
    import shutil
    import textwrap

    width = shutil.get_terminal_size().columns
    return textwrap.fill(
        line, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


class _Termination:
    """SIGTERM and SIGHUP end a run as Ctrl-C does, so that it saves and cleans up."""

    def __init__(self) -> None:
        self.received = 0
        self.armed = False

    def arm(self) -> None:
        import signal

        self.armed = True
        for name in ("SIGTERM", "SIGHUP"):
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) == signal.SIG_DFL:  # nohup ignores SIGHUP
                signal.signal(number, self._interrupt)

    def _interrupt(self, number: int, frame: object) -> None:
        # Once only: `timeout` and a closing terminal send theirs twice, in the midst of saving.
        if self.armed:
            self.armed, self.received = False, number
            raise KeyboardInterrupt


def run_command(
    parser: argparse.ArgumentParser,
    command: Callable[[argparse.Namespace, Console], int],
    argv: Sequence[str] | None,
    skip: int = 0,
) -> int:
    """`skip` counts the leading words that chose `parser`."""
    words, own_process = sys.argv[1:] if argv is None else argv, argv is None
    measures, termination = own_process and parser.prog in _MEASURING, _Termination()
    if own_process:
        gc.set_threshold(100_000)  # reports are many objects and no cycles
        atexit.register(gc.freeze)  # nor need they be searched for any on the way out
        _open_streams()
    status, has_verdict = NOT_DONE, False
    with _children_relayed(measures), _safe_console(parser.prog, own_process) as console:
        try:
            try:
                if measures:
                    termination.arm()
                args = parser.parse_intermixed_args(words[skip:])
                has_verdict = parser.prog in _JUDGING and not vars(args).get("list")
                status = command(args, console)
            finally:
                termination.armed = False
        except BenchjsonError as error:
            console.note([f"error: {error}"])
        except MemoryError:
            console.note(["error: out of memory; give fewer files, or --jobs 1"])
        except KeyboardInterrupt as interruption:
            console.note(interruption.args)
            status = INTERRUPTED
        except SystemExit:  # after --help or --version
            if console.finish():
                raise
            return NOT_DONE
        except Exception:
            # A bug of ours. Python would exit 1, which a gate would read as a regression.
            sys.excepthook(*sys.exc_info())
        if not console.finish() and status == DONE and not has_verdict:
            status = NOT_DONE
    return 128 + termination.received if termination.received else status


def _open_streams() -> None:
    """Closed ones lead nowhere. Else the next file would take their place, in workers too."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout, sys.stderr = sys.stdout or _text_stream(1), sys.stderr or _text_stream(2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")


def _text_stream(descriptor: int, encoding: str = "utf-8") -> TextIO:
    return open(descriptor, "w", 1, encoding, "backslashreplace", closefd=False)


@contextlib.contextmanager
def _safe_console(program: str, for_good: bool) -> Iterator[Console]:
    """argparse, progress bars and warnings get the console's streams too."""
    console, before = Console(program), (sys.stdout, sys.stderr)
    sys.stdout, sys.stderr = console.out, console.err
    try:
        yield console
    finally:
        if not for_good:
            sys.stdout, sys.stderr = before


@contextlib.contextmanager
def _children_relayed(wanted: bool) -> Iterator[None]:
    """Their stderr becomes a pipe of ours, so that a full log cannot fail a benchmark's print."""
    if not wanted or os.isatty(2) or os.path.samestat(os.fstat(2), os.stat(os.devnull)):
        yield
        return
    import threading

    target, (source, inlet) = os.dup(2), os.pipe()

    def relay() -> None:
        while text := os.read(source, 1 << 16):
            with contextlib.suppress(OSError):
                while text:
                    text = text[os.write(target, text) :]

    # Our own lines go straight there, and so keep their order with stdout.
    sys.stderr = _text_stream(target, sys.stderr.encoding)
    os.dup2(inlet, 2)
    os.close(inlet)
    thread = threading.Thread(target=relay, daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.dup2(target, 2)
        thread.join(_RELAY_SECONDS)
