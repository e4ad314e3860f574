from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from tests.fixtures.archive import EXPORT, SHIPPED, with_archive
from tests.fixtures.claims import RULES, go_live
from tests.fixtures.erasable import PLAIN
from tests.fixtures.lender import upload
from tests.fixtures.shipping import rewrite
from tests.fixtures.shop import SHOP
from workbench.apps.accounts.models import AuditEntry
from workbench.apps.backtests import work as folding
from workbench.apps.backtests.services.save_row import save_row
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.executions.claims import Claim
from workbench.apps.executions.driving import drive
from workbench.apps.executions.inputs import LiveInput
from workbench.apps.executions.models import Execution
from workbench.apps.executions.services.execute import execute, execute_all
from workbench.apps.operations import purging
from workbench.apps.operations.backups.restoring import known_now, settle
from workbench.apps.operations.models import Deletion
from workbench.apps.operations.receipts import Missing, Write
from workbench.apps.operations.services import delete_project
from workbench.apps.operations.services.erase_executions import erase_execution
from workbench.apps.operations.tasks import erase_for_a_while
from workbench.apps.projects.models import Blob, Project
from workbench.apps.projects.queries import open_draft
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.transcripts.models import Entry
from workbench.apps.transcripts.services.import_transcripts import import_transcripts

SAVED = "rulesets/claims/tests/saved.yaml"
LONG_AGO = timezone.now() - timedelta(days=40)
# Models that no project owns. Blobs are shared, and keys and the audit log outlive a project.
OF_THE_SERVER = {"notifications.MutedEvent", "accounts", "auth", "contenttypes", "sessions"}
OF_THE_SERVER |= {"projects.Blob", "runs.Pulse", "operations.Receipt"}


@pytest.fixture
def claims(make_project, owner):
    project = make_project("claims", PLAIN)
    go_live(owner, project)
    return project.automations.get()


@pytest.fixture
def claim(claims, owner):
    def start(amount=5, key="", reference=None, customer="Ada"):
        context = {"amount": amount, "customer": customer}
        return execute(owner, claims, "dev", context, key, reference)

    return start


def test_an_erased_execution_says_only_that_it_took_place(api, claim, client, viewer):
    path = f"executions/{claim(reference='Ada').pk}"
    assert [api("DELETE", path)["erased"] for _ in range(2)] == [1, 0]
    left = api("GET", path)
    assert (left["status"], left["context"], left["reference"]) == ("erased", {}, None)
    assert AuditEntry.objects.filter(action="execution.erase").count() == 1
    assert api("GET", "projects/claims/executions")["monthlyCount"] == 1
    refused = api("POST", "projects/claims/copies", {"reference": left["id"]}, expect=409)
    assert "erased" in refused["message"]
    client.force_login(viewer.user)
    assert "olga erased this execution" in client.get(f"/{path}").text


def test_one_that_waits_ends_and_takes_no_answer(api, claim):
    path = f"executions/{claim(900).pk}"
    api("DELETE", path)
    api("POST", f"{path}/answer", {"step": 1, "outputs": {"note": "late"}}, expect=409)
    assert api("POST", f"{path}/resume", expect=410)["waiting"] is None


def test_one_that_runs_is_refused_and_a_process_given_up_for_dead_writes_nothing(api, claim, owner):
    claim(reference="r"), claim(900, reference="r")
    row = Execution.objects.filter(status="waiting")
    row = Execution.objects.filter(pk=row.get().pk)
    row.update(status="running", due_at=timezone.now() + timedelta(minutes=1))
    held = Claim(row.get())
    refused = api("DELETE", "projects/claims/executions", {"reference": "r"}, expect=409)
    assert refused["code"] == "running" and not Execution.objects.filter(status="erased")
    row.update(due_at=LONG_AGO)
    assert api("DELETE", "projects/claims/executions", {"reference": "r"})["erased"] == 2
    assert drive(owner, held).is_erased and "Ada" not in str(list(row.values()))


def test_a_key_that_0_1_0_stored_goes_from_its_whole_list_and_still_guards(claims, owner):
    inputs = [LiveInput({"amount": 1}), LiveInput({"amount": 2})]
    first, second = execute_all(owner, claims, "dev", inputs, "order-7")
    Execution.objects.update(idempotency_key="order-7")
    assert execute_all(owner, claims, "dev", inputs, "order-7") == [first, second]
    erase_execution(owner, first)
    assert "order-7" not in str(list(Execution.objects.values()))
    again = execute_all(owner, claims, "dev", inputs, "order-7")
    assert [(each.pk, each.status) for each in again] == [
        (first.pk, "erased"),
        (second.pk, "completed"),
    ]


