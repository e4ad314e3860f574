import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from workbench.apps.accounts import audit
from workbench.apps.accounts.models import User
from workbench.apps.accounts.services.keys import create_key, recognise_key
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.invitations import invite

PAGE = "/p/shop/settings?tab="
ENVIRONMENTS = b"format: 1\nname: shop\nenvironments: {dev: {}, prod: {}}\n"


@pytest.fixture(autouse=True)
def signed_in(client, owner, project):
    client.force_login(owner.user)


def make_key(client, **form):
    page = client.post("/account/keys", {"project": "shop", **form}).text
    return page, recognise_key(re.search(r"cw_\w{12}_\w{48}", page)[0]).key


def test_keys_of_each_kind(client, automation):
    page, key = make_key(client, access="execute-only", automation=automation.pk)
    assert (key.access, key.automation_id) == ("execute-only", automation.pk)
    assert "only discount" in page
    page, key = make_key(client, access="ai")
    assert key.is_ai and "mcpServers" in page
    page, key = make_key(client, access="ci", automation=automation.pk)
    assert f"/rulesets/{automation.pk}/test-runs" in page and not key.is_ai
    assert key.automation_id == automation.pk
    assert not re.search(r"cw_\w{12}_\w{48}", client.get(PAGE + "keys").text)
    assert client.post("/account/keys", {"access": "readonly"}).status_code == 400


def test_the_gate_is_switched(client, owner, project):
    edit_files(owner, project, lambda _: {"project.yaml": ENVIRONMENTS})
    for form in (
        {"switch": "require_tests"},
        {"switch": "require_green_before", "environment": "prod"},
    ):
        assert client.post("/p/shop/switch-gate", {"state": "on", **form}).status_code == 204
    on = re.findall(r'aria-checked="true" aria-label="(.*?)"', client.get(PAGE + "gate").text)
    assert on == ["Require tests to pass", "Needs a green run in dev for prod"]
    assert client.post("/p/shop/switch-gate", {"switch": "plan", "state": "on"}).status_code == 400


def test_only_the_admin_is_offered_another_plan(client, owner):
    assert "choose-plan" not in client.get(PAGE + "plan").text
    User.objects.filter(pk=owner.user.pk).update(is_superuser=True)
    client.post("/p/shop/choose-plan", {"plan": "free"})
    page = client.get(PAGE + "plan").text
    assert "3 of 5" in page and "choose-plan" in page


def test_the_log_is_filtered_on_the_page_and_over_rest(client, owner, ai, project, make_project):
    make_project("other")
    edit_files(ai, project, lambda _: {"notes.md": b"x"})
    page = client.get(PAGE + "audit").text
    assert "added ted as editor" in page and "project other" not in page
    page = client.get(PAGE + "audit&via=ai").text
    assert "saved revision 2" in page and ai.key.prefix in page and "added ted" not in page

    def listed(query):
        headers = {"X-API-KEY": create_key(owner).secret}
        return client.get(f"/api/v1/projects/shop/audit-log?{query}", headers=headers).json()

    [entry] = listed("area=edits&via=key")["results"]
    assert (entry["user"], entry["key"], entry["ai"]) == ("olga", ai.key.prefix, True)
    assert listed("user=ted")["results"] == []
    assert "area=members" in listed("area=members&limit=2")["next"]
    assert listed("area=x")["code"] == listed("via=x")["code"] == "invalid"


def test_an_entry_about_an_execution_links_to_it(client, owner, project):
    audit.record(owner, "execution.start", "discount in dev: 17", project.pk)
    assert 'href="/executions/17">executed discount in dev<' in client.get(PAGE + "audit").text


@pytest.mark.parametrize("tab", ["members", "keys", "audit"])
def test_more_rows_take_no_more_queries(client, owner, ai, project, automation, tab):
    def queries_after(rows):
        for _ in range(rows):
            invite(owner, project, "viewer")
            create_key(owner, automation_id=automation.pk)
            audit.record(ai, "run.start", "1", project.pk)
        with CaptureQueriesContext(connection) as made:
            assert client.get(PAGE + tab).status_code == 200
        return len(made)

    assert queries_after(1) == queries_after(40)
