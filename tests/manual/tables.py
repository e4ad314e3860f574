"""The manual's generated tables. `<!-- table: operators -->` holds `operators.table()` of this folder."""

import re
from importlib import import_module
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
MARKED = re.compile(r"<!-- table: (\w+)(?: ([^>]+?))? -->\n.*?<!-- end -->", re.DOTALL)


def markdown(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )


def rewritten(page):
    """Words after the table's name are handed to its `table`."""

    def fill(found):
        table = import_module(f"tests.manual.{found[1]}").table(*filter(None, [found[2]]))
        return f"{found[0].splitlines()[0]}\n{table}\n<!-- end -->"

    return MARKED.sub(fill, page)
