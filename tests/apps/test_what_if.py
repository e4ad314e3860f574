"""What if on an assistant, through REST, MCP and the panel's form."""

import pytest

from tests.fixtures.loopback import loopback
from tests.fixtures.stored import Stored
from tests.fixtures.variants import DEFINITION, clerk, obedient
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.runs.services.save_variant import save_variant
from workbench.core.model.problems import ProblemsError
from workbench.mcp.catalogue import call

CASE = {"name": "clerk", "case": "hats"}


@pytest.fixture
def remote():
    with loopback(obedient()) as server:
        yield server


@pytest.fixture
def assistant(make_project, remote):
    files = clerk(remote.url)
    files[DEFINITION] += "  short: {description: Hasty, maxSteps: 2}\n"
    project = make_project("store", {path: text.encode() for path, text in files.items()})
    return project.automations.get(name="clerk")


def test_rest_says_where_the_conversations_part_and_refuses_an_unseen_key(assistant, owner, client):
    def ask(**changes):
        url, key = f"/api/v1/automations/{assistant.pk}/what-if", create_key(owner).secret
        body = {"case": "hats", **changes}
        return client.post(url, body, "application/json", headers={"X-API-KEY": key})

    found = ask(variant="exact").json()
    assert found["verdicts"] == {"baseline": "failed", "modified": "passed"}
    assert found["parting"]["modified"] == [
        {"turn": 1, "kind": "reply", "text": "Yes, within 30 days."}
    ]
    assert ask(message="And boots?", actor={"id": "ada"}).json()["parting"]["shared"] == []
    assert "may be chance" in ask(variant="far").json()["notes"][0]
    refused = ask(set={"message": "Hi"})
    assert refused.status_code // 100 == 4 and "in a request, message" in refused.text


def test_an_ai_tries_instructions_but_no_variant_that_it_may_not_start(assistant, ai, remote):
    assert "+ reply: No." in call(ai, "what_if", CASE | {"instructions": "Say no."}).text
    assert "An AI never starts" in call(ai, "what_if", CASE | {"variant": "own"}).text
    assert "allowAiKeys" in call(ai, "what_if", CASE | {"variant": "far"}).text
    assert all("messages" in seen.json for seen in remote.seen)


def test_the_panel_refuses_instructions_for_an_agent(assistant, owner, client, remote):
    client.force_login(owner.user)
    form = {"case": "hats", "variant": "own", "instructions": "Say no."}
    answer = client.post("/p/store/clerk/what-if", form)
    assert "never gets these instructions" in answer.text and not remote.seen


def test_a_saved_variant_has_the_other_settings_of_the_one_that_was_compared(assistant, owner):
    save_variant(owner, assistant, "shorter", "Be brief.\nSay: no # really\n", like="short")
    saved = Stored(owner, assistant.project)[DEFINITION].partition("shorter:")[2]
    assert "maxSteps: 2" in saved and "Say: no # really" in saved and "Hasty" not in saved
    for name, refusal in ("curt", Conflict), ("Base", Conflict), (" ", Invalid):
        with pytest.raises(refusal):
            save_variant(owner, assistant, name, "Be brief.")
    with pytest.raises(ProblemsError, match="never gets these instructions"):
        save_variant(owner, assistant, "coded", "Be brief.", like="own")
