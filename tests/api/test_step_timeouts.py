from datetime import timedelta

import pytest
from django.utils import timezone

from tests.fixtures.loopback import loopback
from tests.fixtures.orders import SHIP, counted, orders, ruleset, serve, shop_answer
from workbench.apps.accounts.errors import Conflict
from workbench.apps.executions.claims import fresh
from workbench.apps.executions.models import Execution
from workbench.apps.executions.queries import waiting_for
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute
from workbench.apps.runs.work.sweeper import sweep
from workbench.core.formats.loading import load_project

RULES = "rulesets/review/ruleset.yaml"


def loaded(timeout):
    asks = ruleset(f"{{human: manager, timeout: {timeout}}}")
    return load_project({"project.yaml": b"format: 1\nname: a\n", RULES: asks.encode()})


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90", 90),
        ("30 minutes", 1800),
        ("48h", 172_800),
        ("1.5 Days", 129_600),
        ("1 week", 604_800),
    ],
)
def test_a_timeout_is_written_as_people_say_it(text, seconds):
    assert loaded(text).rulesets["review"].rules[0].then[0].timeout == seconds


@pytest.mark.parametrize("text", ["0", "-5", "soon", "2 months", "400 days", "true"])
def test_another_timeout_is_a_problem_with_an_example(text):
    [problem] = loaded(text).problems
    assert (problem.file, problem.line) == (RULES, 4) and "3 days" in problem.message


@pytest.fixture
def remote():
    with loopback(shop_answer) as server:
        yield server


@pytest.fixture
def start(make_project, remote, owner):
    steps = ruleset("{human: manager, timeout: 2 hours}", SHIP, "{human: packer}")
    project = make_project("orders", orders(remote.url) | {RULES: steps.encode()})
    serve(owner, project)
    review = project.automations.get(name="review")
    return lambda: execute(owner, review, "dev", {"order": "A"}, "key")


def test_an_answer_in_time_counts_and_the_next_step_has_its_own_limit(start, owner, api, client):
    waiting = start()
    sweep()
    assert timedelta(minutes=110) < fresh(waiting).due_at - timezone.now() <= timedelta(hours=2)
    assert api("GET", f"executions/{waiting.pk}")["waiting"]["expiresAt"]
    client.force_login(owner.user)
    assert "times out in" in client.get(waiting.path).text
    assert "times out in" in client.get("/inbox").text
    answered = answer_step(owner, waiting, {}, 1)
    assert (answered.waiting_name, answered.due_at) == ("packer", None)


@pytest.mark.parametrize("first", ["sweeper", "retry", "answer"])
def test_a_step_that_timed_out_is_no_answer(first, start, owner, remote, api, client):
    waiting = start()
    Execution.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    assert waiting_for(owner) == []
    if first != "answer":
        (sweep if first == "sweeper" else start)()
        assert fresh(waiting).status == "timed-out"
    with pytest.raises(Conflict, match="too late"):
        answer_step(owner, waiting, {"approved": True}, 1)
    assert api("POST", f"executions/{waiting.pk}/resume", expect=500)["status"] == "timed-out"
    assert (waiting.effects.count(), counted(remote)) == (0, {})
    client.force_login(owner.user)
    page = client.get(waiting.path).text
    assert "Nobody answered manager in time" in page and "Save as test" not in page