def test_a_reference_takes_all_that_have_it_and_no_other(api, claim, monkeypatch):
    monkeypatch.setattr("workbench.apps.operations.erasing.AT_ONCE", 2)
    kept = [claim(reference="Ada 2"), claim()]
    for _ in range(3):
        claim(reference="Ada")
    route = "projects/claims/executions"
    for query, body in (
        ("", None),
        ("?reference=", None),
        ("?reference=Ada&status=failed", None),
        ("?reference=Ada", {"reference": "Ada 2"}),
    ):
        api("DELETE", route + query, body, expect=400)
    assert api("DELETE", route, {"reference": "\0"})["erased"] == 0
    assert api("DELETE", route, {"reference": "Ada"})["erased"] == 3
    assert set(Execution.objects.exclude(status="erased")) == set(kept)
    assert "Ada" not in str(api("GET", "projects/claims/audit-log"))


def test_a_saved_case_is_named_for_as_long_as_any_revision_has_it(
    api, claim, claims, owner, client
):
    execution = claim(reference="r")
    saved = api("POST", "projects/claims/copies", {"reference": str(execution.pk)}, expect=201)
    copy = {"source": str(execution.pk), "path": SAVED, "revision": saved["revision"]}
    for _ in range(2):  # as after a lost reply
        answer = api("DELETE", "projects/claims/executions", {"reference": "r"})
        assert (answer["complete"], answer["copies"]) == (False, [copy | {"inDraft": True}])
    edit_files(owner, claims.project, lambda _: {SAVED: None})
    answer = api("DELETE", f"executions/{execution.pk}")
    assert (answer["complete"], answer["copies"]) == (False, [copy | {"inDraft": False}])
    client.force_login(owner.user)
    for page in execution.path, "/p/claims/settings?tab=erasure":
        assert SAVED in client.get(page).text


def test_rows_and_conversations_that_were_saved_are_named(
    api, claim, claims, owner, work, make_project
):
    execution, dataset = claim(), upload(owner, claims.project, b"amount,customer\n1,Bo\n")
    for name, rows in ("live", None), ("row", dataset):
        backtest = start_backtest(owner, claims, rows)
        work()
        backtest.refresh_from_db()
        save_row(owner, backtest, "0-0", name)
    import_transcripts(owner, make_project("shop", with_archive(SHOP)), [("day.json", EXPORT)])
    api("POST", "projects/shop/copies", {"reference": SHIPPED}, expect=201)
    for path in (
        f"executions/{execution.pk}",
        f"datasets/{dataset.pk}",
        f"projects/shop/transcripts/{SHIPPED}",
    ):
        answer = api("DELETE", path)
        assert not answer["complete"] and len(answer["copies"]) == 1, path


def test_figures_that_were_being_added_up_during_an_erasure_are_not_kept(
    api, claim, claims, owner, work, monkeypatch
):
    execution, _ = claim(), claim(customer="Bo")
    rewrite(owner, claims.project, RULES, b"{key: customer}", b"nobody")
    path, merge = f"backtests/{start_backtest(owner, claims, by='verdict').pk}", folding.merge
    monkeypatch.setattr(
        folding, "merge", lambda all: erase_execution(owner, execution) and merge(all)
    )
    work()
    assert api("GET", path)["report"] is None
    work()
    shown = str(api("GET", path))
    assert "Bo" in shown and "Ada" not in shown and "have been erased" in shown
    assert start_backtest(owner, claims, by="verdict").total == 1


def test_an_erasure_drops_the_replies_that_pages_were_given(claim, owner):
    write = Write(b"token")
    write.begin()
    write.finish(b"Ada")
    erase_execution(owner, claim())
    assert write.reply() is Missing.NOT_KEPT and not write.begin()


def test_a_restore_does_not_bring_an_erased_execution_back(claim, owner):
    execution = claim(reference="Ada")
    erase_execution(owner, execution)
    known = known_now()
    execution.save()  # as it is in an older backup
    settle(known, keep_waiting=True)
    execution.refresh_from_db()
    assert (execution.reference, execution.erased_by) == (None, owner.user)


