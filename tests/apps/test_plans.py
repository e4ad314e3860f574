import json

import pytest
from django.core.management import call_command

from tests.fixtures.shop import CASES, RULES, SHOP
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import KeyAccess
from workbench.apps.projects.plans import OverLimit
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.first_start import server_admin, set_up_if_new
from workbench.apps.projects.services.set_plan import may_set_plan, set_plan
from workbench.apps.runs.services.start_run import start_run
from workbench.mcp.catalogue import call

TYPO = b"broken: [\n"


def cases(count, total=1):
    return "---\n".join(
        f"caseId: c{n}\ninput: {{context: {{tier: basic, total: {total}}}}}\n"
        "expected: {assertions: [{key: discount, equals: 0}]}\n"
        for n in range(count)
    ).encode()


@pytest.fixture
def admin(db):
    return Actor(User.objects.create_superuser("root"))


@pytest.fixture
def save(owner, project):
    def save_(changes, name="discount"):
        edit_files(owner, project, lambda _: changes)
        return project.automations.get(name=name).case_count

    return save_


@pytest.fixture
def downgraded(admin, project, save):
    save({CASES: cases(8)})
    set_plan(admin, project, "free")


def test_a_new_servers_first_user_sets_plans(db):
    set_up_if_new()
    assert server_admin().username == "admin" and may_set_plan(Actor(server_admin()))
    said = call_command("set_plan", "support-desk", "pro", "--json")
    assert json.loads(said) == {"project": "support-desk", "plan": "pro"}
    assert server_admin().memberships.get().project.plan == "pro"


def test_only_the_admin_sets_a_plan(admin, owner, outsider, project, with_key):
    for actor, refusal in (owner, Forbidden), (outsider, NotFound):
        with pytest.raises(refusal):
            set_plan(actor, project, "free")
    assert may_set_plan(with_key(admin))
    assert not may_set_plan(with_key(admin, is_ai=True))
    assert not may_set_plan(with_key(admin, access=KeyAccess.READ_ONLY))
    with pytest.raises(Invalid):
        set_plan(admin, project, "gold")


@pytest.mark.parametrize(("plan", "limit"), [("free", 5), ("pro", 50), ("team", 200)])
def test_the_limit_can_be_reached_but_not_passed(admin, project, save, plan, limit):
    set_plan(admin, project, plan)
    assert save({CASES: cases(limit)}) == limit
    with pytest.raises(OverLimit, match="Remove 1 of") as refused:
        save({CASES: cases(limit + 1)})
    facts = {"plan": plan, "limit": limit, "automation": "discount", "count": limit + 1}
    assert (refused.value.code, refused.value.details()) == ("plan-limit", facts)
    assert project.revisions.count() == 2


def test_after_a_downgrade_cases_are_edited_run_and_removed(downgraded, save, owner, project, work):
    assert save({CASES: cases(8, total=2)}) == 8
    run = start_run(owner, project, project.automations.get(name="discount"))
    work()
    run.refresh_from_db()
    assert run.status == "finished"
    assert save({CASES: cases(7)}) == 7
    with pytest.raises(OverLimit):
        save({CASES: cases(8)})


def test_a_typo_that_hides_the_cases_can_be_mended(downgraded, save):
    assert save({CASES: TYPO + cases(8)}) < 8
    assert save({CASES: TYPO + cases(9)}) < 8
    with pytest.raises(OverLimit):
        save({CASES: cases(9)})
    assert save({CASES: cases(8)}) == 8


@pytest.mark.parametrize("path", [RULES, "project.yaml"])
def test_other_files_can_be_broken_and_mended(downgraded, save, path):
    for broken in TYPO, None:
        save({path: broken})
        assert save({path: SHOP[path]}) == 8


def test_a_rename_moves_the_places_and_does_not_copy_them(downgraded, save):
    files = {RULES: SHOP[RULES], CASES: cases(8)}
    moved = {path.replace("discount", "rebate"): data for path, data in files.items()}
    with pytest.raises(OverLimit):
        save(moved)
    assert save(dict.fromkeys(files) | moved, "rebate") == 8
    with pytest.raises(OverLimit):
        save(files)


def test_an_agent_is_told_of_the_limit(downgraded, ai):
    given = {"project": "shop", "path": CASES, "content": cases(9).decode()}
    assert "plan-limit" in repr(call(ai, "upsert_item", given))
