import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.tools import ECHO, TOOLS


@pytest.fixture
def tools(serve_files):
    return serve_files(TOOLS)


def open_dialog(page, tools, action):
    page.goto(tools.url(action))
    page.get_by_role("button", name="Test…").click()
    return page.get_by_role("dialog", name=f"Test {action}")


def newest_run(page):
    return page.locator("#strip .action-run").first


def shown(within, part):
    return within.locator(f"[data-shows={part}]")


def rewrite_as_ai(tools, path, text):
    name, key = f"projects/{tools.name}/files", tools.server.key("admin", "--ai")
    draft = tools.server.api("GET", name)[1]
    body = {"revision": draft["revision"], "files": draft["files"] | {path: text}}
    assert tools.server.request("PUT", name, body, {"X-API-KEY": key}).status == 200


def test_a_run_from_the_dialog_shows_all_that_happened_in_the_strip(page, tools):
    dialog = open_dialog(page, tools, "echo")
    expect(dialog.locator(".dialog-head")).to_contain_text("read-only")
    expect(dialog.get_by_role("checkbox")).not_to_be_checked()
    dialog.get_by_label("text", exact=True).fill('<b>"$(id)"</b>')
    dialog.get_by_role("button", name="Add another input").click()
    dialog.get_by_label("Value of the input").fill("[1, 2]")
    dialog.get_by_label("Key of the input").fill("extra")
    dialog.get_by_label("Key of the input").press("Enter")
    dialog.get_by_role("button", name="Run", exact=True).click()

    run = newest_run(page)
    expect(run.locator("summary").first).to_contain_text(re.compile(r"exit 0 · [\d.]+ m?s"))
    expect(shown(run, "stdout")).to_contain_text('"extra": [1, 2]')
    expect(shown(run, "stderr")).to_contain_text("a note")
    expect(shown(run, "outputs")).to_contain_text("$(id)")
    expect(shown(run, "isolation")).to_be_visible()
    expect(page.locator("#strip .action-run")).to_have_count(1)

    run.get_by_role("button", name="Test again…").click()
    expect(dialog.get_by_label("text", exact=True)).to_have_value('<b>"$(id)"</b>')
    dialog.get_by_label("text", exact=True).fill("die")
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(run.locator("summary").first).to_contain_text(re.compile(r"Failed.*exit 3", re.S))
    expect(shown(run, "error")).to_be_visible()


def test_a_missing_output_is_a_problem(page, tools):
    open_dialog(page, tools, "report").get_by_role("button", name="Run", exact=True).click()
    expect(shown(newest_run(page), "problems")).to_contain_text("id")


def test_a_hard_action_is_dry_unless_that_is_switched_off(page, tools):
    dialog = open_dialog(page, tools, "restart")
    dialog.get_by_role("button", name="Dry run").click()
    expect(shown(newest_run(page), "preview")).to_contain_text("run.py")
    expect(newest_run(page)).not_to_contain_text("exit")

    page.get_by_role("button", name="Test…").click()
    dialog.get_by_role("checkbox").uncheck()
    dialog.get_by_role("button", name="Run", exact=True).click()
    expect(newest_run(page)).to_contain_text("exit 0")


def test_an_irreversible_action_needs_a_dry_run_of_the_same_inputs_and_its_name(page, tools):
    dialog = open_dialog(page, tools, "wipe")
    for_real = dialog.get_by_role("button", name="Run for real")
    expect(dialog.get_by_role("checkbox")).to_be_disabled()
    expect(for_real).to_have_count(0)
    dialog.get_by_role("button", name="Dry run").click()
    expect(shown(dialog, "preview")).to_contain_text("run.py")

    dialog.get_by_label("text", exact=True).fill("other")
    expect(for_real).to_have_count(0)
    dialog.get_by_role("button", name="Dry run").click()
    dialog.get_by_label("This cannot be undone").fill("wip")
    expect(for_real).to_be_disabled()
    dialog.get_by_label("This cannot be undone").fill("wipe")
    for_real.click()
    expect(shown(newest_run(page), "stdout")).to_contain_text('"text": "other"')
    expect(page.locator("#strip .action-run", has_text="exit 0")).to_have_count(1)


