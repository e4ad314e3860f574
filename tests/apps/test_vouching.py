"""What was shown or run is all that an approval or a green run stands for."""

import pytest

from tests.fixtures.loopback import completion, loopback
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.runs.queries.cases import list_cases
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.services.save_chat import save_chat
from workbench.apps.runs.services.say import answer, say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.capture_chat import ChatPicks


@pytest.fixture
def assistant_on(make_project):
    def make(server):
        files = {
            "project.yaml": f"name: p\nconnections:\n  m: {{type: openai, url: '{server.url}', model: small}}\n",
            "actions/refund/action.yaml": "tier: irreversible",
            "assistants/a/assistant.yaml": "connection: m\ntools: refund",
            "assistants/a/tests/t.yaml": "{caseId: c, input: {message: Hi}, expected: {contains: hello}}",
        }
        return make_project(
            "p", {path: text.encode() for path, text in files.items()}
        ).automations.get(name="a")

    return make


@pytest.mark.parametrize(
    ("old", "new", "state"),
    [(b"small", b"large", "stale"), (b"name: p", b"name: p  # ours", "green")],
)
def test_another_model_makes_a_green_run_stale(assistant_on, owner, work, old, new, state):
    with loopback(lambda seen: completion("Hello")) as server:
        assistant = assistant_on(server)
        start_run(owner, assistant.project, assistant)
        work()
    edit_files(
        owner,
        assistant.project,
        lambda draft: {"project.yaml": draft.files["project.yaml"].replace(old, new)},
    )
    assert standing(owner, assistant).state == state
    assert list_cases(owner, assistant).get().stale is (state == "stale")


def test_approving_one_call_does_not_approve_another(assistant_on, owner):
    wishes = (completion(calls=[("refund", {"amount": amount})]) for amount in (10, 100))
    with loopback(lambda seen: next(wishes, completion("Done"))) as server:
        chat = start_chat(owner, assistant_on(server), Opening())
        assert say(owner, chat, "Refund me").observed.waiting.inputs == {"amount": 10}
        assert answer(owner, chat, True).observed.waiting.inputs == {"amount": 100}
        assert answer(owner, chat, True).observed.reply == "Done"


def test_a_chat_is_not_saved_without_what_was_picked(assistant_on, owner):
    with loopback(lambda seen: completion("Sorry")) as server:
        chat = start_chat(owner, assistant_on(server), Opening())
        say(owner, chat, "Hi")
    with pytest.raises(ProblemsError, match="Billing"):
        save_chat(owner, chat, "new", ChatPicks(topics=("Billing",)))
