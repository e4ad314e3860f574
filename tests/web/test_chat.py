"""An assistant's pages, against a model on loopback."""

import re

import pytest

from tests.fixtures.helpdesk import helpdesk, model
from tests.fixtures.loopback import loopback
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.runs import models
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.services.suggest_test import suggest_test

LIVE = """\
caseId: two-turns
repeat: {times: 2}
steps:
  - input: {message: Hello}
    expected: {contains: hello}
  - input: {message: 'Can I return it?'}
    expected: {contains: never}
"""


@pytest.fixture
def served_model():
    with loopback(model) as server:
        yield server


@pytest.fixture
def make(make_project, client, owner):
    client.force_login(owner.user)
    return lambda files: make_project("desk", {path: text.encode() for path, text in files.items()})


@pytest.fixture
def project(make, served_model):
    return make(helpdesk(served_model.url, LIVE))


@pytest.fixture
def run_of(owner, project, work):
    def run(name):
        started = start_run(owner, project, project.automations.get(name=name))
        work()
        return started

    return run


def hidden(page):
    return dict(re.findall(r'type="hidden" name="(chat|shown)" value="([^"]*)"', page.text))


def test_a_result_reads_turn_by_turn_with_tokens_and_cost(client, run_of):
    run = run_of("helper")
    page = client.get(f"{run.path}/results/1").text
    _, first, second = page.split('<section class="turn')
    assert "&lt;b&gt;Hello&lt;/b&gt;" in first and "never" not in first
    assert "Cited returns.md" in second and "never" in second
    for shown in page, client.get(run.path).text:
        assert "tokens 600 in, 60 out · cost 0.0018" in shown
        assert "0 of 2 repeats passed" in shown


def test_only_an_owner_sees_the_prompt_trace(client, run_of, owner, teammate):
    url = f"{run_of('helper').path}/results/1"
    for actor, sees in (owner, True), (teammate, False):
        client.force_login(actor.user)
        said = client.post("/p/desk/helper/say", {"message": "Hello"})
        for page in client.get(url), said:
            assert ("Help customers." in page.text) is sees


def test_a_row_that_cannot_be_judged_looks_like_no_pass(client, run_of):
    page = client.get(f"{run_of('far').path}/results/1").text
    assert 'aria-label="Cannot be judged"' in page
    assert "mark good" not in page


def test_a_turn_says_what_was_not_seen_only_where_it_matters(client, project, run_of):
    why = "the assistant said nothing of its tools"
    assert f"This may not be all: {why}." in client.post("/p/desk/far/say", {"message": "Hi"}).text
    assert "may not be all" not in client.post("/p/desk/helper/say", {"message": "Hello"}).text
    result = client.get(f"{run_of('far').path}/results/1").text
    assert why in result and "may not be all" not in result  # its row says so


def test_real_tools_are_announced_and_a_saved_chat_does_not_use_them_again(client, project):
    assert "Its tools are real" in client.get("/p/desk/far/").text
    assert "Its tools are real" not in client.get("/p/desk/helper/").text
    assert "The tools of far are real" in client.get("/p/desk/").text
    said = client.post("/p/desk/far/say", {"message": "Hi"})
    form = hidden(said) | {"case-id": "hi", "contains": "afar"}
    assert client.post("/p/desk/far/save-chat", form).status_code == 204
    assert not models.TestRun.objects.exists()


def test_with_no_model_the_chat_says_what_to_set_and_where(client, make):
    make(helpdesk("${MODEL_URL}"))
    page = client.get("/p/desk/helper/?tab=runner").text
    assert "needs MODEL_URL" in page and "Open Settings" in page
    assert "needs MODEL_URL" not in client.get("/p/desk/helper/?tab=runner&case=greets").text


def test_a_page_left_behind_approves_nothing(client, project):
    def say(**form):
        return client.post("/p/desk/helper/say", form)

    old = hidden(say(message="Refund A-17", roles="support"))
    new = hidden(say(message="Refund A-17, really", **old))
    assert say(do="approve", **old).status_code == 409
    assert say(do="answer", answer="yes", **new).status_code == 409
    assert "It is refunded." in say(do="approve", **new).text


def test_a_suggestion_opens_with_its_message_and_runs_only_when_told(
    client, project, ai, served_model
):
    suggestion = suggest_test(ai, project, "assistant", "helper", {"message": "Hello you"})
    dialog = client.get(f"/p/desk/helper/test?suggestion={suggestion.pk}").text
    assert "Hello you</textarea>" in dialog and not served_model.seen
    form = {"key": "message", "text": "Hello me", "kept": "", "type": "String"}
    form = {f"test.input.{name}": value for name, value in form.items()}
    page = client.post("/p/desk/helper/run-test", form | {"suggestion": suggestion.pk}, follow=True)
    assert "Hello me" in page.text and "&lt;b&gt;Hello" in page.text


def test_what_if_is_offered_beside_a_case_and_not_in_the_runner(client, project):
    assert "What if" in client.get("/p/desk/helper/?tab=tests&case=two-turns").text
    assert "What if" not in client.get("/p/desk/helper/?tab=runner").text


def test_only_the_starters_pages_renew_an_identity(client, make, owner, teammate, served_model):
    files = helpdesk(served_model.url)
    files["project.yaml"] = files["project.yaml"].replace("http, ", "http, identity: starter, ")
    project = make(files)
    run = start_run(owner, project, project.automations.get(name="far"))
    for actor, renews in (teammate, False), (owner, True):
        client.force_login(actor.user)
        for url in run.path, "/p/desk/", "/p/desk/far/":
            assert (f"{run.path}/renew-identity" in client.get(url).text) is renews
        before = run.identity_until
        client.post(f"{run.path}/renew-identity")
        run.refresh_from_db()
        assert (run.identity_until > before) is renews


def test_the_project_page_links_to_unaccepted_files(client, project, ai):
    assert "/p/desk/unaccepted" not in client.get("/p/desk/").text
    save_files(ai, project, project.revision, {"actions/refund/notes.txt": b"new"})
    assert "/p/desk/unaccepted" in client.get("/p/desk/").text


def test_the_strips_header_is_not_green_above_a_newer_failure(client, make, owner, work):
    crash = "tier: read-only\nhttp: {connection: bot, method: GET, path: /}\n"
    with loopback(lambda seen: (404, {})) as server:
        project = make(helpdesk(server.url) | {"actions/crash/action.yaml": crash})

        def header():
            work()
            page = client.get("/p/desk/helper/regions").text
            return page[page.index('id="progress"') : page.index('id="entries"')]

        start_run(owner, project, project.automations.get(name="helper"))
        assert "mark good" in header()
        run_action(owner, project.automations.get(name="crash"), {})
        assert "good" not in header() and "crash" in header()
