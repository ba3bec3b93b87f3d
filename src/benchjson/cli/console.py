"""Standard streams, and the one place where failures become an exit status."""

import argparse
import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from benchjson import deps
from benchjson.errors import BenchjsonError
from benchjson.render.escape import visible

if TYPE_CHECKING:
    from benchjson.render.report import Report

DONE, GATE_FAILED, NOT_DONE, INTERRUPTED = 0, 1, 2, 130

_WRITE_CHUNK = 1 << 20


class Console:
    """Results go to stdout and everything else to stderr."""

    def __init__(self, program: str) -> None:
        self.program = program

    def write(self, pieces: Iterable[str]) -> None:
        try:
            for text in pieces:
                for start in range(0, len(text), _WRITE_CHUNK):
                    sys.stdout.write(text[start : start + _WRITE_CHUNK])
            sys.stdout.flush()
        except OSError as error:
            # Python flushes stdout once more on exit, which must not fail as well.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if error.errno not in (errno.EPIPE, errno.EINVAL):  # a closed pipe, also on Windows
                raise BenchjsonError(f"cannot write the output: {error.strerror}") from None

    def show(
        self,
        report: "Report",
        args: argparse.Namespace,
        path: str | None = None,
        split_axes: bool = False,
    ) -> None:
        """As the flags of `add_text_output` say, on stdout or in a file."""
        color = args.format == "markdown" and self.use_color(
            bool(args.color) if path else args.color
        )
        pieces = report.pieces(args.format, color, split_axes)
        if path is None:
            return self.write(pieces)
        from benchjson.results.writer import check_writable, write_text

        check_writable(path, args.force)
        write_text(path, "".join(pieces))
        self.note([f"wrote {path}"])

    def note(self, messages: Iterable[str]) -> None:
        for message in messages:
            print(f"{self.program}: {visible(message)}", file=sys.stderr)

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


def run_command(
    parser: argparse.ArgumentParser,
    command: Callable[[argparse.Namespace, Console], int],
    argv: Sequence[str] | None,
    skip: int = 0,
) -> int:
    """`skip` counts the leading words that chose `parser`."""
    console = Console(parser.prog)
    if argv is None:  # a process of our own
        gc.set_threshold(100_000)  # reports are many objects and no cycles
        atexit.register(gc.freeze)  # nor need they be searched for any on the way out
        if isinstance(sys.stdout, io.TextIOWrapper):
            encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
            sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    words = sys.argv[1:] if argv is None else argv
    try:
        return command(parser.parse_intermixed_args(words[skip:]), console)
    except BenchjsonError as error:
        console.note([f"error: {error}"])
    except MemoryError:
        console.note(["error: out of memory; give fewer files, or --jobs 1"])
    except KeyboardInterrupt as interruption:
        console.note(interruption.args)
        return INTERRUPTED
    except Exception:
        # A bug of ours. Python would exit 1, which a gate would read as a regression.
        sys.excepthook(*sys.exc_info())
    return NOT_DONE
