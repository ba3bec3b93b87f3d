"""Pages to files, windows or figures."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from warnings import catch_warnings, simplefilter, warn

import matplotlib
from matplotlib.figure import Figure

from benchjson.errors import UsageError
from benchjson.render.plots.canvas import Page, theme

Mapper = Callable[[Callable[[Any], list[str]], list[Any]], list[list[str]]]


@contextmanager
def drawing(dark: bool, warnings: list[str]) -> Iterator[None]:
    """Everything in this module must be called inside this context."""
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
        warnings.append(message)


def _is_for_users(category: type[Warning]) -> bool:
    return issubclass(category, UserWarning) and not issubclass(category, DeprecationWarning)


def make_figure(page: Page, new_figure: Any = Figure) -> Figure:
    figure: Figure = new_figure(figsize=page.size, layout=None if page.placed else "constrained")
    page.draw(figure)
    return figure


def save(pages: Sequence[Page], path: str, each: Mapper) -> list[str]:
    """A PDF holds every page; other formats get out.png, out-page2.png and so on."""
    stem, suffix = os.path.splitext(path)
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        if suffix.lower() == ".pdf":
            from matplotlib.backends.backend_pdf import PdfPages

            with PdfPages(path) as document:
                for page in pages:
                    document.savefig(make_figure(page))
            return [path]
        paths = [path, *(f"{stem}-page{number}{suffix}" for number in range(2, len(pages) + 1))]
        for message in {
            m for own in each(_save_page, list(zip(pages, paths, strict=True))) for m in own
        }:
            warn(message, stacklevel=1)
        return paths
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}; choose another path") from None


def _save_page(job: tuple[Page, str]) -> list[str]:
    """Returns its warnings, since it may run in another process."""
    page, path = job
    quick = {"pil_kwargs": {"compress_level": 2}} if path.lower().endswith(".png") else {}
    with catch_warnings(record=True) as caught:
        simplefilter("always", UserWarning)
        make_figure(page).savefig(path, **quick)  # type: ignore[arg-type]
    return [str(w.message) for w in caught if _is_for_users(w.category)]


def show(pages: Sequence[Page]) -> bool:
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
        make_figure(page, pyplot.figure)
    pyplot.show()
    return True
