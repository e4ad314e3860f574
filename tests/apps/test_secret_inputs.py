import json

import pytest
from django.apps import apps
from django.db import connection

from tests.fixtures.loopback import loopback
from tests.fixtures.orders import orders, serve
from tests.fixtures.shipping import rewrite
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.backtests.impact import impact
from workbench.apps.executions.models import Effect, Execution
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.cancel_execution import cancel_execution
from workbench.apps.executions.services.copy_case import copy_case
from workbench.apps.executions.services.execute import execute
from workbench.apps.operations.backups.restoring import reseal_inputs
from workbench.apps.runs.models import ResultDetail
from workbench.apps.runs.queries.action_runs import is_rehearsed
from workbench.apps.runs.queries.results import get_result
from workbench.apps.runs.services.record_try import record_try
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.outside import MASK

CARD, IN_A_CASE = "4242424242424242", "4000056655665556"
GIVEN = {"card": CARD, "cvv": "123", "amount": 123}
RULES = "rulesets/pay/ruleset.yaml"
FILES = {
    RULES: """\
inputs:
  card: {type: String, secret: true}
  cvv: {type: String}
  amount: {type: Number}
rules:
  - name: hold
    then:
      - set: {total: {key: amount}}
      - {call: bill, with: {number: {key: card}, code: {key: cvv}}}
      - {human: manager, outputs: {pin: {type: String, secret: true}}}
      - {call: bill, with: {number: {key: card}, code: {key: pin}}}
""",
    "rulesets/pay/tests/own.yaml": f"""\
caseId: own
input: {{context: {{card: "{IN_A_CASE}"}}}}
mocks: [{{action: bill}}, {{human: manager}}]
expected: {{calls: [{{name: bill, with: {{number: "{IN_A_CASE}"}}, times: 2}}]}}
""",
    "actions/bill/action.yaml": """\
tier: irreversible
inputs: {number: {type: String, secret: true}, code: {type: String, secret: true}}
http: {connection: shop, method: POST, path: "/bill/{number}"}
""",
    "rulesets/sort/ruleset.yaml": """\
inputs: {card: {type: String, secret: true}, cvv: {type: String}, amount: {type: Number}}
rules:
  - name: visa
    when: {key: card, startsWith: "42"}
    then:
      - set: {brand: visa}
      - warn: {expr: '"Sorted " + card'}
""",
}


@pytest.fixture
def remote():
    with loopback(lambda seen: {"receipt": f"for {seen.target}"}) as server:
        yield server


@pytest.fixture
def project(make_project, remote, owner):
    made = make_project("orders", orders(remote.url) | {p: t.encode() for p, t in FILES.items()})
    serve(owner, made)
    return made


@pytest.fixture
def pay(project):
    return project.automations.get(name="pay")


def stored():
    with connection.cursor() as cursor:
        tables = [each._meta.db_table for each in apps.get_models()]
        rows = [cursor.execute(f"SELECT * FROM {each}").fetchall() for each in tables]
    cells = (cell for table in rows for row in table for cell in row)
    return " ".join(str(bytes(c) if isinstance(c, memoryview) else c) for c in cells)


def is_forgotten():
    sealed = (
        Execution.objects.exclude(sealed_inputs=None),
        Effect.objects.exclude(sealed_answer=None),
    )
    return not any(each.exists() for each in sealed)


def test_a_waiting_execution_goes_on_with_values_that_are_stored_masked(owner, pay, remote, client):
    waiting = execute(owner, pay, "dev", GIVEN, "k")
    assert waiting.input == {"card": MASK, "cvv": MASK, "amount": 123}
    assert CARD not in stored() and not is_forgotten()
    done = answer_step(owner, waiting, {"pin": "pin-2468"}, 2)
    assert (done.status, done.observed.context["total"]) == ("completed", 123)
    assert done.observed.context["receipt"] == f"for /bill/{MASK}"
    sent = [(seen.target, json.loads(seen.body)["code"]) for seen in remote.seen]
    assert sent == [(f"/bill/{CARD}", "123"), (f"/bill/{CARD}", "pin-2468")]
    assert execute(owner, pay, "dev", dict(reversed(GIVEN.items())), "k").pk == done.pk
    with pytest.raises(Conflict, match="another environment or context"):
        execute(owner, pay, "dev", GIVEN | {"cvv": "124"}, "k")
    with pytest.raises(Invalid, match="only stands for a secret"):
        execute(owner, pay, "dev", done.input)
    copy_case(owner, pay.project, str(done.pk))
    client.force_login(owner.user)
    everything = stored() + client.get(done.path).text
    assert CARD not in everything and "pin-2468" not in everything
    assert is_forgotten() and len(remote.seen) == 2


