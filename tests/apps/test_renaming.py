import pytest

from tests.fixtures.claims import CLAIMS, RULES, claims_files, go_live
from tests.fixtures.shipping import release_all
from workbench.apps.accounts.errors import Conflict, Forbidden, Invalid, NotFound
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.auditing import audit_report_of
from workbench.apps.backtests.impact import impact
from workbench.apps.backtests.services.save_row import save_row
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.executions.queries import executable, executable_named
from workbench.apps.executions.services.answer_step import answer_step
from workbench.apps.executions.services.execute import execute
from workbench.apps.projects.queries import get_project, list_automations
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.edit_files import edit_files, replace_draft
from workbench.apps.projects.services.rename import rename
from workbench.apps.projects.services.rename_project import rename_project
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.projects.unaccepted import list_unaccepted
from workbench.apps.projects.vault import Vault
from workbench.apps.releases.changes import changes_since_version
from workbench.apps.releases.gate import gates
from workbench.apps.releases.reviews import written_by
from workbench.apps.releases.seals import hashes_of
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.runs.queries.comparison import RunComparison, compare_runs
from workbench.apps.runs.queries.results import get_result
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.queries import list_suggestions
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.core.backtest.comparing import Ending
from workbench.core.renaming.planning import RenameRequest, plan_rename

FLAT = "rules: [{name: flat, then: [{set: {payout: 1}}]}]\n"
MORE = {
    "rulesets/flat/ruleset.yaml": FLAT,
    "rulesets/claims/tests/main.yaml": """\
caseId: small
input: {context: {amount: 50, customer: c-1}}
mocks: [{action: standing, outputs: {standing: good}}]
expected: {assertions: [{key: payout, equals: 50}]}
""",
}


@pytest.fixture
def project(make_project, owner):
    made = make_project("claims", claims_files(MORE))
    go_live(owner, made)
    return made


def files_of(project):
    return dict(newest_snapshot(project).files.read_all())


def renamed(files, *pairs):
    for old, new in pairs:
        files = plan_rename(files, RenameRequest(old, new)).apply(files)
    return files


@pytest.fixture
def put(owner, project):
    """Replaces the whole draft, as an upload does, and gives each name's id."""

    def replace(files):
        replace_draft(owner, project, newest_snapshot(project).number, files)
        return ids(owner, project)

    return replace


def ids(owner, project):
    return {each.name: each.pk for each in list_automations(owner, project)}


@pytest.fixture
def call(owner, project):
    def by_name(name, amount=50, project_name="claims"):
        found = executable_named(owner, project_name, "dev", name)
        return execute(owner, found, "dev", {"amount": amount, "customer": "c-1"})

    return by_name


def payout(execution):
    return execution.observed.context["payout"]


def test_two_renames_in_one_upload_keep_the_id_and_the_release_serves(owner, project, put, call):
    before = ids(owner, project)
    now = put(renamed(files_of(project), ("claims", "cases"), ("cases", "payouts")))
    assert now["payouts"] == before["claims"] and "claims" not in now
    row = executable(owner, before["claims"])
    assert (row.folder, row.versions.count(), row.case_count) == ("rulesets/payouts", 1, 1)
    assert payout(execute(owner, row, "dev", {"amount": 7, "customer": "c-1"})) == 7
    assert [payout(call(name)) for name in ("claims", "payouts")] == [50, 50]


def test_swapped_names_swap_in_production_only_when_promoted(owner, project, put, call):
    before, first = ids(owner, project), project.releases.get()
    now = put(renamed(files_of(project), ("claims", "t"), ("flat", "claims"), ("t", "flat")))
    assert (now["flat"], now["claims"]) == (before["claims"], before["flat"])
    assert (payout(call("claims")), payout(call("flat"))) == (50, 1)
    go_live(owner, project)
    assert (payout(call("claims")), payout(call("flat"))) == (1, 50)
    promote(owner, first, "dev")
    assert (payout(call("claims")), payout(call("flat"))) == (50, 1)


