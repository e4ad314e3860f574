import html
import json
import re

import msgspec
import pytest
from django.utils.html import strip_tags

from tests.fixtures.newsletter import INVARIANT, NEWSLETTER, RULES
from tests.fixtures.shipping import rewrite
from workbench.apps.analyses.models import Analysis
from workbench.apps.projects.queries import open_draft
from workbench.core.analysis.reports import CheckStatus, Safety, SafetyCheck
from workbench.core.language.codec import pack

BASE = "/p/post/newsletter/"
CLASH = "  - name: impossible\n    when: {key: unread, lessThan: 0}"


@pytest.fixture
def project(make_project, client, owner):
    client.force_login(owner.user)
    return make_project("post", NEWSLETTER)


@pytest.fixture
def tab(client, project):
    def markup(name, route=""):
        page = client.get(BASE + route, {"tab": name}).text
        return re.split(r'id="(?:show-result|progress)"', page.split('id="analysis"')[1])[0]

    return markup


@pytest.fixture
def analyse(client, project, work):
    def to_the_end(kind):
        assert client.post(f"{BASE}analyse", {"kind": kind}).status_code == 204
        work()
        return Analysis.objects.latest("created_at")

    return to_the_end


@pytest.fixture
def change(owner, project):
    return lambda old, new: rewrite(owner, project, RULES, old.encode(), new.encode())


def words(markup):
    return " ".join(html.unescape(strip_tags(markup.replace("><", "> <"))).split())


def is_green(markup):
    return bool(re.search(r'class="[^"]*\bgood\b', markup))


def reported(client, *checks):
    client.post(f"{BASE}analyse", {"kind": "safety"})
    Analysis.objects.update(status="finished", packed_report=pack(Safety(77, checks, ())))


def test_verify_asks_for_itself_then_links_each_finding_to_its_rule(tab, analyse):
    assert 'hx-trigger="load"' in tab("verify") and not Analysis.objects.exists()
    analyse("verify")
    page = tab("verify", "regions")
    assert 'hx-trigger="load"' not in page
    assert "8 / 10 1 error" in words(page) and "never-fires" in page and "Fix:" in page
    assert "tab=definition&amp;rule=impossible" in page


def test_a_witness_opens_in_the_runner(client, change, tab, analyse):
    both = "  - {name: a, when: {key: unread, equals: 417}, then: {set: {odd: false}}}\n"
    change(CLASH, both + CLASH.replace("lessThan", "greaterThan"))
    analyse("verify")
    page = tab("verify")
    assert "unread: 417" in page
    url = html.unescape(re.search(r'href="([^"]*witness=\d+)"', page)[1])
    assert 'value="417"' in client.get(url).text
    assert client.get(url + "99").status_code == 404


def test_gaps_are_overlaid_on_the_rules_and_turn_stale(change, tab, analyse):
    analyse("mutate")
    said = words(tab("verify"))
    assert "tired-reader Gaps When unread is at least 10" in said and "No test notices if" in said
    assert "impossible Cannot match" in said and "Rules matched 1 of 1" in said
    change("greaterOrEqual: 10", "greaterOrEqual: 11")
    page = tab("verify")
    assert "tired-reader Stale" in words(page) and "older content" in page and not is_green(page)


def test_generated_cases_wait_in_the_strip_for_a_person(client, project, analyse):
    made = analyse("generate").suggested
    strip = client.get(BASE).text.split('id="entries"')[1]
    assert words(strip).count("Suggested by the solver") == made > 1
    assert "Suggested by AI" not in strip and "unsubscribe is not called" in words(strip)
    assert "unread: 10" in strip and "unsubscribe is called once" in words(strip)
    first = project.suggestions.first()
    assert client.post("/p/post/save-suggestion", {"suggestion": first.pk}).status_code == 204
    assert project.automations.get(name="newsletter").case_count == 2
    assert client.post(f"{BASE}save-generated").status_code == 204
    assert project.automations.get(name="newsletter").case_count == 1 + made
    assert "Save all" not in client.get(BASE).text


def test_progress_is_shown_and_a_cancelled_analysis_has_no_result(client, tab):
    client.post(f"{BASE}analyse", {"kind": "safety"})
    Analysis.objects.update(status="running", done=3, total=8, doing="proving")
    assert "Running Proving 3 of 8 Cancel" in words(tab("safety", "regions"))
    client.post(f"{BASE}cancel-analysis", {"analysis": Analysis.objects.get().pk})
    page = tab("safety")
    assert "Cancelled" in page and "strangers-stay Not checked" in words(page)
    assert not is_green(page)


def test_a_broken_invariant_is_saved_as_a_case_that_fails(
    client, owner, project, tab, analyse, work
):
    analysis = analyse("safety")
    said = words(tab("safety"))
    assert "strangers-stay Broken" in said and "subscribed: false unread: 50" in said
    assert "unsubscribe irreversible" in said and "Lacking Every check holds" in said
    form = {"analysis": analysis.pk, "check": "strangers-stay"}
    answer = client.post(f"{BASE}save-counterexample", form)
    work()
    landed = client.get(json.loads(answer["HX-Trigger"])["navigate"]["url"])
    assert landed.context["stored"].verdict == "failed"
    assert "rulesets/newsletter/tests/counterexamples.yaml" in open_draft(owner, project).files


def test_a_proof_of_older_content_is_never_green(client, change, tab):
    proof = SafetyCheck("newsletter", "strangers-stay", CheckStatus.PROVED, "", is_invariant=True)
    tested = SafetyCheck("newsletter", "chaos", CheckStatus.TESTED, "", examples=500)
    reported(client, proof, tested)
    said = words(tab("safety"))
    assert "strangers-stay Proved" in said and "500 examples, seed 77 Tested" in said
    another = INVARIANT + "  - {name: newer, expected: {errors: false}}\n"
    change(INVARIANT, another)
    page = tab("safety")
    assert "strangers-stay Stale" in words(page) and "newer Not checked" in words(page)
    assert "Proved" not in page and not is_green(page)


def test_what_was_not_decided_is_never_drawn_as_proved(client, tab):
    check = SafetyCheck("newsletter", "strangers-stay", CheckStatus.NOT_DECIDED, "<b>Too hard")
    reported(client, msgspec.structs.replace(check, is_invariant=True))
    page = tab("safety")
    assert "1 check not decided" in page and "&lt;b&gt;Too hard" in page
    assert "Proved" not in page and not is_green(page)


def test_with_no_invariant_the_tab_leads_to_the_form(change, tab):
    change(INVARIANT, "")
    page = tab("safety")
    assert "No invariants yet" in page and "tab=definition&amp;add=invariant" in page


def test_a_viewer_can_verify_but_is_offered_nothing_else(client, viewer, tab):
    client.force_login(viewer.user)
    assert client.post(f"{BASE}analyse", {"kind": "verify"}).status_code == 204
    for control in ("Find gaps", "Generate cases", "Check safety", "Add an invariant", "Cancel"):
        assert control not in tab("verify") + tab("safety")


@pytest.mark.parametrize("name", ["refund-policy", "support", "refund-order"])
def test_both_tabs_open_on_every_kind_of_automation(client, owner, example, name):
    client.force_login(owner.user)
    for each in ("verify", "safety"):
        assert 'id="analysis"' in client.get(f"/p/{example.name}/{name}/", {"tab": each}).text


def test_nothing_starts_while_the_files_have_problems(change, tab):
    change("rules:", "rules: [")
    for page in tab("verify"), tab("safety"):
        assert "Nothing can run until" in page and "hx-post" not in page
