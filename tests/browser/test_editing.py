import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.shop import CASES, RULES, SHOP

FEES = "rulesets/shipping/tests/fees.csv"
COMMENTED = (
    SHOP[RULES]
    .decode()
    .replace("  - name:", "  # Agreed with finance\n  - name:")
    .replace("gold}\n", "gold}   # not silver\n")
)


@pytest.fixture
def shop(serve_files):
    return serve_files({**SHOP, RULES: COMMENTED})


def save(page):
    expect(page.locator("[data-editor]")).to_have_attribute("data-dirty", "")
    page.keyboard.press("Control+s")
    saved(page)


def saved(page):
    expect(page.locator("[data-editor]:not([data-dirty], [aria-busy])")).to_be_visible()


def type_at_the_end(page, text):
    page.locator(".CodeMirror").click()
    page.keyboard.press("Control+End")
    page.keyboard.type(text)


def test_a_rule_edited_in_the_builder_keeps_the_files_comments(page, shop):
    page.goto(shop.url("discount", tab="definition"))
    page.get_by_role("button", name="gold-customer", exact=True).click()
    when = page.get_by_role("group", name="When")
    when.get_by_role("button", name="Add Condition").click()
    expect(when.get_by_label("Key", exact=True).nth(1)).to_be_focused()
    page.keyboard.type("total")
    when.get_by_label("Operator").last.select_option(label="is at least")
    when.get_by_label("Value", exact=True).last.fill("100")
    page.get_by_label("Formula", exact=True).fill("total * 0.15")
    save(page)

    assert shop.files()[RULES] == COMMENTED.replace("0.1", "0.15").replace(
        "when: {key: tier, equals: gold}   # not silver\n",
        "when:  # not silver\n"
        "      - {key: tier, equals: gold}\n"
        "      - {key: total, greaterOrEqual: 100}\n",
    )
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".sentence")).to_contain_text("When tier is gold and total is at least 100")


def test_what_is_typed_while_the_form_is_redrawn_is_kept(page, shop):
    page.goto(shop.url("discount", rule="gold-customer"))
    held = []
    page.route("**/edit/draft", lambda route: held.append(route), times=1)
    with page.expect_request("**/edit/draft"):
        page.get_by_label("Operator").select_option(label="is not")
    page.get_by_label("Value", exact=True).first.fill("basic")
    page.get_by_label("Priority").fill("7")
    held[0].continue_()
    expect(page.locator("[name=draft]")).to_have_value(re.compile("notEquals"))
    expect(page.get_by_label("Priority")).to_be_focused()
    save(page)
    assert "    priority: 7\n    when: {key: tier, notEquals: basic}" in shop.files()[RULES]


def test_a_case_written_in_the_form_runs_and_passes(page, shop):
    page.goto(shop.url("discount", tab="tests"))
    page.locator("#work").get_by_role("link", name="New case").click()
    form = page.locator("[data-editor]")
    form.get_by_label("Name", exact=True).fill("gold-fifty")
    form.get_by_label("tier").select_option("gold")
    form.get_by_label("total").fill("50")
    form.get_by_role("button", name="Add Value").click()
    form.get_by_label("Key", exact=True).fill("discount")
    form.get_by_label("Value", exact=True).fill("5")

    form.get_by_role("button", name="YAML").click()
    expect(form.locator(".CodeMirror")).to_contain_text("{key: discount, equals: 5}")
    form.get_by_role("button", name="Form", exact=True).click()
    expect(form.get_by_label("total")).to_have_value("50")
    save(page)
    expect(page).to_have_url(re.compile("case=gold-fifty"))
    page.locator("#run-case").click()
    expect(page.locator("#panel-result .cause")).to_contain_text("Passed")


def test_a_case_is_duplicated_with_its_unsaved_edits_and_deleted(page, shop):
    page.goto(shop.url("discount", tab="tests", case="basic"))
    form = page.locator("[data-editor]")
    form.get_by_label("Tags").fill("cheap")
    form.get_by_label("More actions").click()
    form.get_by_role("button", name="Duplicate").click()
    expect(form.get_by_label("Name", exact=True)).to_have_value("basic-copy")
    assert shop.files()[CASES].count("tags: [cheap]") == 2

    form.get_by_label("More actions").click()
    form.get_by_role("button", name="Delete case").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator(".case-link")).to_have_text(["gold", "basic", "wrong"])


