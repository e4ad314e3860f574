"""The forms and the result of `user`, `check`, `jsonSchema` and `expected` over all turns."""

import pytest

from tests.fixtures.helpdesk import helpdesk
from tests.fixtures.model_server import model_server
from workbench.apps.runs.queries.results import get_result
from workbench.apps.runs.services.start_run import start_run
from workbench.core.yaml.outline import read

FOLDER = "assistants/helper"
CASES, SAVED = f"{FOLDER}/tests/cases.yaml", f"{FOLDER}/tests/saved.yaml"
PLAYED = """\
caseId: c
user: {goal: You want help, and ask twice., maxTurns: 3}
mocks: [{model: [{reply: One}, {reply: Two}]}]
expected: {contains: One, lifecycleState: rejected}
"""


@pytest.fixture
def project(make_project):
    def say(asked):
        return "Help" if len(asked.body["messages"]) < 6 else "###STOP###"

    with model_server(say) as server:
        given = helpdesk(server.url, PLAYED)
        given["project.yaml"] += "ai: model\n"
        yield make_project("shop", {path: text.encode() for path, text in given.items()})


@pytest.fixture
def case(editor, files):
    def open_case(text=PLAYED):
        files[CASES] = text
        return editor("helper", tab="tests", case="c")

    return open_case


def test_a_simulated_user_is_added_by_the_form(case, files):
    form = case("caseId: c\nexpected: {contains: One}\n")
    form.do("f.user:add")
    form["f.user.goal:value"], form["f.user.maxTurns:value"] = "You want help, now.", "4"
    assert "f.steps:add" not in form.commands
    form.save()
    assert read(files[CASES]) == read(
        "caseId: c\nuser: {goal: 'You want help, now.', maxTurns: 4}\nexpected: {contains: One}"
    )


def test_a_goal_with_a_comma_between_braces_is_shown_and_edited_whole(case, files):
    form = case()
    assert form["f.user.goal:value"] == "You want help, and ask twice."
    form["f.user.goal:value"] = "Leave"
    form.save()
    assert read(files[CASES])["user"] == read("{goal: Leave, maxTurns: 3}")


def test_a_check_and_a_schema_are_added_over_all_turns(case, files):
    form = case("caseId: c\nsteps: [{input: {message: Hi}}]\n")
    form.do("f.expected.check:add")
    form.do("f.expected.jsonSchema:add")
    form["f.expected.check:value"] = "python3 'my tone.py'"
    form["f.expected.jsonSchema:value"] = "{required: [id], properties: {id: {type: integer}}}"
    form.do("f.expected.check:settings")
    form["f.expected.check.reads:value"] = "reply"
    form.save()
    assert read(files[CASES])["expected"] == read(
        "check: {command: [python3, my tone.py], reads: [reply]}\n"
        "jsonSchema: {required: [id], properties: {id: {type: integer}}}"
    )


@pytest.mark.parametrize("text", [PLAYED, "caseId: c\nsteps: [{}]\nexpected: {check: [a]}\n"])
def test_every_button_leaves_a_form(case, press_every_button, text):
    press_every_button(case(text))


def test_a_result_shows_who_spoke_and_is_saved_as_steps(editor, files, owner, project, work):
    run = start_run(owner, project)
    work()
    form = editor("helper", tab="tests", case="c")
    assert form.html.count("simulated user</span>") == 2
    assert "All turns together" in form.html and 'id="freeze-case"' in form.html
    posted = {"run": run.pk, "case": "c", "case-id": "kept"}
    assert form.client.post(f"{form.base}edit/freeze-case", posted).status_code == 204
    saved = read(files[SAVED])
    assert saved["steps"] == [{"input": {"message": "Help"}}] * 2
    assert saved["expected"] == {"contains": ["One"], "lifecycleState": "rejected"}
    assert form.client.post(f"{form.base}edit/freeze-case", posted).status_code == 409


def test_accept_actual_rewrites_an_expectation_over_all_turns(editor, files, owner, project, work):
    text = "caseId: c\nmocks: [{model: [{reply: One}]}]\nsteps: [{input: {message: Hi}}]\n"
    files[CASES] = f"{text}expected: {{lifecycleState: rejected}}\n"
    project.refresh_from_db()
    run = start_run(owner, project)
    work()
    assert editor("helper").post("accept-actual", run=run.pk, case="c", row=0).status_code == 204
    assert files[CASES] == f"{text}expected: {{lifecycleState: completed}}\n"


def test_a_rule_sets_check_runs_on_the_server_and_an_edit_of_it_changes_the_seal(
    files, owner, project, work
):
    files["rulesets/r/ruleset.yaml"] = "rules: [{name: go, then: [{set: {m: 2}}]}]"
    files["rulesets/r/tests/t.yaml"] = "caseId: c\nexpected: {check: [python3, tone.py]}"
    seals = set()
    for answer, verdict in ("true", "passed"), ("false", "failed"):
        files["rulesets/r/tests/tone.py"] = f"print('{{\"pass\": {answer}}}')"
        project.refresh_from_db()
        seals.add((rules := project.automations.get(name="r")).content_hash)
        run = start_run(owner, project)
        work()
        position = run.results.get(automation=rules).position
        assert get_result(owner, run, position).result.verdict == verdict
    assert len(seals) == 2
