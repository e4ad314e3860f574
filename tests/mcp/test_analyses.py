import pytest

from tests.fixtures.analyses import UNCAPPED
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.edit_files import edit_files
from workbench.mcp.catalogue import call


@pytest.fixture
def ask(ai, project, work):
    def through_get_run(tool, name, **more):
        waiting = call(ai, tool, {"name": name, "wait": 0, **more})
        assert "Call get_run" in waiting.text
        work()
        return call(ai, "get_run", {"id": waiting.data["id"]})

    return through_get_run


def test_verify_and_safety_answer_as_the_commands(ask, owner, project):
    assert ask("verify", "shipping").data["score"] == 10
    edit_files(owner, project, lambda _: UNCAPPED)
    answer = ask("check_safety", "discount", seed=4)
    assert answer.data["seed"] == 4
    assert "- broken: discount at-most-fifty" in answer.text.splitlines()[1]


def test_generated_cases_are_only_suggested(ask, owner, project):
    rules = b"inputs: {n: {type: Number}}\nrules:\n  - name: big\n    when: {key: n, greaterOrEqual: 5}\n"
    new = {"rulesets/new/ruleset.yaml": rules + b"    then: [{set: {big: true}}]\n"}
    edit_files(owner, project, lambda _: new)
    assert "No test notices if" in ask("mutate", "new").text
    answer = ask("generate_tests", "new")
    assert 0 < len(answer.data["cases"]) == project.suggestions.filter(author="solver").count()
    assert open_draft(owner, project).number == 2


def test_what_verify_could_not_check_reaches_the_agent_and_the_page(ask, owner, project, client):
    rules = b"rules: [{name: a, then: [{set: {items.0.x: 1}}]}]"
    edit_files(owner, project, lambda _: {"rulesets/new/ruleset.yaml": rules})
    answer = ask("verify", "new")
    (unchecked,) = answer.data["unchecked"]
    assert "Not checked" in answer.text and unchecked["message"] in answer.text
    client.force_login(owner.user)
    assert unchecked["message"] in client.get("/p/shop/new/?tab=verify").text
