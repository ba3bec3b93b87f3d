"""Pages to files, windows or figures."""

import io
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from warnings import catch_warnings, simplefilter, warn

import matplotlib
from matplotlib.figure import Figure
from msgspec import Struct

from benchjson.errors import Warnings
from benchjson.render.plots.canvas import Page, theme
from benchjson.results.parallel import map_in_order
from benchjson.results.writer import check_writable, replacing, writing

MAX_PAGES = 40

Documents = dict[str | None, list[Page]]  # by the path to write

_BYTES_LIKE_A_PAGE = 40 << 20  # of JSON, in the time that they take


class Drawing(Struct):
    kind: str
    files: list[str]
    figures: list[Any]  # matplotlib's, a page each; only if neither saved nor shown
    warnings: list[str]


def draw(
    kind: str, documents: Documents, window: bool, dark: bool, jobs: int | None, warnings: Warnings
) -> Drawing:
    """Pages without a path open in a `window`, or go to a new file where there is no display."""
    done = Drawing(kind, [], [], [])
    with _themed(dark, warnings):
        for path, pages in documents.items():
            if len(pages) > MAX_PAGES:
                text = f"drew the first {MAX_PAGES} of {len(pages)} pages"
                warnings.add("left out", f"{text}; choose states with -b and -a")
                pages = pages[:MAX_PAGES]
            if path is None and not window:
                done.figures += map(_make_figure, pages)
            elif path or not _show(pages):
                done.files += _save(pages, path or _unused_path(kind), jobs)
    done.warnings = warnings.texts()
    return done


def _unused_path(kind: str) -> str:
    names = (f"bench-{kind}{f'-{n}' if n > 1 else ''}.png" for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def _themed(dark: bool, warnings: Warnings) -> Iterator[None]:
    with matplotlib.rc_context(theme(dark)), catch_warnings(record=True) as caught:
        simplefilter("always", UserWarning)
        yield
    for message in dict.fromkeys(
        "the font lacks some characters of the names; SVG output keeps them as text"
        if "Glyph" in str(warning.message)
        else f"matplotlib: {warning.message}"
        for warning in caught
        if _is_for_users(warning.category)
    ):
        warnings.add("plot", message)


def _is_for_users(category: type[Warning]) -> bool:
    return issubclass(category, UserWarning) and not issubclass(category, DeprecationWarning)


def _make_figure(page: Page, new_figure: Any = Figure) -> Figure:
    figure: Figure = new_figure(
        figsize=page.size, layout=None if page.has_margins else "constrained"
    )
    page.draw(figure)
    return figure


def _save(pages: Sequence[Page], path: str, jobs: int | None) -> list[str]:
    """A PDF holds every page; other formats get out.png, out-page2.png and so on."""
    stem, dot, kind = path.rpartition(".")
    if kind.lower() == "pdf":
        contents = [_document(pages)]
    else:
        work, sizes = [(page, kind.lower()) for page in pages], [_BYTES_LIKE_A_PAGE] * len(pages)
        # Pages cannot be pickled, so only forked processes can help.
        pictures = map_in_order(_picture, work, sizes, 1 if jobs == 1 else None)
        for message in {message for _, messages in pictures for message in messages}:
            warn(message, stacklevel=1)
        contents = [content for content, _ in pictures]
    paths = [path, *(f"{stem}-page{number}{dot}{kind}" for number in range(2, len(contents) + 1))]
    # No page is replaced until all are written, so that a failure cannot mix two plots.
    with writing(path), ExitStack() as stack:
        for target, content in zip(paths, contents, strict=True):
            check_writable(target, force=True)
            file = stack.enter_context(replacing(target))
            file.write(content)
            file.flush()
    return paths


def _document(pages: Sequence[Page]) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages

    content = io.BytesIO()
    with PdfPages(content) as document:
        for page in pages:
            document.savefig(_make_figure(page))
    return content.getvalue()


def _picture(job: tuple[Page, str]) -> tuple[bytes, list[str]]:
    """With its warnings, since it may be drawn in another process."""
    (page, kind), content = job, io.BytesIO()
    quick = {"pil_kwargs": {"compress_level": 2}} if kind == "png" else {}
    with catch_warnings(record=True) as caught:
        simplefilter("always", UserWarning)
        _make_figure(page).savefig(content, format=kind, **quick)  # type: ignore[arg-type]
    return content.getvalue(), [str(w.message) for w in caught if _is_for_users(w.category)]


def _show(pages: Sequence[Page]) -> bool:
    """Open the pages in windows and wait until they are closed. False if there is no display."""
    from matplotlib import pyplot

    try:
        probe = pyplot.figure()
    except ImportError:  # the configured backend needs a display or a toolkit
        return False
    pyplot.close(probe)
    if not probe.canvas.required_interactive_framework:
        return False
    for page in pages:
        _make_figure(page, pyplot.figure)
    pyplot.show()
    return True
