"""An open editor, while someone else saves its file."""

from playwright.sync_api import expect

from tests.browser.test_editing import saved, type_at_the_end
from tests.fixtures.agent import over_http
from tests.fixtures.shop import CASES, RULES, SHOP

TEXT, SUITE = SHOP[RULES].decode(), SHOP[CASES].decode()


def test_an_agents_edit_is_shown_and_never_costs_the_persons_own(page, server, serve_files):
    shop = serve_files(SHOP)
    page.goto(shop.url("discount", rule="gold-customer"))
    formula, notice = page.get_by_label("Formula", exact=True), page.locator("[data-newer]")
    formula.focus()
    with over_http(server.url, server.key("admin", "--ai")) as agent:

        def write(rate):
            text = TEXT.replace("0.1", rate)
            agent.ask("upsert_item", project=shop.name, path=RULES, content=text)

        write("0.2")
        expect(formula).to_have_value("total * 0.2")
        expect(formula).to_be_focused()
        expect(page.locator(".toast")).to_contain_text("admin’s AI changed ruleset.yaml")
        page.locator("#view-yaml").click()
        expect(page.locator(".CodeMirror")).to_contain_text("total * 0.2")
        write("0.3")
        expect(page.locator(".CodeMirror")).to_contain_text("total * 0.3")
        saved(page)

        # Typing begins while the new text is on its way.
        held = []
        page.route("**/edit/draft", lambda route: held.append(route), times=1)
        with page.expect_request("**/edit/draft"):
            write("0.4")
        type_at_the_end(page, "# mine")
        held[0].continue_()
        expect(notice).to_contain_text("admin’s AI changed ruleset.yaml after you opened it")
        expect(page.locator(".CodeMirror")).to_contain_text("# mine")

    page.locator("#view-form").click()
    expect(formula).to_have_value("total * 0.3")
    expect(notice).to_be_visible()
    page.keyboard.press("Control+s")
    page.get_by_role("button", name="Keep both").click()
    saved(page)
    expect(notice).to_have_count(0)
    assert "total * 0.4" in shop.files()[RULES] and "# mine" in shop.files()[RULES]


def test_a_case_is_followed_as_it_moves_changes_and_goes(page, serve_files):
    shop = serve_files(SHOP)
    page.goto(shop.url("discount", tab="tests", case="wrong"))
    name, total = page.locator("[id='f.caseId:value']"), page.locator("#work").get_by_label("total")
    first, second, wrong = SUITE.split("---\n")
    shop.put({CASES: f"{wrong.replace('200', '250')}---\n{first}"})
    expect(total).to_have_value("250")
    expect(name).to_have_value("wrong")

    total.fill("1")
    shop.put({CASES: wrong.replace("200", "300")})
    page.get_by_role("button", name="Show theirs").click()
    page.get_by_role("dialog").get_by_role("button", name="Discard").click()
    expect(total).to_have_value("300")

    shop.put({CASES: first})
    expect(page.locator("#work")).to_contain_text("There is no case named “wrong”")
    shop.put({CASES: f"{first}---\n{second}"})
    expect(page.locator(".case-list")).to_contain_text("basic")
