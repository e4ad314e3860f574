"""Comparing an assistant's variants, against a model and a bot on loopback."""

from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from tests.fixtures.loopback import loopback
from tests.fixtures.variants import ASSISTANT, DEFINITION, GOODS, clerk, obedient
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.operations.retention import prune
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.gate import gate
from workbench.apps.releases.proof import reds
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.models import Chunk, Result, Target, TestRun
from workbench.apps.runs.queries import cases
from workbench.apps.runs.queries.comparison import compare_runs
from workbench.apps.runs.queries.report import run_bundle
from workbench.apps.runs.queries.results import case_history
from workbench.apps.runs.queries.runs import list_runs
from workbench.apps.runs.queries.standing import standing
from workbench.apps.runs.queries.variants import grid_of, rates_of
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_comparison import start_comparison
from workbench.apps.runs.services.start_run import rerun_failed, start_run
from workbench.mcp.catalogue import call

PASSED = {("passed", "1 expectation met")}


@pytest.fixture
def remote():
    with loopback(obedient()) as server:
        yield server


@pytest.fixture
def hire(make_project, remote, owner):
    def make(goods=GOODS, name="store", **more):
        files = {path: text.encode() for path, text in clerk(remote.url, goods, **more).items()}
        set_gate(owner, project := make_project(name, files), require_tests=True)
        return project.automations.get()

    return make


@pytest.fixture
def start(owner):
    def start_(assistant, *variants, actor=owner, **more):
        wanted = RunRequest(variants=variants, **more)
        return start_comparison(actor, assistant.project, assistant, wanted)

    return start_


@pytest.fixture
def compared(start, work):
    def compare(*given, **more):
        run = start(*given, **more)
        work()
        return TestRun.objects.get(pk=run.pk)

    return compare


def edit(actor, assistant, path, text):
    edit_files(actor, assistant.project, lambda _: {path: text.encode()})


def said_by(run, variant):
    return set(run.results.filter(target__variant=variant).values_list("verdict", "message"))


def test_each_variant_tries_each_case_that_often(hire, compared, owner, remote):
    run = compared(hire(), "exact", "curt", repeat=2)
    assert (run.status, run.planned, len(remote.seen)) == ("finished", 54, 54)
    base, exact, curt = (rates := rates_of(owner, run)).variants
    assert (base.pass_k, exact.pass_k, curt.pass_k) == ((0.167, 0.111), (1, 1), (0, 0))
    assert [each.against for each in rates.variants] == [None, "better", "not-shown"]
    assert base.cost == 18 * Decimal("0.0003")
    socks = next(each for each in rates.differences if each.case_id == "socks")
    assert socks.passed == {"base": 1, "exact": 2, "curt": 0}


def test_a_replayed_case_is_skipped_on_every_side(hire, compared, owner, remote):
    assistant = hire(["boots"])
    edit(owner, assistant, "assistants/clerk/tests/_defaults.yaml", "replay: true")
    rates = rates_of(owner, compared(assistant, "exact"))
    assert [(each.skipped, each.errors) for each in rates.variants] == [(1, 0)] * 2
    assert "replay: true were skipped" in rates.notes[-1] and not remote.seen


def test_variants_take_turns_and_one_waits_at_a_time(hire, start, work):
    run = start(hire(["boots"]), "exact", repeat=2)
    work(1)
    chunks = run.chunks.exclude(number=Chunk.PLAN).order_by("number")
    assert list(chunks.values_list("cases__target__variant", "state")) == [
        ("base", "queued"),
        ("exact", "waiting"),
        ("base", "waiting"),
        ("exact", "waiting"),
    ]


def test_a_later_save_does_not_reach_it(hire, start, work, owner):
    run = start(assistant := hire(["hats"]), "exact")
    edit(owner, assistant, DEFINITION, "connection: model\n")
    work()
    assert said_by(run, "exact") == PASSED


def test_a_green_comparison_opens_no_gate(hire, compared, owner):
    run = compared(assistant := hire(["boots"]), "exact")
    assert (run.passed, run.green, run.is_full) == (2, False, False)
    assert "not-run" in [reason.code for reason in gate(owner, assistant).reasons]
    assert standing(owner, assistant).state == "not-run"
    assert cases.latest_result(owner, assistant, "boots") is None


def test_a_red_comparison_takes_nothing_back(hire, compared, owner, work):
    assistant = hire(["socks"])
    proof = start_run(owner, assistant.project, assistant)
    work()
    run = compared(assistant, "curt")
    assert run.failed == 2
    assert not gate(owner, assistant).reasons and not reds([assistant], ())
    assert standing(owner, assistant).state == "green"
    listed = cases.with_verdicts(cases.find_cases(owner, assistant))
    listed += cases.list_cases(owner, assistant)
    assert [each.verdict for each in listed] == ["passed"] * 2
    latest = cases.latest_result(owner, assistant, "socks")
    assert [past.result.run for past in case_history(owner, latest)] == [proof]
    assert list(list_runs(owner, assistant.project, assistant)) == [run, proof]


