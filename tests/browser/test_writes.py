"""Every button that writes, with a double click and a lost reply. It acts once, and the page gets
the very reply that was lost. A route that no button on this walk reaches fails the build."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_backtests import ask, released, stricter
from tests.fixtures.archive import EXPORT, SHIPPED
from tests.fixtures.claims import serve_claims
from tests.fixtures.held import HeldProject, held_model
from tests.fixtures.helpdesk import model
from tests.fixtures.lender import history_csv
from tests.fixtures.loopback import loopback
from tests.fixtures.parcels import MODEL
from tests.fixtures.played import PLAYED, player
from tests.fixtures.presser import Presser
from tests.fixtures.server import eventually
from tests.fixtures.shop import SHOP
from tests.fixtures.showroom import Showroom
from tests.fixtures.tools import TOOLS
from tests.web.test_access import OF_A_PROJECT, routes

READS = {name for name, (_, method, _) in OF_A_PROJECT.items() if method == "get"}
READS |= {"home", "account", "inbox", "inbox-count", "signin-link", "sso-start", "sso-callback"}
# Sent by scripts, and harmless to repeat.
NO_BUTTON = {"editors:check", "mark-seen", "renew-identity"}
# Only a server with single sign-on shows these, so test_sign_on.py presses them.
WITH_SIGN_ON = {"sso-link", "sso-unlink", "map-group", "unmap-group"}
# Only on a server that sends mail. Saving the same choices again changes nothing.
WITH_MAIL = {"choose-mail"}
# These take away what other buttons need, so they wait for the end.
LAST = {"signout", "password", "editors:delete", "editors:delete-file", "editors:delete-case"}
LAST |= {"erase-execution"}
LAST |= {"remove-secret"}
LAST |= {"remove-member", "change-role", "remove-connection", "switch-gate", "delete-transcript"}
# These are on show for a moment, unless the walk holds their work.
PASSING = {"cancel-run", "cancel-analysis", "dismiss-asking"}
# Below the project. Each is searched for buttons, also in its menus and dialogs.
PAGES = (
    "",
    "unaccepted",
    "releases?automation=discount",
    "transcripts?tab=tests",
    "settings?tab=connections",
    "settings?tab=members",
    "refund-policy/?tab=definition",
    "refund-policy/?tab=tests&case=day-30-is-still-in-time",
    "newsletter/?tab=safety",
    "support/?tab=definition",
)
# Leaves an execution as a server does that dies before the first effect.
STALL = """\
from workbench.apps.executions.models import Execution
row = Execution.objects.filter(pk="{}")
row.get().effects.all().delete()
row.update(status="stalled", finished_at=None)
"""
# Leaves a back-test as it is while a worker has its rows.
WORKING = """\
from datetime import timedelta
from django.utils import timezone
from workbench.apps.backtests.models import Backtest
row = Backtest.objects.filter(pk="{}")
row.get().parts.update(state="leased", due_at=timezone.now() + timedelta(hours=1))
row.update(status="running")
"""
EFFECTS = """\
from workbench.apps.executions.models import Execution
print(*Execution.objects.get(pk="{}").effects.values_list("name", flat=True))
"""


@pytest.fixture
def tolerated():
    return ["ERR_CONNECTION_RESET", "status of 4", "Response Status Error Code 4", "WebSocket"]


def appears(selector):
    return lambda page: expect(page.locator(selector).first).to_be_attached()


def types(selector, text):
    return lambda page: page.locator(selector).first.fill(text)


def choose_a_model(page):
    page.get_by_role("button", name="Import").first.click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose files").click()
    chooser.value.set_files({"name": "parcels.dmn", "mimeType": "text/xml", "buffer": MODEL})
    expect(page.locator("#import-now")).to_be_visible()


def try_things(walk, project):
    walk.visit(f"{project}discount/?tab=tests&case=gold&panel=whatif", only={"what-if"})
    runner, save = f"{project}discount/?tab=runner&case=gold", "[data-open-dialog^=save]"
    walk.visit(runner, only={"run-once"})
    walk.visit(runner, "#runner [data-run]", save, only={"save-test"})
    chat, says = f"{project}helper/?tab=runner", types("#message", "Can I return boots?")
    walk.visit(chat, says, only={"say"})
    walk.visit(chat, says, "#send", appears("#chat-log .reply"), only={"save-chat"})
    walk.visit(chat, "#run-with summary", only={"compare-variants"})
    what_if = f"{project}helper/?tab=tests&case=greets&panel=whatif"
    changed = types("#whatif [name=instructions]", "Be kind."), "#compare"
    for route, dialog in ("keep-test", "save-modified"), ("keep-variant", "save-variant"):
        walk.visit(what_if, *changed, f"[data-open-dialog={dialog}]", only={route})
    edits = types(".editor [name='f.instructions:value']", "Be brief.")
    walk.visit(f"{project}helper/?tab=definition", edits, only={"editors:edit"})
    walk.visit(project, choose_a_model, only={"import-files"})


def look_everywhere(walk, site, shown):
    project = f"{site}/p/{shown.name}/"
    walk.visit(site, but=LAST)
    walk.visit(f"{site}/executions/{shown.waiting}", only={"answer-execution"})
    for path in (
        "account",
        f"reviews/{shown.review}",
        f"executions/{shown.finished}",
        f"runs/{shown.red_run}/results/1",
        f"runs/{shown.red_run}",
    ):
        walk.visit(f"{site}/{path}", but=LAST | PASSING)
    walk.visit(f"{project}newsletter/?tab=safety", only={"save-counterexample"})
    try_things(walk, project)
    # Before Settings, where the walk may take away the project's AI.
    walk.visit(f"{project}refund-policy/", only={"suggest-tests"})
    walk.values["name"] = "SPARE"
    walk.visit(f"{project}settings?tab=connections", only={"set-secret"})
    del walk.values["name"]
    for path in PAGES:
        walk.visit(project + path, but=LAST | PASSING)
    asking = appears("button[name=asking]")
    walk.visit(f"{project}refund-policy/", asking, only={"dismiss-asking"})


def ship(walk, server, project):
    server.api("PATCH", f"projects/{project.name}", {"requireTests": False})
    walk.visit(project.url() + "releases?automation=wipe", only={"publish"})
    case = "caseId: two\ninput: {context: {count: 1}}\nexpected: {errors: false}\n"
    project.put({"rulesets/double/tests/cases.yaml": case})
    project.run("double")
    walk.visit(project.url() + "releases", only={"publish-ready"})
    # So that the release is of a revision that has not been run.
    project.put({"actions/report/run.py": "print('{}')\n"})
    for route in "make-release", "promote":
        walk.visit(project.url() + "releases", only={route})
    for rule, route in ("requireApproval", "ask-promotion"), ("requireGreenBefore", "run-release"):
        server.api("PATCH", f"projects/{project.name}", {"environments": {"prod": {rule: True}}})
        walk.visit(project.url() + "releases", only={route})


def accept(walk, shop):
    shop.run("discount")
    walk.visit(shop.url("discount", tab="tests", case="wrong"), only={"editors:accept-actual"})


def keep_what_was_said(walk, serve_files):
    with player() as model:
        connection = f"player: {{type: openai, url: '{model.url}', model: m}}"
        played = serve_files(
            {
                "project.yaml": f"format: 1\nname: played\nconnections:\n  {connection}\n",
                "assistants/a/assistant.yaml": "connection: player",
                "assistants/a/tests/t.yaml": PLAYED,
            }
        )
        played.server.api("POST", f"projects/{played.name}/test-runs", {})
        url = played.url("a", tab="tests", case="played")
        walk.visit(url, appears("#freeze-case"), only={"editors:freeze-case"})


def fetch_tools(walk, serve_files):
    settings = "format: 1\nname: p\nconnections: {a: {type: python, agent: 'absent:agent'}}\n"
    agent = serve_files({"project.yaml": settings, "assistants/a/assistant.yaml": "connection: a"})
    walk.visit(agent.url("a", tab="definition"), only={"editors:fetch-tools"})


def act_for_real(walk, project):
    rehearse = "button:has-text('Test…')", "#run-test", types("#typed-name", "wipe")
    walk.visit(project.url("wipe"), *rehearse, only={"run-test"})
    assert ("run-test", "Run") in walk.pressed


def resume(walk, server, execution):
    server.manage("shell", "-c", STALL.format(execution))
    walk.visit(f"{server.url}/executions/{execution}", only={"resume-execution"})
    expect(walk.page.locator("#execution .page-title")).to_contain_text("Completed")
    assert server.manage("shell", "-v0", "-c", EFFECTS.format(execution)) == "standing"


def erase(walk, server):
    name, execute = serve_claims(server)
    project = f"{server.url}/p/{name}/"
    walk.visit(f"{server.url}/executions/{execute(50)}", only={"erase-execution"})
    execute(50, reference="order-7")
    walk.visit(f"{project}history?reference=order-7", only={"erase-reference"})
    walk.visit(f"{project}settings?tab=erasure", only={"set-retention"})
    typed = types("#project-to-delete", name)
    walk.visit(f"{project}settings?tab=erasure", typed, only={"delete-project"})


def cancel_a_check(walk, serve_files, held):
    slow = {
        "actions/slow/action.yaml": "tier: soft\nhttp: {connection: bot, path: /}\n"
        "inputs: {word: {type: String}}\n",
        "actions/slow/tests/own.yaml": "caseId: own\ninput: {context: {word: held-check}}\n"
        "expected: {lifecycleState: completed}\n",
    }
    safety = serve_files(held.files() | slow).url("slow", tab="safety")
    walk.page.goto(safety)
    walk.page.get_by_role("button", name="Check safety").click()
    eventually(lambda: held.times_asked("held-check"))
    walk.visit(safety, only={"cancel-analysis"})
    expect(walk.page.locator("#stopped-safety")).to_contain_text("Cancelled")


def back_test(walk, server, serve_files):
    (project, loan), page = released(server, serve_files), walk.page
    review = ask(server, "POST", f"automations/{loan}/reviews", {})["id"]
    panel, drawn = project.url("loan", panel="whatif", over="dataset"), appears(".sources")
    page.goto(panel)
    file = {"name": "history.csv", "mimeType": "text/csv", "buffer": history_csv(10)}
    walk.choose_file("#dataset-file", file)
    expect(page.locator(".source")).to_have_count(1)
    walk.visit(panel, drawn, only={"start-backtest"})
    expect(page.locator(".headline")).to_be_visible()
    path = page.get_by_role("link", name="Open", exact=True).get_attribute("href")
    walk.visit(f"{server.url}{path}/rows/0-2", only={"save-backtest-row"})
    stricter(project, b"lessThan: 700")
    walk.visit(server.url + path, only={"backtest-again"})
    server.manage("shell", "-c", WORKING.format(path.rpartition("/")[2]))
    walk.visit(server.url + path, only={"cancel-backtest"})
    expect(page.locator("[data-unfinished]")).to_contain_text("Cancelled")
    walk.visit(f"{server.url}/reviews/{review}", only={"backtest-review"})
    walk.visit(panel, drawn, only={"delete-dataset"})


def rename(walk, shop):
    opens = "[aria-label='More actions']", "#rename-automation"
    previews = types("dialog:modal [name=name]", "rebate"), "dialog:modal .btn.primary"
    url = shop.url("discount", tab="definition")
    walk.visit(url, *opens, *previews, appears("[name=confirmed]"), only={"editors:rename"})
    named = types("[aria-label='Project name']", f"new-{shop.name}")
    walk.visit(shop.url() + "settings?tab=project", named, only={"rename-project"})


def tell_others(walk, project):
    tab = f"{project.url()}settings?tab=notifications"
    with loopback(lambda seen: (404, {})) as remote:
        walk.values["url"] = remote.url
        walk.visit(tab, only={"edit-webhook"})
        del walk.values["url"]
        walk.visit(tab, only={"send-test"})
        walk.visit(tab, appears("[name=delivery] + button"), only={"retry-delivery"})
        eventually(lambda: len(remote.seen) == 2)
    walk.visit(tab, only={"remove-webhook"})


def leave(walk, site, shown):
    project = f"{site}/p/{shown.name}/"
    for path in (
        f"transcript?id={SHIPPED}",
        "discount/?tab=tests&case=basic",
        "refund-policy/?tab=definition&file=rulesets/refund-policy/restocking-fees.csv",
        "discount/?tab=definition",
        "settings?tab=connections",
        "settings?tab=gate",
        "settings?tab=members",
    ):
        walk.visit(project + path, but=PASSING | {"signout"})
    walk.page.get_by_role("button", name="Make a link").click()
    link = walk.page.locator("#invitation-link").inner_text()
    walk.visit(f"{site}/account", only={"password"})
    walk.visit(f"{site}/account", only={"signout"})
    walk.values["username"] = shown.owner
    walk.visit(f"{site}/signin")
    walk.page.context.clear_cookies()
    walk.values["username"] = f"guest-of-{shown.name}"
    walk.visit(link)


@pytest.mark.long
def test_every_button_that_writes_acts_once(server, page, page_of, serve_files, tmp_path):
    pressed, upload = {}, tmp_path / "day.json"
    upload.write_bytes(EXPORT)
    admin = Presser(page, pressed, upload)
    tools = serve_files(
        TOOLS | {"project.yaml": "format: 1\nname: tools\nenvironments: {dev: {}, prod: {}}\n"}
    )
    act_for_real(admin, tools)
    ship(admin, server, tools)
    tell_others(admin, tools)
    fetch_tools(admin, serve_files)
    accept(admin, serve_files(SHOP))
    keep_what_was_said(admin, serve_files)
    back_test(admin, server, serve_files)
    rename(admin, serve_files(SHOP))
    _, execute = serve_claims(server)
    admin.visit(f"{server.url}/executions/{execute(900)}", only={"cancel-execution"})
    resume(admin, server, execute(50))
    erase(admin, server)
    with held_model() as held:
        cancel_a_check(admin, serve_files, held)
        admin.visit(
            f"{server.url}/runs/{HeldProject(server, held).half_run()}", only={"cancel-run"}
        )
    with loopback(model) as served:
        shown = Showroom(server, served.url)
        owner = Presser(page_of(shown.owner), pressed, upload)
        look_everywhere(owner, server.url, shown)
        admin.visit(f"{server.url}/p/{shown.name}/settings?tab=plan", only={"choose-plan"})
        page.close()
        leave(owner, server.url, shown)

    reached = {name for name, _ in pressed}
    assert sorted(routes().keys() - READS - NO_BUTTON - WITH_SIGN_ON - WITH_MAIL - reached) == []
