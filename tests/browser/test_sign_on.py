"""Single sign-on through oidc-provider-mock, which is another site to the browser."""

import re
from operator import attrgetter

import pytest
from authlib.oauth2 import OAuth2Request
from oidc_provider_mock import User, run_server_in_thread
from playwright.sync_api import expect

from tests.browser.test_writes import WITH_SIGN_ON
from tests.fixtures.inspector import AXE, Inspector
from tests.fixtures.openid import variables
from tests.fixtures.presser import Presser
from tests.fixtures.server import Server
from tests.fixtures.shop import SHOP

BUTTON = "Sign in with Acme"
PEOPLE = [
    User(sub=name, claims={"email": f"{name}@example.com", "email_verified": is_so, "groups": of})
    for name, is_so, of in [("ada", True, ["risk"]), ("una", False, ["risk"]), ("max", True, [])]
]


def without_links(response):
    """The provider's page names a style sheet on the internet."""
    response.set_data(re.sub(rb"<link\b[^>]*>", b"", response.get_data()))
    return response


@pytest.fixture(scope="module")
def provider():
    with pytest.MonkeyPatch.context() as patch:
        # Version 0.3.4 reads these where Authlib 1.10 no longer has them. Only a provider uses this
        # class, and Casewright runs in another process.
        for name in "redirect_uri", "data":
            if not hasattr(OAuth2Request, name):
                moved = property(attrgetter(f"payload.{name}"))
                patch.setattr(OAuth2Request, name, moved, raising=False)
        with run_server_in_thread(require_nonce=True, user_claims=PEOPLE) as running:
            running.app.after_request(without_links)
            yield f"http://localhost:{running.server_port}"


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
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)
    assert site.api("GET", review.removeprefix(site.url))[1]["state"] == "approved"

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
