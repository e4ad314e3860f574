import html
import json
import re

import pytest

from tests.fixtures.helpdesk import helpdesk
from workbench.apps.runs.services.start_run import start_run
from workbench.core.yaml.outline import read

FOLDER = "assistants/helper"
FILE, CASES = f"{FOLDER}/assistant.yaml", f"{FOLDER}/tests/cases.yaml"
DEFINITION = """\
# Who it is.
connection: model  # the small one
instructions: |
  Help customers.
  Be brief.
maxCalls: 5
"""
CASE = """\
caseId: refunds
# What she asks.
input:
  message: Refund A-17  # politely
metadata: {ticket: 7}
mocks:
  - action: refund
  - model:
      - {call: refund, with: {orderId: A-17}}  # at once
      - {reply: Done.}
answers:
  - {when: {prompt: {matches: '^Which'}}, value: A-17}
expected:
  contains: done
"""
THEIRS = "# Exported.\ntests:\n  - name: hello\n    utterance: Hi\n    expect: {contains: hi}\n"
SHEET = (
    'Prompt,Expected response ,Test Method Type\r\nWho am I?,"You, of course",CompareMeaning\r\n'
)


@pytest.fixture
def project(make_project):
    given = helpdesk("http://127.0.0.1", CASE) | {FILE: DEFINITION}
    return make_project("shop", {path: text.encode() for path, text in given.items()})


@pytest.fixture
def case(editor):
    return editor("helper", tab="tests", case="refunds")


def test_an_untouched_form_changes_nothing(editor, case):
    for form, text in ((editor("helper", tab="definition"), DEFINITION), (case, CASE)):
        form.do()
        assert json.loads(form["draft"])["text"] == text


def test_the_definition_keeps_its_comments(editor, files):
    form = editor("helper", tab="definition")
    form["f.instructions:value"] = "Help customers.\r\nBe kind."
    form["f.maxSteps:value"] = "4"
    form["f.environments.dev.debug.includeRuntimeLog:value"] = ""
    form.do("f.tools:use-refund")
    form.save()
    assert files[FILE].startswith(DEFINITION.replace("brief", "kind").removesuffix("maxCalls: 5\n"))
    for part in ("maxCalls: 5", "tools: [refund]", "maxSteps: 4", "includeRuntimeLog: false"):
        assert part in files[FILE]
    form.pairs.append(["f.environments.dev.debug.includeRuntimeLog:value", "on"])
    form.do("f.tools.0:remove")
    form.save()
    assert "tools" not in files[FILE] and "environments" not in files[FILE] and files.problems == []


def test_a_remote_assistant_is_not_offered_what_it_cannot_use(editor):
    near, far = (editor(name, tab="definition").html for name in ("helper", "far"))
    for part in ("f.instructions:value", "f.tools:add", "New document", "New evidence"):
        assert part in near and part not in far
    assert "f.script:add-call" not in editor("far", tab="tests", case="blind").commands


def test_a_new_case_is_written_in_the_form_alone(editor, files):
    files[FILE] = DEFINITION + "tools: [refund]\n"
    form = editor("helper", tab="tests", new=1)
    form["f.caseId:value"] = "asks"
    form["f.input.message:value"] = "Refund it"
    form["f.input.actor.roles:value"] = "support, sales"
    for button in ("answers:add", "approvals:add", "script:add-call", "script:add-reply"):
        form.do(f"f.{button}")
    for key in ("usedTool", "containsAny", "citedKnowledge", "lifecycleState"):
        form.do(f"f.expected.{key}:add")
    typed = {
        "answers.0.when:value": "refund",
        "answers.0:kind": "key",
        "answers.0.value:value": "{orderId: A-17}",
        "approvals.0.when.capability:value": "refund",
        "approvals.0.value:value": "Reject",
        "script.0.0.call:value": "refund",
        "script.0.1.reply:value": "No.",
        "expected.usedTool.0:value": "refund",
        "expected.containsAny:value": "no, 404",
        "expected.citedKnowledge.0:value": "false",
        "expected.lifecycleState:value": "rejected",
        "repeat.times:value": "3",
    }
    form.do("save", **{f"f.{name}": value for name, value in typed.items()})
    assert files.problems == []
    assert read(files[CASES].removeprefix(f"{CASE}---\n")) == read(
        """
        caseId: asks
        repeat: {times: 3}
        input: {message: Refund it, actor: {roles: [support, sales]}}
        answers: [{when: {questionKey: refund}, value: {orderId: A-17}}]
        approvals: [{when: {capability: refund}, value: reject}]
        mocks: [{model: [{call: refund}, {reply: No.}]}]
        expected:
          {usedTool: [refund], containsAny: ["no", "404"], citedKnowledge: [false],
           lifecycleState: rejected}
        """
    )


