import random

import pytest

from tests.core.projects import as_bytes
from workbench.core.formats.examples import example_files, example_names
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.renames import new_names
from workbench.core.formats.validation import validate
from workbench.core.model.problems import ProblemsError
from workbench.core.renaming.planning import RenameRequest, plan_rename
from workbench.core.testing.runner import RunOptions, run_suite

BOT_CASES = "assistants/bot/tests/chat.yaml"
# Wherever `pay` or `fee` stands in a key's value or a reply, it is not the automation.
TEXTS = {
    "project.yaml": """
        name: p
        connections: {model: {type: openai, url: "http://127.0.0.1:9", model: m}}
    """,
    "actions/pay/action.yaml": """
        tier: irreversible
        inputs: {what: {type: String}}
        simulate: {collection: payments, operation: create}
    """,
    "actions/look/action.yaml": "tier: read-only",
    "action-sets.yaml": "pay: [{call: pay, with: {what: pay}}]  # the set keeps its name\n",
    "rulesets/fee/ruleset.yaml": "rules: [{name: fee, then: [{set: {kind: fee}}]}]",
    "rulesets/main/ruleset.yaml": """
        rules:
          - name: first
            then:
              - run: "fee"  # quoted
              - call: look
              - do: pay
            else: {call: pay}
        invariants:
          - name: pays
            expected: {capabilities: {required: pay}, rules: {matched: [fee/fee]}}
    """,
    "rulesets/main/tests/_defaults.yaml": "mocks: [{action: look, outputs: {call: pay}}]",
    "rulesets/main/tests/main.yaml": """
        caseId: pay
        expected:
          rules: {matched: [first, fee/fee]}
          calls: [{name: &it pay, with: {what: *it}}]
          callOrder: [look, pay]
          facts: {calls.1.name: pay, rules: {contains: fee/fee}, context.kind: fee}
          records: {sameAsAfter: [{call: pay, with: {what: pay}}]}
        ---
        caseId: fails
        expected: {capabilities: {forbidden: [pay]}}
        ---
        caseId: fails-too
        expected: {facts: {calls.1.name: {notIn: [pay]}}}
    """,
    "assistants/bot/assistant.yaml": """
        connection: model
        instructions: Use pay with care.
        tools: &tools [pay, look, fee]
        variants: {same: {tools: *tools}, small: {tools: [pay]}}
    """,
    "assistants/bot/tests/_defaults.yaml": """
        mocks: [{model: [{call: look}, {reply: pay}]}, {action: look, outputs: {}}]
    """,
    BOT_CASES: """
        caseId: approved
        input: {message: pay}
        mocks: [{model: [{call: pay, with: {what: pay}}, {reply: pay}]}]
        approvals: [{when: {capability: pay}, value: true}]
        expected: {usedTool: pay, contains: pay}
        ---
        caseId: stopped
        input: {message: pay}
        mocks: [{model: [{call: pay, with: {what: pay}}, {reply: pay}]}]
        expected: {facts: {waiting.key: pay}}
    """,
    "assistants/bot/tests/list.yaml": "- {utterance: pay, expect: {notUsedTool: [LOOK]}}",
    "assistants/bot/tests/sheet.csv": (
        'message;expected.capabilities.forbidden;expected.contains\r\npay;"pay, look";pay\r\n'
    ).encode("utf-16"),
}
FILES = {path: as_bytes(text) for path, text in TEXTS.items()}


def renamed(files, old, new):
    return plan_rename(files, RenameRequest(old, new)).apply(files)


def verdicts(files, names=None):
    project, cases, problems = validate(files)
    assert problems == []
    return {
        ((names or {}).get(each.automation, each.automation), each.case_id): (
            each.verdict,
            [row.status for row in each.rows],
        )
        for each in run_suite(project, cases, RunOptions())
    }


