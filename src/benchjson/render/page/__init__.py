"""bench-report's page: one HTML file with its data, style and script, which asks for nothing.

`comparison` and `history` each make a summary and rows, which the script of the same name draws.
`shell` puts them into the file.
"""

from benchjson.render.page.comparison import comparison_page
from benchjson.render.page.history import history_page

__all__ = ["comparison_page", "history_page"]
