"""Users' text stays text: in a terminal, in each kind of markup and in a spreadsheet."""

import re
from functools import lru_cache

# Control characters, line separators, direction overrides and stray surrogates.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Only what can start markup: an underscore inside a word, or a lone bracket, cannot.
_MARKUP = re.compile(r"[|`*<~$]|\\(?![^\W_])|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[])|&(?=#?\w+;)")
_MAY_BE_MARKUP = re.compile(r"[|`*<~$\\_&]").search
_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%$#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*`"},  # after \\ or \item they would be arguments
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "×": r"$\times$",
    }
)
_RST_INLINE = re.compile(r"[\\`*|]|_(?![^\W_])|:(?=:$)")
# What could open a list, a directive, a field or a rule: all but a word or a signed number.
_RST_BLOCK = re.compile(r"\w+[.)](?: |$)|(?!\[?[-+]?\d|\\)[^\w\s]").match


def visible(text: str) -> str:
    """`text` on one line, with anything a terminal would obey spelled out."""
    if text.isprintable():
        return text
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def may_need_markdown(text: str) -> bool:
    return bool(_MAY_BE_MARKUP(text)) or "](" in text or "][" in text or not text.isprintable()


@lru_cache(maxsize=4096)
def markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(text)) if may_need_markdown(text) else text


@lru_cache(maxsize=4096)
def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the cell as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", visible(text).translate(_LATEX))


def rst(text: str) -> str:
    text = _RST_INLINE.sub(r"\\\g<0>", visible(text).strip())
    is_rule = text.startswith("\\") and not text.strip("\\")
    return f"\\ {text}" if is_rule or _RST_BLOCK(text) else text


def code(text: str) -> str:
    """For a table's cell, in a form that can be copied from the terminal too."""
    text = visible(text)
    return markdown(text) if "`" in text or "|" in text or not text else f"`{text}`"
