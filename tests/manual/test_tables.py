import pytest

from tests.manual.tables import DOCS, MARKED, rewritten

PAGES = [page for page in sorted(DOCS.glob("*.md")) if MARKED.search(page.read_text())]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_shows_what_is_registered(page):
    assert page.read_text() == rewritten(page.read_text()), "Run: python -m tests.manual"
