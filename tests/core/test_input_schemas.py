"""An action whose inputs are a JSON Schema."""

import json

import pytest

from tests.core.projects import files_of, problems_of, results_of
from tests.fixtures.loopback import loopback
from workbench.core.assistants.tools import Tools
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import to_json

ACTION = "actions/find/action.yaml"
SCHEMA = {
    "type": "object",
    "properties": {
        "id": {"$ref": "#/$defs/Id"},
        "since": {"anyOf": [{"type": "string", "format": "date"}, {"type": "null"}]},
        "page.size": {"type": "integer", "maximum": 50},
        "code": {"type": ["integer", "string"]},
        "note": {"type": "string", "nullable": True, "pattern": "^(?!x)"},
        "price": {"type": "number", "multipleOf": 0.01},
        "where": {"type": "object", "properties": {"or": {"$ref": "#/properties/where"}}},
    },
    "required": ["id", "since"],
    "additionalProperties": False,
    "$defs": {"Id": {"type": "string", "pattern": "^C-", "description": "A customer"}},
}
NEEDED = {"id": "C-1", "since": None}


def desk(schema=SCHEMA, **case):
    files = {
        "project.yaml": "name: p\nconnections: {m: {type: openai, model: m}}",
        ACTION: json.dumps({"tier": "read-only", "inputSchema": schema}),
        "assistants/a/assistant.yaml": "connection: m\ntools: [find]",
    }
    whole = {"caseId": "c", "input": {"message": "Hi"}, "expected": {"contains": "ok"}} | case
    return files | {"assistants/a/tests/t.yaml": json.dumps(whole)}


def calling(inputs, schema=SCHEMA, **mock):
    script = {"model": [{"call": "find", "with": inputs}, {"reply": "ok"}]}
    mocks = [{"action": "find", "outputs": {"n": 1}, **mock}, script]
    (result,) = results_of(more=desk(schema, mocks=mocks))
    return result


def test_a_model_is_offered_the_schema_as_it_is():
    project = load_project(files_of(more=desk()))
    tools = Tools.of(project, project.automations["a"])
    for offered in (tools.for_models[0]["function"], tools.for_agents[0]):
        assert json.dumps(json.loads(to_json(offered["parameters"]))) == json.dumps(SCHEMA)


def test_its_properties_are_the_declared_inputs():
    inputs = load_project(files_of(more=desk())).actions["find"].inputs
    assert list(inputs) == list(SCHEMA["properties"])
    assert (inputs["id"].description, inputs["page.size"].type_name) == ("A customer", "Integer")
    (problem,) = problems_of(
        more=desk(expected={"calls": [{"name": "find", "with": {"sinse": 1}, "times": 0}]})
    )
    assert '"since"' in problem.message


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"since": "2026-01-31"},
        {"page.size": 5},
        {"code": 7},
        {"code": "7"},
        {"note": None},
        {"note": "text"},
        {"price": 19.99},
        {"where": {"or": {"or": {}}}},
    ],
    ids=str,
)
def test_what_it_allows_is_neither_refused_nor_converted(more):
    (call,) = calling(NEEDED | more).observed.calls
    assert (call.error, json.loads(to_json(call.inputs))) == (None, NEEDED | more)
    assert type(call.inputs["since"]) is type((NEEDED | more)["since"])


@pytest.mark.parametrize(
    ("more", "fault"),
    [
        ({"id": "D-1"}, "id: it does not match '^C-'"),
        ({"page.size": 51}, "page.size: it is greater than the maximum of 50"),
        ({"page.size": 1.5}, "page.size: it is not of type 'integer'"),
        ({"where": {"or": {"or": 1}}}, "where.or.or: it is not of type 'object'"),
        ({"other": 1}, "'other' was unexpected"),
    ],
    ids=str,
)
def test_what_it_forbids_is_blocked(more, fault):
    (call,) = calling(NEEDED | more).observed.calls
    assert call.how == "blocked" and fault in call.error


def test_text_for_a_number_is_converted_and_a_mock_reads_a_dotted_name():
    result = calling(NEEDED | {"page.size": "5"}, when={"key": "page.size", "equals": 5})
    (call,) = result.observed.calls
    assert (call.inputs["page.size"], call.outputs) == (5, {"n": 1})


def test_a_rule_that_calls_it_is_checked_too():
    rules = "rules: [{name: r, then: [{call: find, with: {id: {key: who}, since: null, page.size: 5}}]}]"
    cases = "".join(
        f"---\ncaseId: {who}\ninput: {{context: {{who: {who}}}}}\nexpected: {{errors: false}}\n"
        for who in ("C-1", "D-1")
    )
    results = results_of(rules, cases, {ACTION: desk()[ACTION]})
    assert [each.observed.calls[0].error for each in results] == [
        None,
        "id: it does not match '^C-'",
    ]


def test_a_schema_that_cannot_be_used_is_an_error_and_nothing_is_fetched():
    asked = []
    with loopback(lambda seen: asked.append(seen) or {}) as server:
        for broken in ({"$ref": f"{server.url}/id.json"}, {"$ref": "#/no"}, {"type": "text"}):
            result = calling({"id": 1}, {"properties": {"id": broken}})
            assert result.verdict == "error" and result.message.startswith(ACTION)
    assert asked == []


@pytest.mark.parametrize(
    ("text", "said"),
    [("inputSchema: [a]", "a JSON Schema"), ("inputSchema: {}\ninputs: {}", "either inputs or")],
)
def test_a_misplaced_schema_is_a_problem(text, said):
    (problem,) = problems_of(more={ACTION: f"tier: soft\n{text}"})
    assert said in problem.message
