from datetime import timedelta

import pytest
from django.utils import timezone

from tests.fixtures.loopback import completion, loopback
from tests.fixtures.orders import counted, orders, serve, shop_answer
from tests.fixtures.shipping import rewrite
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid
from workbench.apps.executions.claims import Claim, fresh
from workbench.apps.executions.models import Execution
from workbench.apps.executions.queries import monthly_count, waiting_for
from workbench.apps.executions.services import execute as executing
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.resume_execution import resume_execution
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.runs.services.sandbox_run import draft_case, sandbox_run
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.work.sweeper import sweep

BOTH = {"/charge/A": 1, "/ship/A": 1}
CHARGED = {"/charge/A": 1}


@pytest.fixture
def remote():
    with loopback(shop_answer) as server:
        yield server


@pytest.fixture
def project(make_project, remote, owner):
    made = make_project("orders", orders(remote.url))
    serve(owner, made)
    return made


@pytest.fixture
def run(project, owner):
    def start(name, key="", environment="dev", **context):
        automation = project.automations.get(name=name)
        return executing.execute(owner, automation, environment, {"order": "A"} | context, key)

    return start


def let_claims_lapse():
    Execution.objects.exclude(due_at=None).update(due_at=timezone.now() - timedelta(seconds=1))


@pytest.fixture
def before(monkeypatch):
    """Do something just before the journal's `nth` intent or answer, once."""

    def hook(method, nth, happen):
        real, calls = getattr(Claim, method), []

        def wrapped(self, *arguments):
            calls.append(arguments)
            if len(calls) == nth:
                happen()
            real(self, *arguments)

        monkeypatch.setattr(Claim, method, wrapped)

    return hook


def die():
    raise SystemExit


def test_it_runs_the_release_for_real_and_never_the_draft(run, remote, owner, project):
    rewrite(owner, project, "rulesets/fulfil/ruleset.yaml", b"edition: 1", b"edition: 2")
    done = run("fulfil")
    assert (done.status, done.errors) == ("completed", [])
    assert done.observed.context == {"order": "A", "receipt": "r-1", "edition": 1}
    assert [call.how for call in done.observed.calls] == ["live", "live"]
    assert [effect.answer for effect in done.effects.order_by("step")] == done.observed.journal
    assert counted(remote) == BOTH


def test_a_rule_set_that_left_the_draft_is_still_served(run, owner, project):
    edit_files(owner, project, lambda draft: {"rulesets/label/ruleset.yaml": None})
    assert run("label").observed.context == {"order": "A", "label": "a", "dry": False}


def test_what_is_not_released_there_is_refused(run, owner, project):
    edit_files(owner, project, lambda draft: {"rulesets/new/ruleset.yaml": b"rules: []\n"})
    with pytest.raises(Conflict, match="Nothing is released in pro"):
        run("fulfil", environment="pro")
    with pytest.raises(Conflict, match="release 1, which does not have new"):
        run("new")
    with pytest.raises(Invalid, match="no environment named moon"):
        run("fulfil", environment="moon")
    with pytest.raises(Invalid, match="not a rule set"):
        run("charge")
    assert monthly_count(owner, project) == 0


def test_faults_end_it_where_they_happen(run, remote):
    unbuilt, no_input = run("unbuilt"), run("fulfil", order=None)
    assert (unbuilt.status, no_input.status, remote.seen) == ("error", "failed", [])
    assert "someday is only declared" in unbuilt.errors[0]
    remote.answer = lambda seen: (503, b"busy")
    refused = run("fulfil")
    assert (refused.status, counted(remote)) == ("failed", CHARGED)
    assert refused.errors == ["charge failed: The server answered 503: busy"]


def test_a_request_without_a_reply_is_not_repeated(run, remote):
    remote.answer = lambda seen: lambda sock: None
    lost = run("fulfil", "k")
    assert lost.status == "error"
    assert "may have had its effect" in lost.message
    assert (run("fulfil", "k").pk, counted(remote)) == (lost.pk, CHARGED)


def test_a_missing_output_is_one_warning(run, remote):
    remote.answer = lambda seen: b"OK"
    assert run("fulfil").observed.warnings == [
        "charge declares the output receipt, but did not give it."
    ]


def test_secrets_are_sent_and_never_stored(run, remote, owner, project):
    set_secret(owner, project, "SHOP", "hunter2-token")
    remote.answer = lambda seen: {"receipt": seen.headers["Authorization"]}
    done = run("fulfil")
    assert remote.seen[0].headers["Authorization"] == "hunter2-token"
    assert done.observed.context["receipt"]
    assert "hunter2" not in str([*Execution.objects.values(), *done.effects.values()])


def test_human_steps_wait_and_resume_on_the_pinned_release_and_clock(
    run, remote, owner, teammate, viewer, project, monkeypatch
):
    waiting = run("review")
    (step,) = waiting_for(teammate)
    assert (step.execution, step.name, step.prompt, step.step) == (waiting, "manager", "Ship A?", 2)
    assert (waiting.errors, waiting_for(viewer), counted(remote)) == ([], [], CHARGED)
    rewrite(owner, project, "rulesets/review/ruleset.yaml", b"edition: 1", b"edition: 2")
    serve(owner, project)
    tomorrow = timezone.now() + timedelta(days=1)
    monkeypatch.setattr(timezone, "now", lambda: tomorrow)

    assert answer_step(teammate, waiting, {"approved": True}, 2).waiting_name == "packer"
    with pytest.raises(Conflict, match="ted has already answered manager"):
        answer_step(owner, waiting, {"approved": False}, 2)
    with pytest.raises(Conflict, match="waits at step 4"):
        answer_step(owner, waiting, {}, 5)
    done = answer_step(owner, waiting, {}, 4)
    context = done.observed.context
    assert (done.status, context["approved"], context["edition"]) == ("completed", True, 1)
    assert context["before"] == context["after"] == waiting.as_of
    assert (counted(remote), waiting_for(owner)) == (BOTH, [])