def test_an_old_name_used_again_is_another_automation(owner, project, put, call):
    original, before = files_of(project), ids(owner, project)
    files = renamed(original, ("claims", "payouts"))
    files["rulesets/claims/ruleset.yaml"] = FLAT.encode()
    now = put(files)
    assert now["payouts"] == before["claims"] != now["claims"]
    assert payout(call("claims")) == 50
    with pytest.raises(Conflict, match="does not have claims"):
        execute(owner, executable(owner, now["claims"]), "dev", {})
    # An older revision is restored, and then the newer one again.
    assert put(original) == before
    assert put(files) == now
    # Nothing follows from losing the list, or from getting it back.
    edited = files | {"rulesets/payouts/notes.md": b"", "rulesets/claims/notes.md": b""}
    assert put({path: data for path, data in edited.items() if path != "renames.yaml"}) == now
    assert put(files) == now


def test_a_removed_automations_name_can_be_taken(owner, project, put, call):
    before = ids(owner, project)
    rest = {path: data for path, data in files_of(project).items() if "/flat/" not in path}
    assert put(renamed(rest, ("claims", "flat")))["flat"] == before["claims"]
    assert payout(call("flat")) == 1
    go_live(owner, project)
    assert (payout(call("flat")), payout(call("claims"))) == (50, 50)
    with pytest.raises(Conflict, match="does not have flat"):
        execute(owner, executable(owner, before["flat"]), "dev", {})


def test_a_list_that_the_folders_do_not_bear_out_moves_nothing(owner, project, put):
    before = ids(owner, project)
    claimed = b"- {automation: claims, to: flat}\n- {automation: standing, to: nowhere}\n"
    assert put(files_of(project) | {"renames.yaml": claimed}) == before


SWAP = ("claims", "t"), ("flat", "claims"), ("t", "flat")


@pytest.mark.parametrize("lost", [{}, {"renames.yaml": b"<<<<<<< HEAD\n- {"}])
def test_a_swap_is_not_undone_or_repeated_by_its_list_alone(project, put, lost):
    files = renamed(files_of(project), *SWAP)
    now = put(files)
    edited = files | {"rulesets/flat/notes.md": b"one", "rulesets/claims/notes.md": b"two"}
    assert (
        put({path: data for path, data in edited.items() if path != "renames.yaml"} | lost) == now
    )
    assert put(files) == now


@pytest.mark.parametrize("touch", [{}, {"rulesets/claims/notes.md": b"touched"}])
def test_a_made_up_line_gives_no_newcomer_anothers_id(owner, ai, project, touch):
    before = ids(owner, project)
    line = {"renames.yaml": b"- {automation: claims, to: mine}\n"}
    edit_files(ai, project, lambda _: {"rulesets/mine/ruleset.yaml": FLAT.encode()} | line | touch)
    assert ids(owner, project)["claims"] == before["claims"]


def test_a_name_that_another_had_only_in_the_draft_keeps_its_callers(owner, project, put, call):
    put(renamed(files_of(project), ("claims", "payouts"), ("flat", "claims")))
    put(renamed(files_of(project), ("claims", "fixed")))
    go_live(owner, project)
    assert [payout(call(name)) for name in ("claims", "flat")] == [50, 1]


def test_a_removed_automations_key_does_not_reach_the_one_that_took_its_name(
    owner, project, put, with_key
):
    limited = with_key(owner, automation_id=ids(owner, project)["flat"])
    rest = {path: data for path, data in files_of(project).items() if "/flat/" not in path}
    put(renamed(rest, ("claims", "flat")))
    path = "rulesets/flat/ruleset.yaml"
    with pytest.raises(Forbidden):
        edit_files(limited, project, lambda draft: {path: FLAT.encode()})
    suggest_test(owner, project, "ruleset", "flat", {"amount": 1})
    assert not list_suggestions(limited, project)
    with pytest.raises(NotFound):
        suggest_test(limited, project, "ruleset", "flat", {"amount": 1})


