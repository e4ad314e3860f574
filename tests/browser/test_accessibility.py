"""Every page, tab and main dialog: accessible in light and dark, no wider than a phone, and with
nothing in the console. One walk does it all, since staging the project takes the longest."""

import os
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from django.urls import Resolver404, resolve
from playwright.sync_api import expect

from tests.fixtures.archive import SHIPPED
from tests.fixtures.helpdesk import model
from tests.fixtures.inspector import AXE, Inspector
from tests.fixtures.loopback import loopback
from tests.fixtures.parcels import MODEL
from tests.fixtures.showroom import Showroom
from tests.web.test_access import OF_A_PROJECT, routes
from workbench.web.settings.page import TABS

# What is no page: a part of one, a stream, a download, a redirect, or the target of a form.
FRAGMENTS = {"events", "regions", "rehearsal", "open-suggestion", "editors:export"}
FRAGMENTS |= {"backtest-csv", "audit-report"}
FRAGMENTS |= {"editors:newer", "count-overdue", "choose-mail"}
FRAGMENTS |= {"sso-start", "sso-callback", "sso-link", "sso-unlink"}
FRAGMENTS |= {"signin-link", "signout", "password", "create-key", "revoke-key"}
FRAGMENTS |= {name for name, (_, method, _) in OF_A_PROJECT.items() if method == "post"}

# Below the project: each address, and the buttons there that open a dialog.
PAGES = {
    "": ("New rule set", "New action", "Connect an assistant", "Jump to"),
    "runs": (),
    "history": (),
    "unaccepted": (),
    "releases": (),
    "releases?automation=discount": (),
    "releases?automation=newsletter": (),
    "transcripts": ("Import files",),
    "transcripts?tab=conversations": (),
    "transcripts?tab=tests": (),
    f"transcript?id={SHIPPED}": (),
    **{f"settings?tab={tab}": () for tab in TABS},
    "settings?tab=notifications": ("Add webhook",),
    "settings?tab=connections": ("Edit shop", "Add secret"),
    "refund-policy/?tab=definition": (),
    "refund-policy/?tab=definition&view=yaml": (),
    "refund-policy/?tab=definition&file=rulesets/refund-policy/restocking-fees.csv": (),
    "refund-policy/?tab=tests": (),
    "refund-policy/?tab=tests&case=day-30-is-still-in-time": (),
    "discount/?tab=definition&rule=gold-customer&case=gold&panel=trace": (),
    "discount/?tab=history": (),
    "support/?tab=history": (),
    "newsletter/?tab=verify": (),
    "newsletter/?tab=safety": (),
    "support/?tab=definition": (),
    "support/?tab=tests&case=a-parcel-is-tracked&panel=result": (),
    "write-return-slip/?tab=tests&case=we-pay-for-our-own-fault": (),
    "refund-order/?tab=definition": ("Test…",),
}


class Walk:
    def __init__(self, page, inspects):
        self.page, self.routes = page, set()
        self.inspector = Inspector(page) if inspects else None
        page.on("request", self._note)

    def _note(self, request):
        with suppress(Resolver404):
            self.routes.add(resolve(urlsplit(request.url).path).view_name)

    def go(self, url):
        assert self.page.goto(url).ok, url

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def look(self, name, once=None):
        if once:
            expect(self.page.locator(once).first).to_be_visible()
        expect(self.page.locator(".htmx-request, main .spin:visible")).to_have_count(0)
        if self.inspector:
            self.inspector.inspect(self.page, "".join(c if c.isalnum() else "-" for c in name)[:70])

    def visit(self, url, name, dialogs=()):
        self.go(url)
        self.look(name)
        for button in dialogs:
            opener = self.page.get_by_role("button", name=button).first
            opener.press("Enter")
            self.look(f"dialog {button}", once="dialog[open]")
            self.page.keyboard.press("Escape")
            expect(opener).to_be_focused()


@pytest.fixture
def tolerated():
    return []


@pytest.fixture
def shown(server):
    if not AXE.is_file():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("axe-core is not installed. Install Node and npm, and run `make test`.")
    with loopback(model) as served:
        yield Showroom(server, served.url)