def test_it_is_not_taken_for_a_run_with_one_result_a_case(hire, compared, owner):
    run = compared(hire(["hats"]), "exact")
    for misuse in rerun_failed, run_bundle, lambda actor, one: compare_runs(actor, one, one):
        with pytest.raises(Conflict, match="compares variants"):
            misuse(owner, run)


def test_one_that_is_cancelled_keeps_its_tries_and_gives_no_rates(
    hire, start, work, owner, remote, client
):
    run = start(hire(["boots"]), "exact", repeat=3)
    work(2)
    run.refresh_from_db()
    client.force_login(owner.user)
    assert "1 of 6 tries done" in client.get(run.path).text
    cancel_run(owner, run)
    work()
    run.refresh_from_db()
    assert (run.status, rates_of(owner, run), len(remote.seen)) == ("cancelled", None, 1)
    assert [(cell.passed, cell.tries) for cell in grid_of(owner, run)[0].cells] == [(1, 1), (0, 0)]
    assert "no rates and no conclusion" in client.get(run.path).text
    assert client.get(f"{run.path}/side-by-side/2").status_code == 200


@pytest.mark.parametrize(
    ("variants", "more", "message"),
    [
        (["exakt"], {}, 'no variant named exakt. Did you mean "exact"'),
        ([""], {}, "no variant named"),
        ([], {"repeat": 0}, "between 1 and 100"),
        ([], {"repeat": 10**12}, "between 1 and 100"),
        ([], {"cases": ("boots", "bots")}, "no case named bots"),
        ([], {"environment": "moon"}, "no environment named moon"),
    ],
)
def test_what_cannot_be_compared_is_refused(hire, start, variants, more, message):
    with pytest.raises(Invalid, match=message):
        start(hire(), *variants, **more)
    assert not TestRun.objects.exists()


def test_it_needs_an_assistant_with_cases(hire, start, automation):
    with pytest.raises(Invalid, match="Only an assistant"):
        start(automation)
    with pytest.raises(Invalid, match="no cases"):
        start(hire([]), "exact")


def test_a_filter_that_takes_no_case_shows_nothing(hire, compared, owner, client):
    run = compared(hire(), "exact", tags=("absent",))
    assert [each.against for each in rates_of(owner, run).variants] == [None, "not-shown"]
    client.force_login(owner.user)
    assert "No case was tried" in client.get(run.path).text


def test_an_ai_is_held_to_each_variants_own_connection(hire, compared, ai, owner, remote):
    assistant = hire(["boots"])
    run = compared(assistant, "far", "own", actor=ai)
    assert (said_by(run, "base"), len(remote.seen)) == (PASSED, 1)
    ((_, far),), ((_, own),) = said_by(run, "far"), said_by(run, "own")
    assert "allowAiKeys" in far and "never starts a command" in own
    by_a_person = compared(assistant, "far", "own")
    assert by_a_person.passed == 3
    natures = by_a_person.chunks.exclude(number=Chunk.PLAN).order_by("number")
    assert [each.nature for each in natures] == ["waits", "acts", "acts"]


@pytest.mark.parametrize("withdrawn", [None, "project.yaml", DEFINITION])
def test_an_ais_leave_to_talk_to_a_remote_variant_can_be_withdrawn(
    hire, start, work, ai, owner, remote, withdrawn
):
    run = start(assistant := hire(["boots"], bot="allowAiKeys: true, "), "far", actor=ai)
    if withdrawn:
        edit(
            owner, assistant, withdrawn, clerk(remote.url)[withdrawn].replace("  far:", "  other:")
        )
    work()
    assert [verdict for verdict, _ in said_by(run, "far")] == ["error" if withdrawn else "passed"]


def test_an_ais_unaccepted_edit_is_tried_only_on_a_model(hire, compared, ai):
    edit(ai, assistant := hire(["boots"]), DEFINITION, ASSISTANT + "description: New\n")
    run = compared(assistant, "exact", "far", "own")
    assert said_by(run, "exact") == PASSED
    for name in "far", "own":
        assert all("nobody has accepted" in message for _, message in said_by(run, name))


def test_only_a_variant_may_need_the_starters_identity(hire, start, work, remote):
    assistant = hire(["boots"], bot="identity: starter, ")
    assert start(assistant, "exact").identity_until is None
    run = start(assistant, "far")
    assert run.identity_until
    TestRun.objects.filter(pk=run.pk).update(identity_until=timezone.now())
    work()
    assert [verdict for verdict, _ in said_by(run, "far")] == ["skipped"]