def test_the_model_is_asked_once_however_often_it_resumes(run, remote, owner):
    remote.answer = lambda seen: completion("Yes.") if "chat" in seen.target else {}
    done = answer_step(owner, run("triage"), {}, 2)
    assert (done.status, done.observed.rules) == ("completed", ["urgent"])
    assert counted(remote) == {"/chat/completions": 1, "/ship/A": 1}


def test_a_cancelled_one_takes_no_answer_and_an_ai_gives_none(run, remote, owner, ai):
    waiting = run("review")
    with pytest.raises(Forbidden, match="An AI never"):
        answer_step(ai, waiting, {}, 2)
    with pytest.raises(Invalid):
        answer_step(owner, waiting, ["yes"], 2)
    assert cancel_execution(owner, waiting).status == "cancelled"
    with pytest.raises(Conflict, match="cancelled"):
        answer_step(owner, waiting, {}, 2)
    assert (counted(remote), waiting_for(owner)) == (CHARGED, [])
    with pytest.raises(Conflict, match="completed"):
        cancel_execution(owner, run("fulfil"))


def test_a_key_names_one_request(run, remote):
    first = run("fulfil", "k", x=1, y=2)
    assert run("fulfil", "k", y=2, x=1).pk == first.pk
    for other in {"x": 2, "y": 2}, {"x": 1, "y": 2, "environment": "tst"}:
        with pytest.raises(Conflict, match="another environment or context"):
            run("fulfil", "k", **other)
    assert counted(remote) == BOTH
    assert len({first.pk, run("fulfil").pk, run("fulfil").pk}) == 3


@pytest.mark.parametrize("swept", [True, False])
def test_a_retry_goes_on_after_a_death_between_effects(run, remote, before, swept):
    before("intend", 2, die)
    with pytest.raises(SystemExit):
        run("fulfil", "k")
    let_claims_lapse()
    if swept:
        sweep()
        assert Execution.objects.get().status == "stalled"
    done = run("fulfil", "k")
    assert (done.status, done.errors, counted(remote)) == ("completed", [], BOTH)


def test_an_answer_survives_a_death_right_after_it(run, remote, before, owner):
    waiting = run("review")
    before("intend", 1, die)
    with pytest.raises(SystemExit):
        answer_step(owner, waiting, {"approved": True}, 2)
    let_claims_lapse()
    resumed = resume_execution(owner, waiting)
    assert (resumed.waiting_name, resumed.observed.context["approved"]) == ("packer", True)
    assert counted(remote) == BOTH


def test_a_death_inside_an_effect_is_final(run, remote, before, owner):
    before("answer", 1, die)
    with pytest.raises(SystemExit):
        run("fulfil", "k")
    sweep(everything=True)
    assert Execution.objects.get().status == "running"
    let_claims_lapse()
    sweep()
    broken = Execution.objects.get()
    assert (broken.status, "during charge" in broken.message) == ("interrupted", True)
    assert run("fulfil", "k").status == resume_execution(owner, broken).status == "interrupted"
    assert counted(remote) == CHARGED


def test_a_retry_leaves_a_living_owner_alone(run, remote, before, monkeypatch):
    monkeypatch.setattr(executing, "PATIENCE_SECONDS", 0)
    retries = []
    before("intend", 2, lambda: retries.append(run("fulfil", "k").status))
    assert (run("fulfil", "k").status, retries, counted(remote)) == ("completed", ["running"], BOTH)


@pytest.mark.parametrize(
    ("method", "nth", "status", "effects"),
    [("intend", 2, "completed", BOTH), ("answer", 1, "interrupted", CHARGED)],
)
def test_an_owner_taken_for_dead_doubles_nothing(run, remote, before, method, nth, status, effects):
    before(method, nth, lambda: (let_claims_lapse(), run("fulfil", "k")))
    ended = fresh(run("fulfil", "k"))
    assert (ended.status, counted(remote)) == (status, effects)
    assert all(effect.answer for effect in ended.effects.all())


def test_only_this_months_live_executions_count(run, remote, owner, project, work):
    fulfil = project.automations.get(name="fulfil")
    tests = start_run(owner, project, fulfil)
    work()
    case = draft_case(owner, fulfil, {"caseId": "try", "input": {"context": {"order": "T"}}})
    assert sandbox_run(owner, fulfil, case).result.observed.calls
    assert (tests.results.count(), monthly_count(owner, project), remote.seen) == (1, 0, [])
    old = run("fulfil")
    answer_step(owner, run("review", "k"), {}, 2)
    run("review", "k")
    assert monthly_count(owner, project) == 2
    Execution.objects.filter(pk=old.pk).update(created_at=timezone.now() - timedelta(days=31))
    assert monthly_count(owner, project) == 1
