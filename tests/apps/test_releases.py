import pytest

from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES
from workbench.apps.accounts.errors import Forbidden, Invalid
from workbench.apps.releases.changes import changes_in_release
from workbench.apps.releases.promoting import way_in
from workbench.apps.releases.queries import released_in, served
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.ask_for_review import ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.make_release import make_release
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.run_release import run_release
from workbench.apps.releases.services.set_gate import set_environment_rule
from workbench.apps.runs.request import RunRequest


def blocks(actor, release, environment):
    return [reason.code for reason in way_in(actor, release, environment).reasons]


def test_a_release_holds_only_published_versions(owner, project, automation):
    with pytest.raises(Shut, match="shipping is not published"):
        make_release(owner, project)
    first = release_all(owner, project)
    assert make_release(owner, project) == first
    rewrite(owner, project, RULES, b"0.1", b"0.2")
    with pytest.raises(Shut, match="discount is not published"):
        make_release(owner, project)
    second = release_all(owner, project)
    numbers = {each.automation.name: each.number for each in second.versions.all()}
    assert (second.number, numbers) == (2, {"discount": 2, "shipping": 1})


def test_it_goes_through_the_environments_in_order_and_back(owner, project):
    first = release_all(owner, project)
    with pytest.raises(Shut, match="has not been in dev"):
        promote(owner, first, "tst")
    with pytest.raises(Invalid, match="no environment named prod"):
        promote(owner, first, "prod")
    promote(owner, first, "dev")
    promote(owner, first, "tst")
    rewrite(owner, project, RULES, b"0.1", b"0.2")
    second = release_all(owner, project)
    promote(owner, second, "dev")
    assert [change.path for change in changes_in_release(owner, second, first)] == [RULES]
    assert not promote(owner, second, "tst").is_rollback
    assert promote(owner, first, "tst").is_rollback
    serving = {name: each and each.release.number for name, each in served(owner, project).items()}
    assert serving == {"dev": 2, "tst": 1, "pro": None}
    assert released_in(project, "tst") == first


def test_an_environment_can_ask_for_a_green_run_in_the_one_before(owner, project, work):
    def run(release, environment, **request):
        started = run_release(owner, release, environment, None, RunRequest(**request))
        work()
        return started

    set_environment_rule(owner, project, "tst", require_green_before=True)
    red = release_all(owner, project)
    promote(owner, red, "dev")
    run(red, "dev", cases=("gold",))
    assert blocks(owner, red, "tst") == ["not-run"]
    run(red, "dev")
    assert blocks(owner, red, "tst") == ["not-green"]
    rewrite(owner, project, CASES, b"25", b"20")
    mended = release_all(owner, project)
    promote(owner, mended, "dev")
    green = run(mended, "dev")
    assert blocks(owner, red, "tst") == ["not-green"]
    assert list(promote(owner, mended, "tst").certifying_runs.all()) == [green]


def test_each_environment_asks_for_its_own_approval(owner, project, reviewer):
    for environment in "dev", "tst":
        set_environment_rule(owner, project, environment, require_approval=True)
    release = release_all(owner, project)
    review = ask_to_promote(owner, release, "dev")
    with pytest.raises(Forbidden, match="hand in this change"):
        decide(owner, review, True)
    decide(reviewer, review, True)
    promote(owner, release, "dev")
    assert blocks(owner, release, "tst") == ["needs-approval"]


def test_only_owners_set_the_rules(teammate, project):
    with pytest.raises(Forbidden):
        set_environment_rule(teammate, project, "pro", require_approval=False)