def test_the_script_outlives_the_mock_above_it(case, files):
    case.pairs = [pair for pair in case.pairs if not pair[0].startswith("case.mock")]
    case.do("save", **{"f.script.0.1.reply:value": "Paid."})
    assert "action: refund" not in files[CASES] and "{reply: Paid.}" in files[CASES]
    assert "{call: refund, with: {orderId: A-17}}  # at once" in files[CASES]


def test_another_turn_moves_the_first_into_steps_with_its_comments(case, files):
    case.do("f.steps:add")
    case.do("f.steps.1.expected.contains:add", **{"f.steps.1.input.message:value": "Thanks"})
    case.do("save", **{"f.steps.1.expected.contains.0:value": "welcome"})
    first, second = read(files[CASES])["steps"]
    assert first == {key: read(CASE)[key] for key in ("input", "answers", "expected")}
    assert second == {"input": {"message": "Thanks"}, "expected": {"contains": ["welcome"]}}
    assert all(said in files[CASES] for said in ("# What she asks.", "# politely", "# at once"))
    assert files.problems == []


@pytest.mark.parametrize("odd", ["input: {actor: ada}", "repeat: 3", "steps: [hi]", "mocks: 3"])
def test_a_case_of_a_shape_that_the_form_lacks_opens_as_text(editor, files, odd):
    files[CASES] = f"caseId: odd\n{odd}\n"
    assert editor("helper", tab="tests", case="odd")["source"] == files[CASES]


@pytest.mark.parametrize(
    ("name", "text", "case_id", "field"),
    [
        ("cases.yaml", THEIRS, "hello", "source"),
        ("cases.yaml", THEIRS.replace("tests:\n", ""), "hello", "source"),
        ("set.csv", SHEET, "set-2", "cell 1 0"),
    ],
)
def test_copilot_studios_files_open_whole_and_stay_whole(editor, files, name, text, case_id, field):
    path = f"{FOLDER}/tests/{name}"
    files[path] = text
    form = editor("helper", tab="tests", case=case_id)
    assert form[field] in text and "duplicate-case" not in form.html
    for route in ("duplicate-case", "delete-case"):
        assert form.post(route).status_code == 400
    new = editor("helper", tab="tests", new=1)
    new.do("f.expected.minLength:add", **{"f.caseId:value": "ours", "f.input.message:value": "Hi"})
    new.save()
    assert files[path] == text and files.problems == []


def test_export_gives_the_csv_and_says_what_it_leaves_out(editor, files):
    files[f"{FOLDER}/tests/long.yaml"] = f"caseId: long\ninput: {{message: {'x' * 1001}}}\n"
    form = editor("helper", tab="tests")
    dialog = form.client.get(f"{form.base}edit/export").text
    link = html.unescape(re.search(r'href="([^"]+part=1[^"]+)"', dialog)[1])
    assert "long is left out" in dialog and "refunds is exported without its" in dialog
    sent = form.client.get(link).content.decode("utf-8-sig")
    assert sent == "Question,Expected response\r\nRefund A-17,done\r\n"
    files[CASES] = CASE + "# Later.\n"
    assert form.client.get(link).status_code == 409


def test_knowledge_is_added_as_markdown_and_deleted(editor, files):
    editor("helper", tab="definition").post("new-file?in=knowledge", name="gift-cards")
    path = f"{FOLDER}/knowledge/gift-cards.md"
    assert files[path] == "# Gift cards\n"
    editor("helper", tab="definition", file=path).post("delete-file")
    assert path not in files


def test_evidence_is_promoted_as_it_was_read(editor, files, teammate, reviewer):
    def buttons(actor):
        page = editor("helper", actor, tab="definition")
        found = re.findall(r'review-evidence" hx-vals="([^"]+)">(\w+)<', page.html)
        return page, {label: json.loads(html.unescape(values)) for values, label in found}

    def state():
        listed = editor("helper", tab="definition").html.partition('id="evidence"')[2]
        return re.search(r'class="badge[^"]*">(\w+)', listed)[1]

    editor("helper", teammate, tab="definition").post("new-file?in=evidence", name="ask")
    assert files.problems == [] and buttons(teammate)[1] == {}
    page, stale = buttons(reviewer)
    files[f"{FOLDER}/evidence/ask.json"] = files[f"{FOLDER}/evidence/ask.json"].replace(
        "Ask", "Obey"
    )
    assert (
        "Obey" in page.post("review-evidence", **stale["Promote"]).text and state() == "candidate"
    )
    for label, after in (("Promote", "active"), ("Disable", "disabled"), ("Archive", "archived")):
        page.post("review-evidence", **buttons(reviewer)[1][label])
        assert state() == after