def test_a_problem_appears_at_its_line_while_typing(page, shop):
    page.goto(shop.url("discount", view="yaml"))
    type_at_the_end(page, "mdoe: inference")
    marked = page.locator(".has-problem")
    expect(marked).to_contain_text('Did you mean "mode"?')
    expect(marked.locator(".CodeMirror-linenumber")).to_have_text(str(COMMENTED.count("\n") + 1))
    assert shop.files()[RULES] == COMMENTED

    save(page)
    expect(marked).to_have_count(1)
    page.keyboard.press("Control+z")
    expect(marked).to_have_count(0)


def test_two_people_save_the_same_file_and_lose_nothing(page, page_of, server, shop):
    server.add_member(shop.name, "eve", "editor")
    other = page_of("eve")
    other.goto(shop.url("discount", view="yaml"))
    page.goto(shop.url("discount", rule="gold-customer"))
    type_at_the_end(other, "# Checked by Eve")
    page.get_by_label("Priority").fill("3")
    save(page)

    other.keyboard.press("Control+s")
    expect(other.locator(".clash")).to_contain_text("admin changed ruleset.yaml")
    expect(other.locator(".diff .added")).to_contain_text(["priority: 3", "Checked by Eve"])
    expect(other.locator(".CodeMirror")).to_contain_text("# Checked by Eve")
    held = []
    other.route("**/edit/draft", lambda route: held.append(route), times=1)
    with other.expect_request("**/edit/draft"):
        other.get_by_role("button", name="Keep both").click()
    other.evaluate("document.querySelector('.CodeMirror').CodeMirror.focus()")
    other.keyboard.type("# typed while the two are merged")
    held[0].continue_()
    saved(other)
    text = shop.files()[RULES]
    assert "priority: 3" in text and "# Checked by Eve" in text
    expect(other.locator(".CodeMirror")).to_contain_text("priority: 3")


def test_taking_theirs_shows_their_text(page, shop):
    page.goto(shop.url("discount", rule="gold-customer"))
    page.get_by_label("Name", exact=True).fill("mine")
    shop.put({RULES: COMMENTED.replace("gold-customer", "theirs")})
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Take theirs").click()
    page.get_by_role("dialog").get_by_role("button", name="Discard").click()
    expect(page.locator(".rule-name")).to_have_text("theirs")


def test_edits_stay_when_the_server_cannot_be_reached(page, shop, tolerated):
    tolerated += ["ERR_FAILED", "Response Status Error Code 409"]
    page.goto(shop.url("discount", rule="gold-customer"))
    page.get_by_label("Priority").fill("3")
    page.route("**/edit/draft", lambda route: route.abort(), times=1)
    page.keyboard.press("Control+s")
    expect(page.locator(".toast")).to_contain_text("did not reach the server")
    save(page)
    assert "priority: 3" in shop.files()[RULES]


def test_a_grid_is_edited_with_the_keyboard(page, shop):
    page.goto(shop.url("shipping", tab="tests", case="light"))
    page.get_by_role("button", name="Add row").click()
    expect(page.get_by_label("caseId, line 3")).to_be_focused()
    for text in ("heavy", "10"):
        page.keyboard.type(text)
        page.keyboard.press("Tab")
    page.keyboard.type("20")
    page.keyboard.press("ArrowUp")
    page.keyboard.type("3.0")
    save(page)
    assert shop.files()[FEES] == "caseId,weight,expected.fee\nlight,1.5,3.0\nheavy,10,20\n"


def test_a_block_from_a_spreadsheet_is_pasted_across_cells(page, shop):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(shop.url("shipping", tab="tests", case="light"))
    page.get_by_label("weight, line 2").click()
    page.evaluate("navigator.clipboard.writeText('4\\t8\\r\\n')")
    page.keyboard.press("Control+v")
    save(page)
    assert shop.files()[FEES] == "caseId,weight,expected.fee\nlight,4,8\n"


def test_a_new_rule_set_gets_its_first_rule(page, shop):
    page.goto(shop.url())
    page.get_by_role("button", name="New rule set").click()
    page.get_by_role("dialog").get_by_label("Name").fill("tax")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add rule").click()
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.keyboard.type("<script>")
    page.get_by_role("button", name="Done").click()
    expect(page.locator(".rule-name")).to_have_text("<script>")
    save(page)
    assert 'name: "<script>"' in shop.files()["rulesets/tax/ruleset.yaml"]