def test_the_sample_has_cases_that_pass_and_cases_that_fail():
    passed = {case for (_, case), (verdict, _) in verdicts(FILES).items() if verdict == "passed"}
    assert passed == {"pay", "approved", "stopped"}


@pytest.mark.parametrize("seed", range(12))
def test_any_series_of_renames_gives_the_same_verdicts_and_can_be_followed(seed):
    chance, files = random.Random(seed), FILES
    now = {name: name for name in validate(FILES).project.automations}
    for _ in range(5):
        first = chance.choice(sorted(now))
        free = {"pay", "fee", "null", "007", "maksu-ä", "v1.10", "Other_"} - set(now.values())
        new = chance.choice(sorted(free))
        files, now[first] = renamed(files, now[first], new), new
    assert verdicts(files) == verdicts(FILES, now)
    moved = {old: new for old, new in now.items() if old != new}
    assert new_names(FILES, files, now) == moved
    assert new_names(files, FILES, now.values()) == {new: old for old, new in moved.items()}


@pytest.mark.parametrize("example", example_names())
def test_every_automation_of_an_example_can_be_renamed_and_named_back(example):
    files = example_files(example)
    for name in validate(files).project.automations:
        back = renamed(renamed(files, name, "interim"), "interim", name)
        assert back.pop("renames.yaml") and back == files


def test_only_uses_change_and_comments_quotes_aliases_and_encodings_stay():
    files = renamed(renamed(FILES, "pay", "send"), "fee", "levy")
    assert files["action-sets.yaml"] == FILES["action-sets.yaml"].replace(
        b"call: pay", b"call: send"
    )
    assert b'- run: "levy"  # quoted' in files["rulesets/main/ruleset.yaml"]
    assert b"&tools [send, look, levy]" in files["assistants/bot/assistant.yaml"]
    assert b"{tools: *tools}" in files["assistants/bot/assistant.yaml"]
    sheet = files["assistants/bot/tests/sheet.csv"].decode("utf-16")
    assert sheet.endswith("pay;send, look;pay\r\n")


def test_what_does_not_use_it_keeps_its_hash():
    def hashed(files):
        return content_hash(validate(files).project, files, "fee")

    assert hashed(renamed(FILES, "pay", "send")) == hashed(FILES)


def test_prose_code_and_recordings_are_listed():
    files = FILES | {
        "actions/pay/run.py": b"x = 1\nNAME = 'pay'\n",
        "assistants/bot/recordings/a.json": b"{}",
    }
    listed = plan_rename(files, RenameRequest("pay", "send")).places_to_check()
    assert {
        ("assistants/bot/assistant.yaml", 2),
        ("actions/send/run.py", 2),
        ("assistants/bot/recordings/a.json", 1),
    } <= {(each.file, each.line) for each in listed}


def test_an_agents_path_follows_its_folder():
    agent = b"name: p\nconnections: {model: {type: python, agent: 'a:b', path: ./assistants/bot/x}}"
    files = {"project.yaml": agent, "assistants/bot/assistant.yaml": b"connection: model"}
    assert b"path: ./assistants/aide/x}" in renamed(files, "bot", "aide")["project.yaml"]


@pytest.mark.parametrize(
    ("new", "expected", "message"),
    [
        ("FEE", "{}", "taken by rulesets/fee"),
        ("bot", "{}", "taken by assistants/bot"),
        ("pay", "{}", "already called"),
        ("a/b", "{}", "cannot be its name"),
        ("ask_user", "{}", "built-in tool"),
        ("wipe", "{blocked: wipe}", "would come to mean pay"),
        ("overlook", "{notUsedTool: look}", "would then also be a part"),
    ],
)
def test_a_collision_is_refused(new, expected, message):
    case = f"---\ncaseId: c\ninput: {{message: m}}\nexpected: {expected}\n"
    with pytest.raises(ProblemsError, match=message):
        renamed(FILES | {BOT_CASES: FILES[BOT_CASES] + case.encode()}, "pay", new)
