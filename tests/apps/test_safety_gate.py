import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures.analyses import ARCHIVE, PROPOSING, broken, checked
from tests.fixtures.marker import CASE, CASES
from tests.fixtures.shop import RULES, SHOP
from workbench.apps.analyses.services.start_analysis import start_analysis
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.gate import gate, gates
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_gate
from workbench.core.analysis.reports import CheckStatus, Obligation, SafetyCheck
from workbench.core.model.definitions import Tier

UNMET = Obligation("discount", None, Tier("soft"), "passing-case", False, "No case passes.")


@pytest.fixture(autouse=True)
def required(owner, project, marked):
    for each in project, marked:
        set_gate(owner, each, require_safety=True)


@pytest.fixture
def why(owner):
    return lambda automation: " ".join(r.message for r in gate(owner, automation).reasons)


def test_it_is_shut_until_this_content_is_checked(owner, project, automation, why, client):
    (reason,) = gate(owner, automation).reasons
    assert (reason.code, reason.path) == ("needs-safety", "/p/shop/discount/?tab=safety")
    with pytest.raises(Shut):
        publish(owner, automation)
    client.force_login(owner.user)
    page = client.get("/p/shop/releases?automation=discount").content.decode()
    assert '?tab=safety">Open Safety</a>' in page
    checked(owner, automation)
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES] + b"# Only a comment.\n"})
    assert publish(owner, automation).number == 1
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES].replace(b"0.1", b"0.2")})
    assert "changed after its safety was checked" in why(automation)


def test_a_check_by_an_earlier_edition_does_not_count(owner, automation, why, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("workbench.apps.analyses.basis._SAFETY_EDITION", "1")
        checked(owner, automation)
        assert why(automation) == ""
    assert "or Casewright changed after" in why(automation)


def test_the_latest_decides_on_what_is_unmet_or_not_decided(owner, automation, why):
    checked(owner, automation)
    checked(owner, automation, obligations=[UNMET])
    assert "No case passes." in why(automation)
    checked(owner, automation, [SafetyCheck("discount", "capped", CheckStatus.NOT_DECIDED, "")])
    assert "capped is not decided" in why(automation)
    checked(owner, automation)
    assert why(automation) == ""


def test_what_an_ai_could_not_run_takes_back_no_check(owner, ai, automation, why):
    checked(owner, automation)
    checked(ai, automation, obligations=[UNMET])
    assert why(automation) == ""
    checked(ai, automation, [broken()], obligations=[UNMET], seed=7)
    assert "was found broken" in why(automation)


def test_a_luckier_run_does_not_hide_a_break(owner, project, automation, why):
    checked(owner, automation, [broken()], seed=7, examples=3)
    checked(owner, automation, seed=8, examples=5000)
    assert "capped of discount was found broken, with seed 7" in why(automation)
    edit_files(owner, project, lambda _: {RULES: SHOP[RULES].replace(b"0.1", b"0")})
    checked(owner, automation)
    assert why(automation) == ""


def test_few_examples_never_open_it(owner, automation, why):
    checked(owner, automation, examples=499)
    assert "too few examples" in why(automation)
    checked(owner, automation, examples=500)
    assert why(automation) == ""


def test_an_actions_own_cases_and_connection_count_for_its_caller(owner, marked, marker, why):
    caller = marked.automations.get(name="caller")
    moved = marker.files()["project.yaml"].replace(b"Authorization", b"X-Key")
    for change in {CASES: CASE.format("renamed").encode()}, {"project.yaml": moved}:
        analysis = checked(owner, caller)
        assert why(caller) == ""
        edit_files(owner, marked, lambda _, change=change: change)
        assert marked.automations.get(name="caller").content_hash == analysis.content_hash
        assert "changed after" in why(caller) and analysis.is_stale


def test_a_script_that_proposes_is_checked_again_when_an_action_changes(owner, project, why):
    edit_files(owner, project, lambda _: PROPOSING)
    decide = project.automations.get(name="decide")
    for change in {ARCHIVE: b"tier: irreversible\n"}, {ARCHIVE: None}:
        analysis = checked(owner, decide)
        assert why(decide) == ""
        edit_files(owner, project, lambda _, change=change: change)
        assert "changed after" in why(decide) and analysis.is_stale


def test_an_actions_break_shuts_its_callers_too(owner, marked, why):
    caller, touch = (marked.automations.get(name=name) for name in ("caller", "touch"))
    checked(owner, caller)
    checked(owner, touch, [broken("touch")])
    assert "capped of touch was found broken" in why(caller)


def test_a_real_check_opens_it_and_an_ais_runs_nothing(owner, ai, marked, marker, work, why):
    touch = marked.automations.get(name="touch")
    analysis = start_analysis(ai, touch, "safety", examples=5)
    work()
    analysis.refresh_from_db()
    assert not marker.appeared() and not all(each.met for each in analysis.report.obligations)
    assert "An AI asked for this check" in why(touch)
    shipping = owner.user.memberships.get(project__name="shop").project.automations
    start_analysis(owner, shipping.get(name="shipping"), "safety")
    work()
    assert why(shipping.get(name="shipping")) == ""


def test_it_asks_as_much_for_many_as_for_few(owner, project):
    def queries():
        for each in project.automations.all():
            checked(owner, each, [broken(each.name)])
        with CaptureQueriesContext(connection) as seen:
            assert not any(each.open for each in gates(owner, project))
        return len(seen)

    few = queries()
    edit_files(
        owner, project, lambda _: {f"rulesets/r{n}/ruleset.yaml": SHOP[RULES] for n in range(12)}
    )
    assert queries() == few