def test_a_swap_does_not_accept_an_ais_change(owner, ai, project, put):
    edit_files(ai, project, lambda draft: {RULES: CLAIMS[RULES].replace("100", "200").encode()})
    files, moved = renamed(files_of(project), *SWAP), "rulesets/flat/ruleset.yaml"
    put(files | {moved: files[moved] + b"# swapped\n"})
    assert moved in [each.path for each in list_unaccepted(owner, project)]


@pytest.mark.parametrize("pairs", [SWAP, [("claims", "payouts")]])
def test_a_caller_finds_its_executions_by_the_name_that_it_called(
    owner, project, put, call, client, pairs
):
    own, _ = call("claims"), call("flat")
    put(renamed(files_of(project), *pairs))
    headers = {"X-API-KEY": create_key(owner).secret}
    found = client.get("/api/v1/projects/claims/executions?automation=claims", headers=headers)
    assert [each["id"] for each in found.json()["results"]] == [str(own.pk)]


def test_a_back_tests_row_is_not_saved_to_the_one_that_took_its_name(
    owner, project, put, call, work
):
    call("claims")
    edit_files(owner, project, lambda draft: {RULES: CLAIMS[RULES].replace("100", "40").encode()})
    backtest = start_backtest(owner, project.automations.get(name="claims"))
    work()
    put(renamed(files_of(project), *SWAP))
    with pytest.raises(Invalid, match="renamed to flat"):
        save_row(owner, type(backtest).objects.get(pk=backtest.pk), "0-0", "kept")


def test_a_waiting_execution_goes_on(owner, project, put, call):
    waiting = call("claims", 900)
    put(renamed(files_of(project), ("claims", "payouts"), ("standing", "rating")))
    waiting = type(waiting).objects.get(pk=waiting.pk)
    done = answer_step(
        owner, waiting, {"managerApproved": True, "limit": 750}, waiting.waiting_step
    )
    assert payout(done) == 750


def test_no_green_run_carries_over_and_old_ones_still_open(owner, project, put, work):
    project.require_tests = True
    project.save()
    first = start_run(owner, project, project.automations.get(name="claims"), RunRequest())
    work()
    put(renamed(files_of(project), ("claims", "payouts")))
    gate = next(each for each in gates(owner, project) if each.automation.name == "payouts")
    assert gate.reasons
    again = run_release(owner, project.releases.get(), "dev", gate.automation)
    second = start_run(owner, project, gate.automation, RunRequest())
    work()
    for run in first, again, second:
        run.refresh_from_db()
        assert get_result(owner, run, 1).result.verdict == "passed"
    assert compare_runs(owner, first, second) == RunComparison()
    report = audit_report_of(owner, project.releases.get())
    assert {each.name for each in report.subjects} == {"claims", "flat", "standing"}


def test_a_rename_is_no_difference_to_a_back_test(owner, project, put, call, work):
    call("claims")
    put(renamed(files_of(project), ("claims", "payouts"), ("standing", "rating")))
    row = project.automations.get(name="payouts")
    assert [each.replayed.ending for each in impact(owner, row).replays] == [Ending.SAME]
    backtest = start_backtest(owner, row)
    work()
    backtest.refresh_from_db()
    assert backtest.is_finished and backtest.done == 1
    changes = {each.path: each for each in changes_since_version(owner, row).files}
    script = changes["actions/rating/standing.py"]
    assert (script.moved_from, script.before) == ("actions/standing/standing.py", script.after)
    assert release_all(owner, project).number == 2


def test_a_limited_key_follows_and_cannot_rename(owner, project, with_key):
    limited = with_key(owner, automation_id=ids(owner, project)["claims"])
    asked = RenameRequest("claims", "payouts")
    with pytest.raises(Forbidden):
        rename(limited, project, asked, project.revision)
    with pytest.raises(Conflict, match="Preview it again"):
        rename(owner, project, asked, project.revision - 1)
    rename(owner, project, asked, project.revision)
    assert list(ids(limited, project)) == ["payouts"]


