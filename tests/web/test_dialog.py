"""What the test dialog's server side refuses, whatever the browser sends."""

import pytest
from django.http import QueryDict

from tests.fixtures.tools import TOOLS
from workbench.apps.runs.models import ActionRun
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.core.language.codec import pack
from workbench.core.language.values import ValueType
from workbench.core.model.fields import Field
from workbench.web.bench.dialog import dialog_sheet
from workbench.web.scenario.sheet import read_sheet


@pytest.fixture
def project(make_project, client, owner):
    client.force_login(owner.user)
    return make_project("tools", {path: text.encode() for path, text in TOOLS.items()})


@pytest.mark.parametrize("route", ["run-once", "what-if", "save-test"])
def test_the_sandbox_refuses_an_action(client, project, route):
    form = {"baseline": pack({}), "document": pack({}), "revision": "1", "key": "got"}
    response = client.post(f"/p/tools/echo/{route}", form)
    assert response.status_code == 400
    assert "only rule sets" in response.text


def test_an_irreversible_action_runs_only_rehearsed_and_named(client, project, work):
    def send(**form):
        return client.post("/p/tools/wipe/run-test", {"tier": "irreversible", **form}).status_code

    real = {"for-real": "yes", "typed-name": "wipe"}
    assert send(**real) == 409
    assert send() == 200
    work()
    assert send(**real | {"typed-name": "swipe"}) == 400
    assert not ActionRun.objects.filter(dry=False).exists()
    assert send(**real) == 204
    assert ActionRun.objects.filter(dry=False).count() == 1


def test_a_dialog_that_showed_another_tier_runs_nothing(client, project):
    response = client.post("/p/tools/restart/run-test", {"tier": "read-only"})
    assert response.status_code == 409
    assert "has become hard" in response.text
    assert not ActionRun.objects.exists()


def test_a_suggestion_belongs_to_its_own_item(client, project, ai):
    other = suggest_test(ai, project, "tool", "wipe", {})
    form = {"tier": "read-only", "suggestion": other.pk}
    assert client.post("/p/tools/echo/run-test", form).status_code == 400
    assert client.get("/p/tools/echo/test?suggestion=nonsense").status_code == 404
    assert not ActionRun.objects.exists()


def test_untouched_fields_give_back_exactly_what_was_suggested():
    fields = {"order.id": Field(ValueType.STRING), "size": Field(ValueType.STRING, values=["s"])}
    given = {"order": {"id": "a\r\nb", "n": 1}, "size": "xl", "empty": "", "none": None, "n": "1"}
    sheet, form = dialog_sheet("in", fields, given), QueryDict(mutable=True)
    for entry in sheet.declared + sheet.others:
        for column, text in {"key": entry.key, "text": entry.text, "kept": entry.kept}.items():
            form.appendlist(f"in.{column}", text)
        form.appendlist("in.type", "")
    assert read_sheet(form, "in") == given
