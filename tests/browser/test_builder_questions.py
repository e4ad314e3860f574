import pytest
from playwright.sync_api import expect

from tests.browser.test_editing import save
from tests.fixtures.shop import RULES, SHOP

START = """\
inputs:
  total: {type: Number}
  tier: {type: String}
rules:
  - name: gold-customer
    when: {key: total, in: [1]}
    then:
      - set: {discount: 0}
      - human: manager
"""


@pytest.fixture
def shop(serve_files, page):
    served = serve_files({**SHOP, RULES: START})
    page.goto(served.url("discount", rule="gold-customer"))
    return served


def test_a_list_with_thousands_is_asked_about_and_not_saved(page, shop):
    values = page.get_by_label("Values, with commas", exact=True)
    values.fill("1,000, 2,000")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Is 1,000 one value or several?").first).to_be_visible()
    expect(values).to_have_value("1,000, 2,000")
    assert shop.files()[RULES] == START
    values.fill("1000, 2000")
    save(page)
    assert "in: [1000, 2000]" in shop.files()[RULES]


def test_a_formula_typed_as_a_value_is_asked_about_and_kept_by_the_answer(page, shop):
    page.get_by_label("Value", exact=True).fill("total * 0.1")
    page.keyboard.press("Control+s")
    expect(page.get_by_text("Is total * 0.1 a formula?").first).to_be_visible()
    assert shop.files()[RULES] == START
    page.get_by_label("Value: kind").select_option(label="formula")
    expect(page.get_by_label("Formula", exact=True)).to_have_value("total * 0.1")
    save(page)
    assert 'discount: {expr: "total * 0.1"}' in shop.files()[RULES]


def test_a_human_step_is_given_its_outputs(page, shop):
    page.get_by_role("button", name="Add Answer field").click()
    page.get_by_label("Type", exact=True).wait_for()
    page.get_by_label("Name", exact=True).last.fill("approved")
    page.get_by_label("Required").check()
    page.get_by_label("Type", exact=True).select_option("Boolean")
    page.get_by_label("Timeout").fill("2 days")
    save(page)
    assert "timeout: 2 days" in shop.files()[RULES]
    assert "approved: {type: Boolean, required: true}" in shop.files()[RULES]


def test_the_functions_are_listed_beside_a_formula_without_losing_it(page, shop):
    page.get_by_label("Value: kind").select_option(label="formula")
    page.get_by_label("Formula", exact=True).fill("round(total")
    page.get_by_role("button", name="Functions").click()
    expect(page.get_by_role("dialog").get_by_text("round(n, places?)")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_label("Formula", exact=True)).to_have_value("round(total")
