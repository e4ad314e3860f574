"""python -m tests.manual: writes the manual's tables again, from the registries."""

from tests.manual.tables import DOCS, rewritten

for page in DOCS.glob("*.md"):
    page.write_text(rewritten(page.read_text()))
