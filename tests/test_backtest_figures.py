"""A back-test's figures as HTML."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from bs4 import BeautifulSoup

from workbench.backtest_figures.drawing import draw_figures
from workbench.backtest_figures.wording import aligned, amount, headline, share
from workbench.core.backtest.figures import Figures, Sum
from workbench.core.backtest.histograms import histogram_of
from workbench.core.backtest.labels import label_of
from workbench.core.backtest.question import Question

ASKED = Question("loan", datetime(2026, 1, 1, tzinfo=UTC), "band", ("lent",))


def drawn(figures, **options):
    return BeautifulSoup(draw_figures(ASKED, figures, **options), "html.parser")


@pytest.mark.parametrize(
    ("figures", "tone"),
    [
        (Figures(same=5), "good"),
        (Figures(), "quiet"),
        (Figures(same=5, different=1), "accent"),
        (Figures(same=5, cannot_tell=1), "warn"),
        (Figures(same=5, failed_before=5, failed_after=5), "warn"),
    ],
)
def test_the_headline_is_green_only_if_every_row_ended_well_and_alike(figures, tone):
    assert headline(figures).tone == tone
    assert headline(figures, is_stale=True).tone != "good"


def test_a_share_is_never_rounded_to_none_or_all_and_an_amount_is_not_rounded():
    parts = [share(each, 100_000) for each in (0, 1, 8790, 99_999, 100_000)]
    assert parts == ["0%", "<0.1%", "8.8%", ">99.9%", "100%"]
    assert amount(Decimal(f"-{'9' * 30}.010")) == f"−{'999,' * 9}999.01"


def test_labels_stay_text_and_nothing_is_a_link_unless_the_rows_have_an_address():
    odd = label_of("<b>&")
    figures = Figures(different=1, transitions={odd: {"null": 1}})
    assert "<b>&" in drawn(figures).table.text and not drawn(figures).select("a, table b")
    assert drawn(figures, rows_at="/rows").table.a["href"].startswith("/rows?before=%22%3Cb")


def test_many_values_are_listed_with_those_that_moved_first():
    cells = {str(n): {str(n): 100} for n in range(9)} | {"9": {"1": 2}}
    page = drawn(Figures(same=899, different=3, transitions=cells))
    assert [each.text for each in page.select(".transitions tbody tr")[0]] == ["9", "1", "2"]
    assert "Another 1 keeps its band, and differs in something else." in page.text


def test_a_towering_bar_is_cut_and_says_so():
    values = [Decimal(each) for each in [0] * 100 + [1, 1, 2]]
    page = drawn(Figures(same=103, sums={"lent": Sum(histogram=histogram_of(values, values))}))
    assert [each["height"] for each in page.select("rect.after")] == ["108", "96", "48"]
    assert "The bar of 0 to under 1 is cut short. It has 100 before and 100 after." in page.text


def test_sums_that_stand_side_by_side_have_the_same_decimals():
    assert aligned(Decimal("1439.10"), Decimal("-2.95")) == ["1,439.10", "−2.95"]
    assert aligned(Decimal("5.00"), Decimal(7)) == ["5", "7"]
