import pytest

from tests.fixtures.helpdesk import helpdesk, model
from tests.fixtures.loopback import loopback

SUPPORT = {"actor": {"roles": ["support"]}}


@pytest.fixture
def project(make_project):
    with loopback(model) as server:
        yield make_project("desk", {path: t.encode() for path, t in helpdesk(server.url).items()})


def test_a_waiting_turn_is_saved_with_its_inputs_from_a_chat_and_from_one_run(api, project):
    helper = f"automations/{project.automations.get(name='helper').pk}"
    chat = "chats/" + api("POST", f"{helper}/chats", SUPPORT, expect=201)["id"]
    api("POST", f"{chat}/turns", {"message": "Refund A-17"})
    api("POST", f"{chat}/cases", {"caseId": "chat", "pinInputs": ["refund"]}, expect=201)
    once = SUPPORT | {"message": "Refund A-17", "pinInputs": ["refund"]}
    api("POST", f"{helper}/sandbox-runs", once, expect=400)
    api("POST", f"{helper}/sandbox-runs", once | {"saveAs": "once"})
    saved = api("GET", "projects/desk/files")["files"]["assistants/helper/tests/saved.yaml"]
    assert saved.count("blocked: [refund]") == saved.count("{orderId: A-17}") == 2
