"""A range and a function in the context cross the API, storage and pages as their text."""

from django.utils.html import escape

from tests.fixtures.claims import go_live
from workbench.apps.executions.models import Execution
from workbench.apps.runs.services.start_run import start_run
from workbench.core.language.codec import from_json, to_json
from workbench.mcp.catalogue import call

FILES = {
    "project.yaml": b"format: 1\nname: bands\n",
    "rulesets/r/ruleset.yaml": b"""\
inputs: {n: {type: Number}}
rules:
  - name: make
    then: [{set: {band: {expr: '[10..20)'}, low: {expr: 'function(a) a < 15'}}}]
  - name: inside
    when: {expr: 'n in band and `low`(n)'}
    then: [{set: {fee: 1}}]
""",
    "rulesets/r/tests/c.yaml": b"""\
caseId: c
input: {context: {n: 10}}
expected: {assertions: [{key: fee, equals: 1}, {key: band, equals: '[10..20)'}]}
""",
}


def test_an_agent_reads_them_as_text(make_project, owner, with_key):
    make_project("bands", FILES)
    answer = call(with_key(owner), "what_if", {"name": "r", "case": "c", "set": {"n": 20}})
    context = from_json(to_json(answer.data))["modified"]["context"]
    assert context == {"n": 20, "band": "[10..20)", "low": "function(a) a < 15"}


def test_they_are_shown_as_text(make_project, owner, client, api, work):
    project = make_project("bands", FILES)
    go_live(owner, project)
    client.force_login(owner.user)
    ruleset = project.automations.get(name="r")
    body = {"environment": "dev", "context": {"n": 12}}
    context = api("POST", f"rulesets/{ruleset.pk}/executions", body)["context"]
    assert context == {"n": 12, "band": "[10..20)", "low": "function(a) a < 15", "fee": 1}
    run = start_run(owner, project, ruleset)
    work()
    pages = [
        f"/executions/{Execution.objects.get().pk}",
        f"/p/bands/r/?run={run.pk}&case=c",
    ]
    for page in pages:
        shown = client.get(page, follow=True).text
        assert "[10..20)" in shown and escape("function(a) a < 15") in shown, page