def test_retention_is_off_until_it_is_set_and_spares_the_young_and_the_open(
    api, claim, claims, owner, monkeypatch
):
    monkeypatch.setattr("workbench.apps.operations.periods.AT_ONCE", 2)
    project, route = claims.project, "projects/claims/retention"
    old, waiting, ended_today = [claim() for _ in range(3)], claim(900), claim()
    Execution.objects.update(created_at=LONG_AGO)
    Execution.objects.filter(pk__in=[each.pk for each in old]).update(finished_at=LONG_AGO)
    upload(owner, project, b"amount\n1\n")
    project.datasets.update(created_at=LONG_AGO)
    young = upload(owner, project, b"amount\n2\n")
    import_transcripts(owner, project, [("day.json", EXPORT)])
    Entry.objects.update(started_at=None)
    Entry.objects.filter(key=SHIPPED).update(started_at=LONG_AGO)
    periods = {"executionDays": 30, "transcriptDays": 30, "datasetDays": 30}
    overdue = {"executions": 3, "transcripts": 1, "datasets": 1}
    assert api("PATCH", route, periods | {"dryRun": True})["overdue"] == overdue
    erase_for_a_while(project.pk)
    assert api("GET", route)["executionDays"] is None
    assert api("PATCH", route, periods) == periods | {"overdue": overdue}
    erase_for_a_while(project.pk)
    assert set(Execution.objects.filter(status="erased", erased_by=None)) == set(old)
    assert set(Execution.objects.filter(erased_at=None)) == {waiting, ended_today}
    assert list(project.datasets.all()) == [young]
    assert Entry.objects.exists() and not Entry.objects.filter(key=SHIPPED)
    rest = periods | {"datasetDays": None, "overdue": dict.fromkeys(overdue, 0)}
    assert api("PATCH", route, {"datasetDays": None}) == rest


@pytest.mark.parametrize("days", [0, -1, 10**30, 1.5, "30", True])
def test_a_period_is_a_whole_number_of_days(api, project, days):
    api("PATCH", "projects/shop/retention", {"executionDays": days}, expect=400)


def test_every_model_goes_with_its_project_or_is_the_servers():
    left = set(apps.get_models(include_auto_created=True)) - purging.owned_models().keys()
    assert [m for m in left if not {m._meta.label, m._meta.app_label} & OF_THE_SERVER] == []


def _rows():
    return {m: set(m.objects.values_list("pk", flat=True)) for m in (*purging.owned_models(), Blob)}


def test_a_deleted_project_leaves_nothing_and_takes_nothing_of_another(
    api, api_as, make_project, owner, work
):
    twin = make_project("twin", SHOP)
    before, project = _rows(), make_project("shop", with_archive(SHOP))
    discount = project.automations.get(name="discount")
    go_live(owner, project)
    execute(owner, discount, "dev", {"tier": "gold", "total": 1})
    start_backtest(owner, discount, upload(owner, project, b"tier,total\ngold,1\n"))
    import_transcripts(owner, project, [("day.json", EXPORT)])
    set_secret(owner, project, "TOKEN", "hunter2")
    start_run(owner, project)
    work()
    start_run(owner, project)
    scoped = api_as(owner, automation_id=discount.pk)
    for body in None, {"confirm": "twin"}:
        api("DELETE", "projects/shop", body, expect=400)
    assert api("DELETE", "projects/shop", {"confirm": "shop"})["complete"]
    assert _rows() == before and open_draft(owner, twin).files.read_all() == SHOP
    scoped("GET", "me", expect=401)
    told = AuditEntry.objects.filter(project_id=project.pk).exclude(subject="")
    assert set(told.values_list("action", "subject")) == {
        ("project.create", "shop"),
        ("project.delete", "shop"),
    }
    assert make_project("shop", SHOP).pk != project.pk


def test_a_removal_that_is_cut_short_goes_on_and_spares_files_saved_meanwhile(
    api, project, make_project, owner, monkeypatch
):
    monkeypatch.setattr(delete_project, "PATIENCE_SECONDS", 0)
    assert not api("DELETE", "projects/shop", {"confirm": "shop"})["complete"]
    api("GET", "projects/shop", expect=404)
    remove = purging._Files.remove
    monkeypatch.setattr(
        purging._Files, "remove", lambda self: make_project("shop", SHOP) and remove(self)
    )
    assert purging.purge(project.pk) and not Deletion.objects.exists()
    assert open_draft(owner, Project.objects.get()).files.read_all() == SHOP
