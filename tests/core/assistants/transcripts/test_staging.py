import json

import pytest

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES, UNSET
from tests.fixtures.model_logs import said, used
from tests.fixtures.transcripts import as_lines
from workbench.core.assistants.transcripts import read_transcripts
from workbench.core.assistants.transcripts.masking import CARD, IBAN, StandIns, cards_in, ibans_in
from workbench.core.formats.documents import case_document
from workbench.core.testing.capture import capture_transcript

PYTHON = {"model": {"type": "python", "agent": "shop:agent"}}
REMOTE = {"model": {"type": "http", "url": "http://127.0.0.1:9"}}


def saved(record, connections=UNSET, more=None):
    project = world_of(FILES | (more or {}), connections)[0].project
    (transcript,) = read_transcripts([("log", as_lines([record]))]).transcripts
    return case_document(capture_transcript(project, project.automations["a"], transcript, "c"))


def find(told, **inputs):
    return "find", inputs, told


def test_results_are_told_apart_by_the_inputs_that_matter_and_then_by_order():
    why = "it is what the user asked"
    calls = [
        find("packed", shop="s", why=why, id="A"),
        find(KeyError(), shop="s", why=f"{why} too", id="B"),
        find("sent", shop="s", id="A"),
        ("crm_save", {"id": "A"}, "ok"),
        ("crm_save", {"id": "B"}, "ok"),
    ]
    a, b = ({"action": "find", "when": {"key": "id", "equals": each}} for each in "AB")
    assert saved(used(*calls))["mocks"] == [
        a | {"times": 1, "outputs": {"returns": "packed"}},
        a | {"outputs": {"returns": "sent"}},
        b | {"error": "The tool reported an error."},
        {"action": "crm.save", "outputs": {"returns": "ok"}},
    ]


@pytest.mark.parametrize(
    ("told", "answer"),
    [
        ('{"n":1}', {"outputs": {"n": 1}}),
        ("[1,2]", {"outputs": {"returns": [1, 2]}}),
        ('{"a.b":1}', {"outputs": {"returns": {"a.b": 1}}}),
        ('{"n": 1}', {"outputs": {"returns": '{"n": 1}'}}),
        ("6.0", {"outputs": {"returns": "6.0"}}),
        ("", {"outputs": {"returns": ""}}),
        ('{"error": "Gone"}', {"error": "Gone"}),
        ('{"error":"Gone","retry":true}', {"outputs": {"error": "Gone", "retry": True}}),
    ],
)
def test_json_text_is_parsed_only_if_the_model_would_get_the_same_again(told, answer):
    assert saved(used(find(told)))["mocks"] == [{"action": "find"} | answer]


def test_what_is_parsed_depends_on_who_reads_it():
    (mock,) = saved(used(find('{"n":1}')), PYTHON)["mocks"]
    assert mock["outputs"] == {"returns": '{"n":1}'}
    declared = {"actions/find/action.yaml": "tier: soft\noutputs: {n: {type: Number}}"}
    assert saved(used(find('{"n": 1}')), more=declared)["mocks"][0]["outputs"] == {"n": 1}


def test_a_remote_assistant_gets_no_mocks_and_no_approvals():
    assert not saved(used(("pay", {}, "ok")), REMOTE).keys() & {"mocks", "approvals"}


def test_a_tool_that_the_assistant_lacks_and_a_result_that_is_missing_are_named():
    case = saved(used(("fly", {}, "ok"), find([{"type": "image"}]), reply="Done."))
    notes = " ".join(case["metadata"]["notes"])
    assert "mocks" not in case and case["expected"]["capabilities"] == {"required": ["find"]}
    assert "fly has no mock" in notes and "find has no whole result" in notes


def test_approvals_are_saved_as_they_were_decided():
    def asked(id, name, approve):
        request = {"type": "mcp_approval_request", "id": id, "name": name, "arguments": "{}"}
        answer = {"type": "mcp_approval_response", "approval_request_id": id, "approve": approve}
        made = request | {"type": "mcp_call", "id": "m", "approval_request_id": id, "output": "ok"}
        return [request, answer, *[made] * approve]

    items = [said("user", "Go"), *asked("1", "find", True), *asked("2", "pay", False)]
    case = saved({"input": [*items, said("assistant", "Not paid.")]})
    assert case["approvals"] == [
        {"when": {"capability": "find"}, "value": True},
        {"when": {"capability": "pay"}, "value": False},
    ]
    assert case["mocks"] == [{"action": "find", "outputs": {"returns": "ok"}}]
    assert case["expected"] == {"capabilities": {"required": ["find"]}, "blocked": ["pay"]}


def test_a_value_has_one_stand_in_throughout_and_another_value_another():
    told = {
        "mail": "Bo@aalto.test",
        "phone": 442079460958,
        "orderId": "987654321",
        "at": 1775000000,
    }
    case = saved(
        used(
            find("none", id="ada@aalto.test", ref="123456789"),
            find(json.dumps(told), id="bo@aalto.test", ref="123456789"),
            ("pay", {}, "Called +442079460958 on 123456789"),
            message="Order 123456789 of ada@aalto.test or bo@aalto.test, on +44 20 7946 0958",
        )
    )
    assert case["input"]["message"] == (
        "Order 123456789 of user@example.com or user2@example.com, on +1 202 555 0100"
    )
    first, second, paid = case["mocks"]
    assert [m["when"]["equals"] for m in (first, second)] == [
        "user@example.com",
        "user2@example.com",
    ]
    masked = told | {"mail": "user2@example.com", "phone": 12025550100}
    assert second["outputs"] == {"returns": json.dumps(masked)}
    assert paid["outputs"] == {"returns": "Called +12025550100 on 123456789"}


def test_later_cards_and_ibans_are_well_formed_too():
    stand_ins = StandIns()
    given = ["4111111111111111", "5555555555554444", "DE89370400440532013000"]
    cards, second, iban, other = map(stand_ins.text, [*given, "GB82WEST12345698765432"])
    assert (cards, iban) == (CARD, IBAN) and len({cards, second, iban, other}) == 4
    assert any(cards_in(second.replace(" ", ""))) and any(ibans_in(other.replace(" ", "")))