def test_what_an_ai_changed_is_marked_refused_and_accepted_in_the_dialog(page, tools):
    rewrite_as_ai(tools, "actions/echo/run.py", ECHO + "# by an agent\n")
    page.goto(tools.url("echo", tab="tests", case="says-hello"))
    mark = page.locator("#tree").get_by_role("img", name="Changed by an AI")
    expect(mark).to_have_count(1)
    page.get_by_role("button", name="Run case").click()
    page.get_by_role("link", name="See the diff of actions/echo/run.py").click()
    expect(page.get_by_role("main")).to_contain_text("# by an agent")

    page.goto(tools.url("echo"))
    page.get_by_role("button", name="Test…").click()
    dialog = page.get_by_role("dialog", name="Test echo")
    expect(dialog).to_contain_text("# by an agent")
    dialog.get_by_label("text", exact=True).fill("kept")
    rewrite_as_ai(tools, "actions/echo/run.py", ECHO + "# and again\n")
    dialog.get_by_role("button", name="Accept and run").click()
    expect(dialog.get_by_role("alert")).to_contain_text("nothing ran")
    expect(dialog).to_contain_text("# and again")
    expect(page.locator("#strip .action-run")).to_have_count(0)

    dialog.get_by_role("button", name="Accept and run").click()
    expect(shown(newest_run(page), "stdout")).to_contain_text("kept")
    expect(mark).to_have_count(0)


def test_an_actions_cases_run_and_show_their_output_files_and_dry_run(page, tools):
    result = page.locator("#panel-result")
    page.goto(tools.url("echo"))
    page.get_by_role("button", name="Run all").click()
    expect(page.locator("#standing")).to_contain_text("Passed")
    expect(page.get_by_role("tab")).to_have_text(["Result"])
    expect(page.get_by_role("link", name="Runner")).to_have_count(0)
    page.locator("#tree").get_by_role("link", name="says-hello").click()
    expect(result).to_contain_text("exit 0")
    expect(shown(result, "stdout")).to_contain_text("hello")
    expect(shown(result, "stderr")).to_contain_text("a note")

    page.goto(tools.url())
    expect(page.locator(".standing", has_text="echo")).to_contain_text("Passed")
    page.get_by_role("button", name="Run all").click()
    page.goto(tools.url("report", tab="tests", case="writes"))
    shown(result, "files").get_by_text("report.txt").click()
    expect(result.get_by_text("all is well")).to_be_visible()
    page.goto(tools.url("restart", tab="tests", case="rehearses"))
    expect(shown(result, "preview")).to_contain_text("run.py")


def test_the_tree_offers_a_first_action_and_the_menu_leads_to_settings(page, serve_files):
    rules = {path: text for path, text in TOOLS.items() if not path.startswith("actions/")}
    page.goto(serve_files(rules).url("double"))
    page.get_by_role("button", name="New action").click()
    expect(page.get_by_role("dialog", name="New action")).to_be_visible()
    page.keyboard.press("Escape")
    page.locator(".topbar summary.crumb").click()
    page.get_by_role("link", name="Settings").click()
    expect(page).to_have_url(re.compile("/settings"))


def test_a_tier_that_an_ai_lowered_holds_until_the_change_is_accepted(page, tools):
    path = "actions/wipe/action.yaml"
    rewrite_as_ai(tools, path, TOOLS[path].replace("irreversible", "read-only"))
    dialog = open_dialog(page, tools, "wipe")
    expect(dialog.locator(".dialog-head")).to_contain_text("irreversible")
    expect(dialog).not_to_contain_text("It only looks")
    expect(dialog).to_contain_text("lowered the tier to read-only")
    expect(dialog.get_by_role("checkbox")).to_be_disabled()
    dialog.get_by_role("button", name="Accept and dry run").click()
    expect(shown(newest_run(page), "preview")).to_contain_text("run.py")
    expect(newest_run(page)).not_to_contain_text("exit")
    expect(open_dialog(page, tools, "wipe")).to_contain_text("It only looks")