def test_retention_removes_it_whole_and_keeps_the_run_that_decides(hire, compared, owner, work):
    assistant = hire(["boots"])
    proof = start_run(owner, assistant.project, assistant)
    compared(assistant, "exact", repeat=2)
    TestRun.objects.update(finished_at=timezone.now() - timedelta(days=40))
    list(prune(30))
    assert list(TestRun.objects.all()) == [proof]
    assert (Target.objects.count(), Result.objects.count()) == (1, 1)


def test_rest_starts_it_and_gives_the_rates_when_it_is_over(hire, client, owner, work):
    key = {"X-API-KEY": create_key(owner).secret}
    wanted = {"variants": "exact", "repeat": 2, "cases": ["boots", "hats"]}
    path = f"/api/v1/automations/{hire().pk}/comparisons"
    started = client.post(path, wanted, "application/json", headers=key)
    assert started.status_code == 202 and "variants" not in started.json()
    work()
    found = client.get(started["Location"], headers=key).json()
    assert (found["status"], found["done"], found["planned"]) == ("finished", 8, 8)
    assert found["url"].endswith(f"/runs/{found['id']}")
    base, exact = found["variants"]
    assert (base["passRate"], base["passK"], exact["against"]) == (0.5, [0.5, 0.5], "not-shown")
    assert found["differences"] == [{"caseId": "hats", "passed": {"base": 0, "exact": 2}}]
    run = f"/api/v1/test-runs/{found['id']}"
    tries = client.get(f"{run}/results?variant=base&case=hats", headers=key).json()["results"]
    assert [each["verdict"] for each in tries] == ["failed"] * 2
    assert client.get(f"{run}/results?variant=curt", headers=key).status_code == 400
    assert client.get(f"{run}/junit", headers=key).status_code == 409


def test_an_agent_starts_it_and_reads_it_as_a_run(hire, ai, work):
    hire()
    started = call(ai, "assistant_compare", {"name": "clerk", "variants": ["exact"], "wait": 0})
    assert "get_run" in started.text and "variants" not in started.data
    work()
    found = call(ai, "get_run", {"id": str(started.data["id"])})
    assert found.text.startswith("exact is better than base") and "hats: base 0" in found.text
    assert found.data["variants"][1].against == "better"


def test_the_grid_puts_differing_cases_first_and_a_cell_shows_why(hire, compared, owner, client):
    run = compared(hire(["boots", "socks", "hats"]), "exact", repeat=2)
    client.force_login(owner.user)
    grid = client.get(run.path)
    rows = list(grid.context["page"])
    assert [row.case_id for row in rows] == ["hats", "socks", "boots"]
    assert 'aria-label="socks, base: 1 of 2 passed"' in grid.text

    def opened(query=""):
        page = client.get(f"{run.path}/side-by-side/{rows[1].cells[1].position}{query}")
        assert "<b>think" not in page.text
        return [(each.variant, each.opened.row.verdict) for each in page.context["sides"]]

    assert opened() == opened("?left=1&right=x") == [("base", "failed"), ("exact", "passed")]
    assert opened(f"?left={rows[1].cells[0].position}")[0] == ("base", "passed")
    assert ">exact</a>" in client.get(f"{run.path}/results/{rows[1].cells[1].position}").text
    for page in "runs", "clerk/?tab=history":
        assert "clerk: exact against base" in client.get(f"/p/store/{page}").text
    assert client.get("/p/store/clerk/?tab=history").text.count("past-run-") == 1


def test_the_grid_makes_as_many_queries_for_3_cases_as_for_300(hire, compared, owner, client):
    def queries(cases):
        assistant = hire([], name=f"of-{cases}")
        case = "caseId: c{}\ninput: {{message: Hi}}\nmocks: [{{model: [{{reply: Hi}}]}}]\n"
        text = "---\n".join(case.format(n) + "expected: {contains: Hi}\n" for n in range(cases))
        edit(owner, assistant, "assistants/clerk/tests/returns.yaml", text)
        run = compared(assistant, "exact")
        with CaptureQueriesContext(connection) as made:
            assert len(client.get(run.path).context["page"]) == min(cases, 50)
        return len(made)

    client.force_login(owner.user)
    assert queries(3) == queries(300)


def test_the_dialog_warns_of_real_tools_and_says_how_to_add_a_variant(hire, owner, client):
    assistant, dialog = hire(), "/p/store/clerk/compare-variants"
    client.force_login(owner.user)
    assert "The tools of far are real" in client.get(dialog).text
    refused = client.post(dialog, {"variant": "exact", "repeat": "many"})
    assert refused.status_code == 422 and "whole number" in refused.text
    edit(owner, assistant, DEFINITION, "connection: model\n")
    assert "has no variant yet" in client.get(dialog).text
