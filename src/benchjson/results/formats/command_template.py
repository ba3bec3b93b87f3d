"""hyperfine records `sleep 1` and `sleep 2`, but not the `sleep {n}` that they came from."""

import re

_STEPS_PER_CHARACTER = 20  # backtracking is rare; a name that needs more keeps its own text


def recover_template(cases: list[tuple[str, dict[str, str]]]) -> str | None:
    """The text that gives each command when its parameters are put in, if there is one."""
    commands = [command for command, _ in cases]
    values = {name: [own[name] for _, own in cases] for name in cases[0][1]}
    varying = {name: found for name, found in values.items() if len(set(found)) > 1}
    pieces = _common_pieces(commands, varying)
    if pieces is None:
        return None
    # With one value there is no evidence, so it counts only where it stands as a whole word.
    constant = {
        found[0]: name for name, found in values.items() if name not in varying and found[0]
    }
    words = "|".join(map(re.escape, sorted(constant, key=len, reverse=True))) or "(?!)"
    placeholders = "|".join(re.escape(f"{{{name}}}") for name in values)
    return re.sub(
        rf"{placeholders}|(?<![^\W_])({words})(?![^\W_])",
        lambda found: f"{{{constant[found[1]]}}}" if found[1] else found[0],
        "".join(pieces),
    )


def _common_pieces(commands: list[str], varying: dict[str, list[str]]) -> list[str] | None:
    """A depth-first search. Each step takes one parameter, or one character, from every command."""
    ends = [len(command) for command in commands]
    pieces: list[str] = []
    stack = [([0] * len(commands), 0, "")]
    for _ in range(_STEPS_PER_CHARACTER * (ends[0] + 1)):
        if not stack:
            break
        places, depth, piece = stack.pop()
        pieces[depth:] = [piece]
        if places == ends:
            return pieces
        character = commands[0][places[0] : places[0] + 1]
        choices = [(character, [character] * len(commands))] if character else []
        choices += [(f"{{{name}}}", found) for name, found in reversed(varying.items())]
        for label, texts in choices:
            if all(map(str.startswith, commands, texts, places)):
                after = [place + len(text) for place, text in zip(places, texts, strict=True)]
                stack.append((after, depth + 1, label))
    return None
