import re
from pathlib import Path

import pytest
from django.conf import settings

from tests.fixtures.desk import CASES as DESK_CASES
from tests.fixtures.desk import DESK
from tests.fixtures.shop import RULES, SHIPPING_RULES, SHOP
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run
from workbench.core.language.codec import pack
from workbench.web import flips, groups, outcome
from workbench.web.scenario import form as scenario_mocks
from workbench.web.templatetags.ui import STATUSES

HTMX = {"HX-Request": "true"}


@pytest.fixture
def browse(client, owner, project):
    client.force_login(owner.user)
    return client


def standing_of(browse, name):
    page = browse.get(f"/p/shop/{name}/regions").text
    return re.sub(r"<.*?>", "", page[: page.index('<div id="tree"')]).strip()


def test_only_a_finished_full_run_of_the_current_rules_shows_as_passed(
    browse, owner, project, work
):
    shipping = project.automations.get(name="shipping")
    start_run(owner, project, shipping, RunRequest(cases=("light",)))
    work()
    assert standing_of(browse, "shipping") == "Not run"
    cancel_run(owner, start_run(owner, project, shipping))
    work()
    assert standing_of(browse, "shipping") == "No proof"
    start_run(owner, project, shipping)
    work()
    assert standing_of(browse, "shipping") == "Passed"
    save_files(owner, project, 1, {SHIPPING_RULES: SHOP[SHIPPING_RULES].replace(b"* 2", b"* 3")})
    assert standing_of(browse, "shipping") == "Stale: run again"
    assert 'id="stale"' in browse.get("/p/shop/shipping/?case=light").text


@pytest.mark.parametrize(
    "query",
    [
        "tab=nothing&panel=nothing&env=nothing",
        "tab=tests&case=nothing",
        "tab=runner&case=nothing",
        "case=%00&q=%00",
        "from=-3",
        "from=" + "9" * 30,
        "q=s:nothing",
    ],
)
def test_a_mistyped_address_still_opens_the_workbench(browse, query):
    assert browse.get(f"/p/shop/discount/?{query}").status_code == 200


@pytest.mark.parametrize("query", ["", "tab=tests&case=gold", "tab=runner&case=gold"])
def test_a_rule_set_with_problems_opens_and_names_them(browse, owner, project, query):
    save_files(owner, project, 1, {RULES: b"rules: [unclosed"})
    for url in f"/p/shop/discount/?{query}", "/p/shop/":
        assert f"{RULES}:" in browse.get(url).text


def test_every_automation_of_the_example_opens(browse, example):
    for automation in example.automations.all():
        for tab in "definition", "tests", "runner":
            assert browse.get(f"/p/support-desk/{automation.name}/?tab={tab}").status_code == 200


def test_what_if_varies_the_last_step_of_a_skipped_case(browse, make_project):
    steps = b"""\
caseId: twice
skip: not today
steps:
  - input: {context: {tier: gold, total: 10}}
  - input: {context: {tier: gold, total: 20}}
    expected: {assertions: [{key: refund, equals: 20}]}
"""
    make_project("desk", DESK | {DESK_CASES: steps})
    typed = {"key": ["tier", "total"], "text": ["basic", "20"], "kept": ["", ""], "type": ["", ""]}
    form = {f"whatif.input.{column}": values for column, values in typed.items()}
    answer = browse.post("/p/desk/refunds/what-if", {"case": "twice", **form}, headers=HTMX)
    found = {group.title: group.flips for group in answer.context["groups"]}
    assert found["Values"] == [flips.Flip("refund", "20", "10")]
    assert [flip.after for flip in found["Expectations"]] == ["fail"]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"key": []}, "Tick at least one thing"),
        ({"case-id": " "}, "Give the case a name"),
        ({"document": "nonsense"}, "arrived damaged"),
        ({"revision": "x"}, "arrived damaged"),
    ],
)
def test_save_as_test_says_what_is_wrong_and_saves_nothing(browse, project, form, message):
    document = pack({"input": {"context": {"tier": "basic"}}})
    sound = {"document": document, "revision": "1", "case-id": "new", "key": "discount"}
    answer = browse.post("/p/shop/discount/save-test", sound | form, headers=HTMX)
    project.refresh_from_db()
    assert (answer.status_code, project.revision) == (400, 1)
    assert message in answer.text


@pytest.mark.parametrize("wanted", ["https://example.test/", "//example.test", "home", "/a\nb"])
def test_signing_in_leads_only_to_this_server(browse, wanted):
    assert browse.get("/signin", {"next": wanted}).url == "/"


def test_a_request_from_an_open_page_is_told_of_the_sign_out_and_not_sent_away(client, project):
    answer = client.post("/p/shop/discount/run", headers=HTMX)
    assert answer.status_code == 401 and "signed out" in answer.text


def test_pages_forbid_inline_and_foreign_code(browse):
    for url in "/", "/no-such-page":
        policy = browse.get(url)["Content-Security-Policy"]
        assert "default-src 'self'" in policy and "unsafe" not in policy


def test_every_icon_that_is_asked_for_is_in_the_sprite():
    sprite = Path(settings.STATICFILES_DIRS[0], "vendor/lucide/sprite.svg").read_text()
    templates = Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
    asked = {name for t in templates for name in re.findall(r'{% icon "(.+?)"', t.read_text())}
    asked |= {each[0] for each in (*STATUSES.values(), *outcome.RULE_STATUS.values())}
    asked |= {each[1] for each in (*groups.KINDS.values(), *scenario_mocks.KINDS.values())}
    assert asked - set(re.findall(r'<symbol id="(.+?)"', sprite)) == set()