def try_things(walk, project):
    page = walk.page
    walk.go(f"{project}discount/?tab=tests&case=gold&panel=whatif")
    page.locator("#whatif").get_by_label("tier").select_option("basic")
    walk.press("Compare")
    walk.look("what if", once=".flips")

    walk.go(f"{project}discount/?tab=runner&case=gold")
    page.keyboard.press("Control+Enter")
    walk.look("runner", once="[data-open-dialog^=save]")
    page.locator("[data-open-dialog^=save]").first.click()
    walk.look("dialog Save as test", once="dialog[open]")

    walk.go(f"{project}discount/?tab=definition&rule=gold-customer")
    walk.press("Functions")
    walk.look("dialog Functions", once="dialog[open]")

    walk.go(f"{project}helper/?tab=runner")
    page.get_by_role("textbox", name="Message").fill("Can I return boots?")
    page.keyboard.press("Enter")
    walk.look("chat", once="#chat-log .reply")
    page.get_by_label("More ways to run").click()
    walk.press("Compare variants")
    walk.look("dialog Compare variants", once="dialog[open]")

    walk.go(project)
    walk.press("Import")
    with page.expect_file_chooser() as chooser:
        walk.press("Choose files")
    chooser.value.set_files({"name": "parcels.dmn", "mimeType": "text/xml", "buffer": MODEL})
    walk.look("dialog Import", once="dialog[open] td")


def back_test(walk, project):
    page = walk.page
    walk.go(f"{project}discount/?panel=whatif&over=dataset")
    walk.look("no dataset", once="#dataset-upload")
    orders = b"tier,total\ngold,100\ngold,900\nbasic,50\ngold,lots\n"
    file = {"name": "orders.csv", "mimeType": "text/csv", "buffer": orders}
    page.get_by_label("Choose a file").set_input_files(file)
    expect(page.get_by_role("radio", name="orders.csv")).to_be_checked()
    page.get_by_label("Count by").select_option("discount")
    page.get_by_label("Sum 1").select_option("discount")
    page.get_by_label("Split by").select_option("tier")
    walk.press("Back-test")
    walk.look("what if over a dataset", once=".headline")
    page.get_by_role("link", name="Open", exact=True).click()
    expect(page.locator("#first-rows section")).to_have_count(2)
    page.locator(".figure-fold").evaluate_all("(all) => all.forEach((it) => (it.open = true))")
    walk.look("back-test")
    page.get_by_role("link", name="2 different").click()
    walk.look("rows of a back-test", once="h1:text('Changed rows')")
    row = page.locator(".backtest-line").first.evaluate("(link) => link.href")
    walk.visit(row, "row of a back-test", ["Save as test"])


def come_from_outside(walk, project, site):
    walk.go(f"{project}settings?tab=members")
    walk.press("Make a link")
    walk.look("invited", once="#invitation-link")
    link = walk.page.locator("#invitation-link").inner_text()
    walk.page.goto("about:blank")
    walk.page.context.clear_cookies()
    walk.visit(link, "join")
    walk.visit(f"{site}/signin", "sign in")


@pytest.mark.long
@pytest.mark.scaled
def test_every_page_is_accessible_fits_a_phone_and_logs_no_error(
    server, shown, page_of, pytestconfig
):
    # On PostgreSQL the walk is for the pages' queries. How they look cannot differ there.
    walk = Walk(page_of(shown.owner), inspects=not pytestconfig.getoption("scaled"))
    project = f"{server.url}/p/{shown.name}/"
    run = f"runs/{shown.red_run}"
    elsewhere = {
        "account": "account",
        "inbox": "inbox",
        "run": run,
        "result": f"{run}/results/1",
        "comparison": f"{run}/compare?with={shown.earlier_run}",
        "variants": f"runs/{shown.variants}",
        "side by side": f"runs/{shown.variants}/side-by-side/1",
        "review": f"reviews/{shown.review}",
        "promotion": f"reviews/{shown.promotion}",
        "waiting": f"executions/{shown.waiting}",
        "finished": f"executions/{shown.finished}",
    }
    # First, so that the review and the gate have its figures.
    back_test(walk, project)
    walk.visit(server.url, "home", ["New project"])
    for name, path in elsewhere.items():
        walk.visit(f"{server.url}/{path}", name)
    for path, dialogs in PAGES.items():
        walk.visit(project + path, path or "project", dialogs)
    try_things(walk, project)
    come_from_outside(walk, project, server.url)

    if walk.inspector:
        assert not walk.inspector.faults, "\n".join(walk.inspector.faults)
    assert routes().keys() - walk.routes - FRAGMENTS == set()
