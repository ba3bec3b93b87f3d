"""Our own Markdown as HTML, for notebooks. It has only headings, lists, tables and lines."""

import html
import re

MOST_LINES = 2000  # a notebook stores all that it shows

_CELL_BORDER = re.compile(r"(?<= )\|(?= )")  # a pipe in a name has a backslash before it
_ESCAPED = re.compile(r"\\([^\w\s]|_)")
_PAINTED = re.compile(r"((?:\x1b\[\d+m)+)(.*?)\x1b\[0m")
_STYLES = {
    "1": "font-weight:bold",
    "31": "color:#d7301f",
    "34": "color:#2b7bd6",
    "91": "color:#d9705f",
    "92": "color:#1a9641",
}


def markdown_as_html(markdown: str) -> str:
    lines = markdown.split("\n", MOST_LINES)
    cut = len(lines) > MOST_LINES and lines.pop()
    blocks = [_block(block.split("\n")) for block in "\n".join(lines).strip().split("\n\n")]
    if cut:
        blocks.append("<p>There is more; see to_records() or benchjson.to_text().</p>")
    # The classes keep MathJax from reading a name's dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(blocks)}</div>'


def _block(lines: list[str]) -> str:
    if heading := re.match(r"(#+) (.*)", lines[0]):
        level = len(heading[1]) + 2
        return f"<h{level}>{_inline(heading[2])}</h{level}>"
    if lines[0].startswith("- "):
        return f"<ul>{''.join(f'<li>{_inline(line[2:])}</li>' for line in lines)}</ul>"
    if not (lines[0].startswith("| ") and len(lines) > 1):
        return f"<p>{_inline(' '.join(lines))}</p>"
    sides = ["right" if rule.endswith(":") else "left" for rule in lines[1][1:-1].split("|")]

    def row(line: str, tag: str) -> str:
        cells = zip(sides, _CELL_BORDER.split(line[1:-1]), strict=True)
        texts = (
            f'<{tag} style="text-align:{side}">{_inline(text)}</{tag}>' for side, text in cells
        )
        return f"<tr>{''.join(texts)}</tr>"

    body = "".join(row(line, "td") for line in lines[2:])
    return f"<table><thead>{row(lines[0], 'th')}</thead><tbody>{body}</tbody></table>"


def _inline(text: str) -> str:
    def span(found: re.Match[str]) -> str:
        styles = filter(None, map(_STYLES.get, re.findall(r"\d+", found[1])))
        return f'<span style="{";".join(styles)}">{found[2].strip()}</span>'

    if code := re.fullmatch(r" *`([^`]*)` *", text):
        return f"<code>{html.escape(code[1])}</code>"
    return _PAINTED.sub(span, html.escape(_ESCAPED.sub(r"\1", text.strip())))
