"""Save as test for a conversation, against a model on loopback whose mind the test changes."""

import pytest
from msgspec.structs import replace

from tests.adapters.worlds import world_of
from tests.core.assistants.assistants import FILES
from tests.fixtures.loopback import completion, loopback
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case, read_cases
from workbench.core.formats.documents import case_document
from workbench.core.model.channels import Channel, in_part
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.capture_chat import ChatPicks, capture_chat, default_chat_picks
from workbench.core.testing.chatting import continue_chat
from workbench.core.testing.runner import RunOptions, run_case

SELLER = {"input": {"message": "Go", "actor": {"roles": ["sales"]}}}
SAVE, PAY = ("crm_save", {"id": "007", "age": 1}), ("pay", {"due": "2026-01-31", "sum": 1.5})
FIND, ASK = ("find", {"id": "007"}), ("ask_user", {"questionKey": "who", "prompt": "Who?"})
MORE = {
    "actions/pay/action.yaml": "tier: irreversible\ninputs: {due: {type: Date}, sum: {type: Number}}",
    "actions/find/action.yaml": FILES["actions/find/action.yaml"]
    + "\noutputs: {name: {type: String}}",
}


class Desk:
    def __init__(self):
        self.responses = []

    def respond(self, seen):
        calls = self.responses.pop(0) if self.responses else None
        return completion(calls=calls) if calls else completion("Done.")

    def run(self, case, *responses):
        """Each response is the calls that the model asks for. With none it replies."""
        self.responses = list(responses)
        return run_case(self.world.project, case, RunOptions(), self.world)

    def saved(self, document, *responses, picks=None, pinned=(), seen=None):
        project = self.world.project
        case = read_case(project, "a", document)
        self.responses, turns = list(responses), []
        for count in range(1, len(case.steps) + 1):
            so_far = replace(case, steps=case.steps[:count])
            turns.append(continue_chat(project, so_far, turns, self.world))
        turns = [replace(each, seen=each.seen | (seen or {})) for each in turns]
        picks = picks or default_chat_picks(project, "a", turns)
        saved = capture_chat(project, case, turns, "new", picks, pinned)
        (written,) = read_cases(project, dict([add_case(project, {}, saved)]), "a", [])
        again = self.run(written, *responses)
        assert again.verdict == "passed", again.message
        assert not any("never used" in warning for warning in again.warnings)
        return saved


@pytest.fixture
def desk():
    desk = Desk()
    with loopback(desk.respond) as server:
        model = {"model": {"type": "openai", "url": server.url, "model": "m"}}
        desk.world, _ = world_of(FILES | MORE, model)
        yield desk


def expected(case):
    return case_document(case)["expected"]


@pytest.mark.parametrize(
    ("document", "call", "state", "blocked", "denied"),
    [
        (SELLER, PAY, "approval-required", "pay", "crm.save"),
        (SELLER, ("r", {}), "approval-required", "pay", "crm.save"),
        (SELLER | {"approvals": [{"value": False}]}, PAY, "rejected", "pay", "crm.save"),
        (SELLER, ("crm_save", {"id": "a"}), "question", "crm.save", "pay"),
        ({"input": {"message": "Go"}}, SAVE, "safe-stop", "crm.save", "pay"),
    ],
)
def test_a_turn_that_a_guard_ended_expects_the_attempt_and_denies_the_rest(
    desk, document, call, state, blocked, denied
):
    wrote = expected(desk.saved(document, [call]))
    assert (wrote["lifecycleState"], wrote["blocked"]) == (state, [blocked])
    assert wrote["capabilities"]["forbidden"] == [denied]


def test_an_attempt_that_the_model_gave_up_is_neither_expected_nor_denied(desk):
    wrote = expected(desk.saved(SELLER, [("crm_save", {"id": "a", "age": -1})], [ASK]))
    assert wrote == {"capabilities": {"forbidden": ["pay"]}, "lifecycleState": "question"}


def test_reading_is_not_denied_but_a_change_is_even_if_a_guard_stops_it(desk):
    case = desk.saved({"input": {"message": "Hi"}})
    assert sorted(expected(case)["capabilities"]["forbidden"]) == ["crm.save", "pay"]
    tried = desk.run(case, [SAVE])
    assert tried.verdict == "failed" and "crm.save" in tried.message


def test_a_change_belongs_to_the_turn_that_made_it(desk):
    case = desk.saved({"steps": [SELLER, SELLER]}, None, [SAVE])
    assert desk.run(case, [SAVE], None, [SAVE]).verdict == "failed"


def test_pinned_inputs_hold_a_call_that_was_made(desk):
    other = ("crm_save", {"id": "7", "age": 1})
    assert desk.run(desk.saved(SELLER, [SAVE]), [other]).verdict == "passed"
    case = desk.saved(SELLER, [SAVE], pinned=["crm.save"])
    assert [desk.run(case, calls).verdict for calls in ([other], [SAVE, other])] == ["failed"] * 2


@pytest.mark.parametrize("approvals", [[], [{"value": True}]], ids=["waits", "approved"])
def test_pinned_inputs_keep_their_types(desk, approvals):
    case = desk.saved(SELLER | {"approvals": approvals}, [PAY], pinned=["pay"])
    assert desk.run(case, [("pay", {"due": "2026-01-30", "sum": 1.5})]).verdict == "failed"
    with pytest.raises(ProblemsError, match="No call of find"):
        desk.saved(SELLER, [PAY], pinned=["find"])


def test_nothing_is_denied_or_counted_where_not_all_calls_were_seen(desk):
    part = in_part("a child agent ran", Channel.CALLS)
    wrote = expected(desk.saved(SELLER, [SAVE], pinned=["crm.save"], seen=part))
    assert (wrote["capabilities"], len(wrote["calls"])) == ({"required": ["crm.save"]}, 1)
    with pytest.raises(ProblemsError, match="pay is not used: a child agent ran"):
        desk.saved(SELLER, [SAVE], picks=ChatPicks(tools=("pay",)), seen=part)


def test_a_model_that_went_on_after_a_stub_still_gives_a_case_that_passes(desk):
    case = desk.saved({"steps": [SELLER, SELLER]}, [FIND], None, [PAY])
    first, second = (step["expected"] for step in case_document(case)["steps"])
    assert (first["capabilities"], second["blocked"]) == ({"required": ["find"]}, ["pay"])


def test_only_the_mocks_that_answered_are_saved(desk):
    mocks = [
        {"action": "find", "when": {"key": "id", "equals": "x"}, "error": "gone"},
        {"action": "find", "outputs": {"name": "Ada"}},
        {"action": "pay"},
    ]
    case = desk.saved(SELLER | {"mocks": mocks}, [FIND], [PAY])
    assert case_document(case)["mocks"] == [mocks[1]]


def test_a_turn_that_failed_is_saved_as_one_that_fails(desk):
    assert expected(desk.saved(SELLER, [FIND], [FIND], [FIND]))["errors"] is True


def test_results_in_a_row_and_the_approvals_of_a_chat_are_saved(desk):
    mocks = [
        {"action": "pay", "times": 1, "error": "Busy"},
        {"action": "pay", "outputs": {"returns": ["paid"]}},
    ]
    given = {"mocks": mocks, "approvals": [{"value": True}] * 2}
    wrote = case_document(desk.saved(SELLER | given, [PAY], [PAY]))
    assert {key: wrote[key] for key in given} == given