def test_reviewed_evidence_stays_active(owner, example):
    before = newest_snapshot(example).evidence
    (name,) = {path.split("/")[1] for path in before}
    rename(owner, example, RenameRequest(name, "helper"), example.revision)
    moved = {path.replace(f"/{name}/", "/helper/") for path in before}
    assert newest_snapshot(example).evidence == moved


def test_a_projects_old_name_still_leads_to_it_and_nobody_gets_it(
    owner, teammate, project, call, make_project
):
    set_secret(owner, project, "TOKEN", "a-long-enough-value")
    with pytest.raises(Forbidden):
        rename_project(teammate, project, "payouts")
    rename_project(owner, project, "payouts")
    assert get_project(owner, "claims").name == "payouts"
    assert (
        files_of(project)["project.yaml"]
        == CLAIMS["project.yaml"].replace("claims", "payouts").encode()
    )
    assert [payout(call("claims", project_name=each)) for each in ("claims", "payouts")] == [50, 50]
    assert Vault(project).read("TOKEN") == "a-long-enough-value"
    with pytest.raises(Conflict, match="taken"):
        create_project(teammate, "claims")
    other = make_project("other")
    for name in "claims", "payouts":
        with pytest.raises(Conflict, match="taken"):
            rename_project(owner, other, name)
    assert (get_project(owner, "other").revision, other.former_names.count()) == (1, 0)
    rename_project(owner, project, "claims")
    assert get_project(owner, "payouts").name == "claims"


def test_a_rename_does_not_hide_who_wrote_it(owner, teammate, project):
    rules = CLAIMS[RULES].replace("100", "200").encode()
    edit_files(teammate, project, lambda draft: {RULES: rules})
    rename(owner, project, RenameRequest("claims", "payouts"), project.revision)
    row = project.automations.get(name="payouts")
    revision = project.revisions.latest("number")
    review = project.reviews.create(
        automation=row, revision=revision, asked_by=owner.user, **hashes_of(row)
    )
    assert written_by(teammate.user.pk, [review]) == {review}


def test_a_rename_does_not_accept_an_ais_removal(owner, ai, project):
    edit_files(ai, project, lambda draft: {"rulesets/claims/tests/main.yaml": None})
    rename(owner, project, RenameRequest("claims", "payouts"), project.revision)
    unaccepted = list_unaccepted(owner, project, project.automations.get(name="payouts"))
    assert [each.path for each in unaccepted] == ["rulesets/payouts/tests/main.yaml"]


def test_every_page_of_what_came_before_opens_after_a_swap(owner, project, put, call, work, client):
    row, paths = project.automations.get(name="claims"), []
    paths += call("claims").path, call("claims", 900).path
    edit_files(owner, project, lambda draft: {RULES: CLAIMS[RULES].replace("100", "40").encode()})
    run, backtest = start_run(owner, project, None, RunRequest()), start_backtest(owner, row)
    work()
    paths += run.path, f"{run.path}/results/1", ask_for_review(owner, row).path
    put(renamed(files_of(project), ("claims", "t"), ("flat", "claims"), ("t", "flat")))
    put(renamed(files_of(project), ("standing", "rating")))
    row.refresh_from_db()
    later = start_backtest(owner, row)
    work()
    paths += ask_for_review(owner, row).path, "/inbox"
    paths += (each.path + end for each in (backtest, later) for end in ("", "/rows/0-1"))
    paths += (f"/p/claims/{end}" for end in ("", "history", "releases?automation=flat"))
    paths += (f"/p/claims/flat/?tab={tab}" for tab in ("history", "tests&case=small", "verify"))
    client.force_login(owner.user)
    assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
    assert client.get("/p/claims/standing/?tab=tests").url == "/p/claims/rating/?tab=tests"
