"""`check` and `jsonSchema`."""

import json
from datetime import UTC, datetime

import pytest

from tests.adapters.worlds import results_in, world_of
from tests.core.assistants.assistants import FILES, FOLDER, TESTS, UNSET, talk
from tests.core.projects import files_of
from tests.fixtures.loopback import loopback
from workbench.adapters.policy import Policy
from workbench.core.analysis.mutation import mutate
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.validation import validate
from workbench.core.testing.runner import RunOptions, run_case

HEAD = "import json, sys\nseen = json.load(sys.stdin)\n"
PASSES = "print(json.dumps({'pass': True}))"
CHAT = """
mocks: [{model: [{reply: One}, {reply: Two}]}]
steps: [{input: {message: a}}, {input: {message: b}}]
"""
RULES = "inputs: {n: {type: Number}}\nrules: [{name: go, then: [{set: {m: 2}}]}]"
OF_RULES = {
    "rulesets/r/ruleset.yaml": RULES,
    "rulesets/r/tests/t.yaml": "caseId: c\nexpected: {check: [python3, tone.py]}",
}


def checked(body, check="[python3, tone.py]", **options):
    more = {f"{FOLDER}/tone.py": HEAD + body}
    return talk(f"{CHAT}expected: {{check: {check}}}", more=more, **options)


def test_it_gets_all_turns_and_its_score_and_reason_are_shown():
    said = "seen['reply'] + '/' + seen['turns'][0]['reply']"
    result = checked(
        f"print('log')\nprint(json.dumps({{'pass': False, 'score': 0.5, 'reason': {said}}}))"
    )
    assert result.verdict == "failed"
    assert result.message == 'the check "python3 tone.py" failed with a score of 0.5: One Two/One'


@pytest.mark.parametrize(
    "body",
    [
        "raise KeyError('tone')",
        f"{PASSES}; sys.exit(1)",
        "pass",
        "print('true')",
        "print(json.dumps({'pass': 'true'}))",
        "print(json.dumps({'pass': 1}))",
        "print(json.dumps({'score': 1}))",
        "print(json.dumps({'pass': True, 'score': 'high'}))",
        f"{PASSES}; sys.stdout.flush(); import time; time.sleep(9)",
    ],
)
def test_one_that_crashes_hangs_or_answers_nonsense_is_an_error(body):
    result = checked(body, "{command: [python3, tone.py], timeout: 1.5}")
    assert result.verdict == "error"
    assert 'The check "python3 tone.py" gave no verdict' in result.message


def test_it_never_passes_where_no_script_runs():
    assert checked(PASSES, policy=Policy(scripts=False)).verdict == "error"
    world, (case,) = world_of(OF_RULES | {"rulesets/r/tone.py": HEAD + PASSES})
    assert run_case(world.project, case, RunOptions()).verdict == "incomplete"
    assert mutate(world.project, world.files, "r", datetime.now(UTC)).killed == 0


@pytest.mark.parametrize("place", ["tone.py", "tests/tone.py"])
def test_a_rule_sets_check_runs_and_its_files_are_in_the_hash(place):
    def hashed(body, files=OF_RULES):
        world, _ = world_of(files | {f"rulesets/r/{place}": body})
        return content_hash(world.project, world.files, "r")

    body = "print(json.dumps({'pass': seen['context']['m'] == 2}))"
    assert results_in(OF_RULES | {f"rulesets/r/{place}": HEAD + body})[0].verdict == "passed"
    assert hashed("a") != hashed("b")
    data = "caseId: c\nmetadata: {expected: {check: true}}\nexpected: {errors: false}"
    without = OF_RULES | {"rulesets/r/tests/t.yaml": data}
    assert hashed("a", without) == hashed("b", without)


@pytest.mark.parametrize(
    ("check", "verdict"),
    [
        ("[python3, tone.py]", "incomplete"),
        ("{command: [python3, tone.py], reads: [reply, calls]}", "incomplete"),
        ("{command: [python3, tone.py], reads: reply}", "passed"),
    ],
)
def test_it_does_not_pass_on_what_was_not_seen(check, verdict):
    files = {
        f"{FOLDER}/assistant.yaml": "connection: bot",
        f"{FOLDER}/tone.py": HEAD + "print(json.dumps({'pass': list(seen) == ['reply']}))",
        TESTS: f"caseId: c\ninput: {{message: Hi}}\nexpected: {{check: {check}}}",
    }
    with loopback(lambda seen: {"reply": "Hello"}) as bot:
        (result,) = results_in(files, {"bot": {"type": "http", "url": bot.url}})
    assert result.verdict == verdict


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ('{"id": 2.0}', "the reply fits the schema"),
        ('```json\n{"id": 2}\n```', "the reply fits the schema"),
        ('{"id": "2"}', "id: it is not of type 'integer'"),
        ("{}", "'id' is a required property"),
        ("Two", "the reply is not JSON"),
    ],
)
def test_a_reply_is_held_to_a_schema(reply, said):
    schema = "{properties: {id: {$ref: '#/$defs/n'}}, required: [id], $defs: {n: {type: integer}}}"
    mocks = f"mocks: [{{model: [{{reply: {json.dumps(reply)}}}]}}]"
    result = talk(f"{mocks}\nexpected: {{jsonSchema: {schema}}}")
    assert said in result.rows[0].message
    assert (result.verdict == "passed") is ("fits" in said)


@pytest.mark.parametrize(
    ("expected", "problem"),
    [
        ("jsonSchema: {type: objekt}", "jsonSchema.type is not JSON Schema"),
        ("jsonSchema: {items: {requried: [a]}}", 'Did you mean "required"'),
        ("jsonSchema: {orderId: {type: string}}", "under properties"),
        ("jsonSchema: {$ref: 'http://127.0.0.1:1/a'}", "leads to nothing"),
        ("jsonSchema: {pattern: '(?=a)'}", "cannot judge a reply"),
        ("jsonSchema: {$schema: 3}", "is not JSON Schema"),
        ("jsonSchema: [a]", "jsonSchema"),
        ("check: python3 tone.py", "a list of words"),
        ("check: []", "a list of words"),
        ("check: {command: [a], reads: prompts}", "reads"),
    ],
)
def test_a_bad_one_is_a_problem_with_its_line(expected, problem):
    more = {"project.yaml": {"name": "p", "connections": UNSET}}
    case = f"caseId: c\nexpected:\n  {expected}"
    (found,) = validate(files_of(more=FILES | more | {TESTS: case}))[2]
    assert (problem in found.message, found.line) == (True, 3), found


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        (f"{FOLDER}/tests/t.csv", "message,expected.check\nHi,tone.py", "A sheet cannot run"),
        (
            "rulesets/r/ruleset.yaml",
            RULES + "\ninvariants: [{name: i, expected: {check: [a]}}]",
            "An invariant runs no script",
        ),
    ],
)
def test_only_a_case_in_yaml_has_a_check(path, text, problem):
    more = {"project.yaml": {"name": "p", "connections": UNSET}}
    assert problem in validate(files_of(more=FILES | more | {path: text}))[2][0].message
