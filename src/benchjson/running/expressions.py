"""pytest's language for -k and -m: words, joined by `and`, `or`, `not` and parentheses."""

import re
from collections.abc import Callable

from benchjson.errors import UsageError

_WORD = r"[\w:+\-.\[\]\\/]+"


class Expression:
    """An empty one holds for everything."""

    def __init__(self, flag: str, text: str) -> None:
        self.flag, self.text = flag, text.strip()
        self._tokens: list[str] = re.findall(rf"{_WORD}|\S", text)
        self.holds(bool)  # so that a mistake shows before anything is started

    def holds(self, is_true: Callable[[str], bool]) -> bool:
        left = self._tokens[::-1]

        def take(token: str) -> bool:
            return bool(left and left[-1] == token and left.pop())

        def either() -> bool:
            value = both()
            while take("or"):
                value |= both()
            return value

        def both() -> bool:
            value = one()
            while take("and"):
                value &= one()
            return value

        def one() -> bool:
            if take("not"):
                return not one()
            if take("("):
                value = either()
                if take(")"):
                    return value
            elif left and left[-1] not in ("and", "or") and re.fullmatch(_WORD, left[-1]):
                return is_true(left.pop())
            raise self._malformed()

        try:
            value = not left or either()
        except RecursionError:
            raise self._malformed() from None
        if left:
            raise self._malformed()
        return value

    def _malformed(self) -> UsageError:
        return UsageError(
            f"{self.flag} {self.text!r}: join words with and, or, not and parentheses, "
            "such as 'parse and not slow'"
        )