def test_a_cancelled_or_refused_execution_keeps_no_secret(owner, pay):
    cancel_execution(owner, execute(owner, pay, "dev", GIVEN))
    for odd in [CARD], {"DataType": "Date", "Value": CARD}, {"DataType": "Odd", "Value": CARD}:
        assert execute(owner, pay, "dev", {"card": odd}).status == "failed"
    execute(owner, pay, "dev", {"Card": int(CARD)})
    assert CARD not in stored()


def test_impact_replays_only_what_does_not_rest_on_a_secret(owner, project, pay):
    answer_step(owner, execute(owner, pay, "dev", GIVEN), {}, 2)
    sort = project.automations.get(name="sort")
    sorted_out = execute(owner, sort, "dev", GIVEN)
    assert sorted_out.observed.trace[0].outcome == "matched" and CARD not in stored()
    with pytest.raises(Conflict, match="rests on a secret"):
        copy_case(owner, project, str(sorted_out.pk))

    def ending(automation):
        return impact(owner, automation).replays[0].replayed.ending

    assert (ending(pay), ending(sort)) == ("same", "cannot-tell")
    rewrite(owner, project, RULES, b"{key: amount}", b"0")
    assert ending(pay) == "different"
    rewrite(owner, project, RULES, b"total: 0", b"total: {expr: 'stringLength(card)'}")
    assert ending(pay) == "cannot-tell"


def test_a_mask_in_the_journal_is_never_taken_for_a_difference(owner, project, pay):
    rewrite(owner, project, RULES, b"{key: cvv}", b"fixed-code")
    serve(owner, project)
    answer_step(owner, execute(owner, pay, "dev", GIVEN | {"cvv": f"was {MASK}"}), {}, 2)
    assert impact(owner, pay).replays[0].replayed.ending == "cannot-tell"


def test_under_another_key_it_waits_until_it_is_resealed(owner, pay, settings, remote):
    waiting, old = execute(owner, pay, "dev", GIVEN, "k"), settings.SECRET_KEY
    settings.SECRET_KEY = "another" * 9
    with pytest.raises(Conflict, match="secret key has changed"):
        answer_step(owner, waiting, {}, 2)
    reseal_inputs(old)
    assert answer_step(owner, waiting, {}, 2).status == "completed"
    assert execute(owner, pay, "dev", GIVEN, "k").pk == waiting.pk
    assert remote.seen[-1].target == f"/bill/{CARD}"


def test_tries_and_results_are_stored_masked(owner, project, pay, remote, work):
    bill, inputs = project.automations.get(name="bill"), {"number": CARD, "code": "123"}
    dry = run_action(owner, bill, inputs, dry=True)
    assert CARD not in stored()
    work()
    assert is_rehearsed(owner, bill, dry.inputs)
    with pytest.raises(Conflict, match="dry run"):
        run_action(owner, bill, inputs | {"code": "124"}, dry=False, typed_name="bill")
    with pytest.raises(Invalid, match="only stands for a secret"):
        run_action(owner, bill, dry.inputs, dry=False, typed_name="bill")
    run_action(owner, bill, inputs, dry=False, typed_name="bill")
    record_try(owner, project.automations.get(name="sort"), GIVEN)
    run = start_run(owner, project, pay)
    work()
    assert [seen.target for seen in remote.seen] == [f"/bill/{CARD}"] and CARD not in stored()
    assert run.results.get().verdict == "passed"
    details = str(list(ResultDetail.objects.filter(result__run=run).values()))
    assert MASK in details and IN_A_CASE not in details


def test_a_long_trace_tells_the_row_that_the_real_value_matched(make_project, owner, work):
    files = {
        "project.yaml": "format: 1\nname: bins\n",
        "rulesets/bank/ruleset.yaml": (
            "inputs: {pin: {type: Number, secret: true}}\n"
            "rules: [{name: find, then: [{lookup: banks.csv}]}]\n"
        ),
        "rulesets/bank/banks.csv": "pin,set.bank\n" + "".join(f"{n},b{n}\n" for n in range(300)),
        "rulesets/bank/tests/a.yaml": (
            "caseId: a\ninput: {context: {pin: 250}}\nexpected: {errors: false}\n"
        ),
    }
    project = make_project("bins", {path: text.encode() for path, text in files.items()})
    run = start_run(owner, project, project.automations.get())
    work()
    observed = get_result(owner, run, run.results.get().position).result.observed
    assert observed.input == {"pin": MASK}
    assert [(each.line, each.outcome) for each in observed.trace[1:]] == [(252, "matched")]
