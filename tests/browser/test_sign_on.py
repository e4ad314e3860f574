"""Single sign-on through oidc-provider-mock, which is another site to the browser."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.test_writes import WITH_SIGN_ON
from tests.fixtures.inspector import AXE, Inspector
from tests.fixtures.openid import variables
from tests.fixtures.presser import Presser
from tests.fixtures.server import Server, eventually
from tests.fixtures.shop import SHOP

BUTTON = "Sign in with Acme"
ROOT = Path(__file__).parents[2]
PEOPLE = {
    name: {"email": f"{name}@example.com", "email_verified": is_so, "groups": groups}
    for name, is_so, groups in [
        ("ada", True, ["risk"]),
        ("una", False, ["risk"]),
        ("max", True, []),
    ]
}


@pytest.fixture(scope="module")
def provider():
    python = ROOT / ".venv/provider/bin/python"
    if not python.exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("oidc-provider-mock is not installed. Run `make test`.")
    command = [python, ROOT / "tests/peers/openid_provider.py", json.dumps(PEOPLE)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        issuer = run.stdout.readline().strip()
        assert issuer, "the provider did not start: see the captured stderr"
        yield issuer


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    env = variables(provider) | {"CASEWRIGHT_OIDC_LABEL": BUTTON}
    running = Server(tmp_path_factory.mktemp("server") / "data", env)
    yield running
    running.stop()


@pytest.fixture
def tolerated():
    return ["status of 403", "ERR_CONNECTION_RESET"]


@pytest.fixture
def visit(open_page):
    def visit_(url):
        page = open_page()
        page.goto(url)
        return page

    return visit_


def test_a_reviewer_follows_a_link_through_the_provider_and_approves(site, visit):
    name = site.new_project(SHOP)
    discount = site.api("GET", f"projects/{name}/automations")[1]["results"][0]["id"]
    review = f"{site.url}/reviews/{site.api('POST', f'automations/{discount}/reviews')[1]['id']}"
    owner = visit(site.signin_link())
    owner.goto(f"{site.url}/p/{name}/settings?tab=members")
    owner.get_by_label("Group", exact=True).fill("risk")
    owner.get_by_label("Its role").select_option("reviewer")
    owner.get_by_role("button", name="Add group").click()
    expect(owner.locator("#group-roles")).to_contain_text("risk")
    assert site.api("GET", f"projects/{name}/group-roles")[1] == {"groups": {"risk": "reviewer"}}

    page = visit(review)
    for who, words in ("Deny", "did not let you in"), ("una", "is verified"):
        page.get_by_role("link", name=BUTTON).click()
        page.get_by_role("button", name=who).first.click()
        expect(page.get_by_role("alert")).to_contain_text(words)
    page.get_by_role("link", name=BUTTON).click()
    page.get_by_role("button", name="ada").click()
    expect(page).to_have_url(review)
    page.get_by_role("button", name="Approve").click()
    eventually(lambda: site.api("GET", review.removeprefix(site.url))[1]["state"] == "approved", 30)

    expect(owner.get_by_label("Role of ada")).to_have_value("reviewer")
    owner.get_by_role("button", name="Remove the group risk").click()
    owner.locator("#confirm").get_by_role("button", name="Remove").click()
    expect(owner.get_by_label("Role of ada")).to_have_count(0)


def test_each_of_its_buttons_acts_once(site, visit):
    page, pressed = visit(site.signin_link()), {}
    walk, name = Presser(page, pressed, None), site.new_project(SHOP)
    for route in "map-group", "unmap-group":
        walk.visit(f"{site.url}/p/{name}/settings?tab=members", only={route})
    walk.visit(f"{site.url}/account", only={"sso-link"})
    page.get_by_role("button", name="max").click()
    expect(page.locator("#sign-on")).to_contain_text("max@example.com")
    walk.visit(f"{site.url}/account", only={"sso-unlink"})
    expect(page.get_by_role("button", name="Link account")).to_be_visible()
    assert {name for name, _ in pressed} == WITH_SIGN_ON


@pytest.mark.skipif(not AXE.is_file(), reason="axe-core is not installed")
def test_its_pages_are_accessible(site, visit):
    name = site.new_project(SHOP)
    groups = {"risk": "owner", "07dd8a60-bf6d-4e17-8844-230b77145381": "viewer"}
    site.api("PUT", f"projects/{name}/group-roles", {"groups": groups})
    page = visit("about:blank")
    inspector = Inspector(page)
    page.goto(f"{site.url}/account")
    inspector.inspect(page, "sign-on")
    page.get_by_role("link", name=BUTTON).click()
    page.get_by_role("button", name="ada").click()
    expect(page.locator("#sign-on")).to_contain_text("Your groups there: risk.")
    inspector.inspect(page, "sign-on-account")
    page.goto(f"{site.url}/p/{name}/settings?tab=members")
    inspector.inspect(page, "sign-on-groups")
    page.get_by_role("button", name="Make a link").click()
    link = page.locator("#invitation-link").inner_text()
    page.context.clear_cookies()
    page.goto(link)
    inspector.inspect(page, "sign-on-invitation")
    assert inspector.faults == []