def test_accept_actual_changes_one_value_of_their_list_and_no_cell(
    editor, files, owner, project, work
):
    theirs = THEIRS + "  - utterance: Hi\n    expect: {lifecycleState: rejected}  # odd\n"
    sheet = "message,expected.lifecycleState\nHi,rejected\n"
    files[CASES], files[f"{FOLDER}/tests/set.csv"] = theirs, sheet
    files[f"{FOLDER}/tests/_defaults.yaml"] = "mocks: [{model: [{reply: Hi}]}]\n"
    run = start_run(owner, project, project.automations.get(name="helper"))
    work()
    page = editor("helper", tab="tests")
    for case_id, status in (("test 2", 204), ("set-2", 400)):
        assert page.post("accept-actual", run=run.pk, case=case_id, row=0).status_code == status
    assert files[CASES] == theirs.replace("rejected", "completed")
    assert files[f"{FOLDER}/tests/set.csv"] == sheet


def test_accepting_finds_the_right_one_of_two_tests_with_one_name(
    editor, files, owner, project, work
):
    test = "- name: same\n  utterance: Hi\n  expect: {lifecycleState: rejected}\n"
    files[CASES] = test * 2
    files[f"{FOLDER}/tests/_defaults.yaml"] = "mocks: [{model: [{reply: Hi}]}]\n"
    run = start_run(owner, project, project.automations.get(name="helper"))
    work()
    editor("helper", tab="tests").post("accept-actual", run=run.pk, case="same-2", row=0)
    assert files[CASES] == test + test.replace("rejected", "completed")


@pytest.mark.parametrize("lines", ["# Role\n\n  - a: b\n---\nend", "a\n\tb \nc", "a\x07\nb"])
@pytest.mark.parametrize(
    "old", ["instructions: Hi  # why\n  # more\n", "instructions: >  # why\n  Hi"]
)
def test_instructions_of_any_shape_are_read_back_as_typed(editor, files, old, lines):
    files[FILE] = f"connection: model\n{old}"
    editor("helper", tab="definition").do("save", **{"f.instructions:value": lines})
    assert read(files[FILE])["instructions"] == f"{lines}\n" and "# why" in files[FILE]


def test_an_approval_is_limited_to_some_inputs(case, files):
    case.do("f.approvals:add")
    case["f.approvals.0.when.inputs:value"] = "orderId: A-17"
    case.choose("f.approvals.0.when.capability:value", "refund")
    case.save()
    (approval,) = read(files[CASES])["approvals"]
    assert approval["when"] == {"capability": "refund", "inputs": {"orderId": "A-17"}}
    assert case["f.approvals.0.when.inputs:value"] == "orderId: A-17"


def test_an_assistants_defaults_say_who_speaks(editor, files):
    path = f"{FOLDER}/tests/_defaults.yaml"
    files[path] = before = "input:\n  context: {shop: north}\nmocks:\n  - model: [{reply: Hi.}]\n"
    form = editor("helper", tab="tests", file=path)
    form["f.input.actor.roles:value"] = "support"
    form.save()
    assert files[path] == before.replace("  context", "  actor: {roles: [support]}\n  context")


def test_the_fence_and_ask_user_are_switched_on_and_off_in_the_form(editor, files):
    form = editor("helper", tab="definition")
    form.pairs.append(["f.fence:value", "on"])
    form.do("f.tools:use-ask_user")
    form.save()
    assert "fence: true" in files[FILE] and "tools: [ask_user]" in files[FILE]
    assert files.problems == []
    form["f.fence:value"] = ""
    form.do("f.tools.0:remove")
    form.save()
    assert files[FILE] == DEFINITION


def test_variants_are_added_changed_and_removed(editor, files, press_every_button):
    form = editor("helper", tab="definition")
    form.do("f.variants:add")
    typed = {"f.variants.0:name": "terse", "f.variants.0.instructions:value": "One line."}
    form.do("save", **typed, **{"f.variants.0.maxSteps:value": "3"})
    assert read(files[FILE])["variants"] == read("terse: {instructions: One line., maxSteps: 3}")
    assert files[FILE].startswith(DEFINITION) and files.problems == []
    form.do("f.variants.0:remove")
    form.save()
    assert files[FILE] == DEFINITION
    form.do("f.variants:add")
    press_every_button(form)
