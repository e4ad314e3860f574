"""The Releases page and the review page, driven by the forms that they draw."""

import html
import re
from html.parser import HTMLParser

import pytest

from tests.fixtures.shipping import release_all, rewrite
from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP
from tests.web.test_query_counts import count_queries
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.changes import FileChange
from workbench.apps.releases.gate import gate
from workbench.apps.releases.queries import released_in
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.set_gate import set_environment_rule, set_gate
from workbench.apps.runs.services.start_run import start_run
from workbench.web.releases.diff import file_diffs

RELEASES = "/p/shop/releases"
GATE = f"{RELEASES}?automation=discount"
ENVIRONMENTS = b"environments:\n  dev: {}\n  prod: {}\n"


class Page(HTMLParser):
    def __init__(self, client, url):
        super().__init__()
        response = client.get(url)
        assert response.status_code == 200
        self.client, self.source, self.forms = client, response.text, {}
        self.text = " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag in ("form", "button") and "hx-post" in given:
            self.fields = {}
            self.forms[given.get("id")] = given["hx-post"], self.fields
        elif given.get("type") == "hidden" and self.forms:
            self.fields.setdefault(given["name"], []).append(given["value"])

    def send(self, form, status=204, **typed):
        address, fields = self.forms[form]
        response = self.client.post(address, fields | typed, headers={"HX-Request": "true"})
        assert response.status_code == status, response.text
        return response


@pytest.fixture
def project(make_project, owner):
    mended = {CASES: SHOP[CASES].replace(b"equals: 25", b"equals: 20")}
    made = make_project(
        "shop", SHOP | mended | {"project.yaml": SHOP["project.yaml"] + ENVIRONMENTS}
    )
    set_gate(owner, made, require_tests=True)
    return made


@pytest.fixture
def see(client):
    def open_(actor, url):
        client.force_login(actor.user)
        return Page(client, url)

    return open_


@pytest.fixture
def prove(owner, project, work):
    def run():
        start_run(owner, project)
        work()

    return run


@pytest.fixture
def two_releases(owner, project, prove):
    prove()
    first = release_all(owner, project)
    rewrite(owner, project, RULES, b"total * 0.1", b"total / 10")
    prove()
    return first, release_all(owner, project)


def test_each_step_to_production_is_offered_when_it_is_the_next(see, teammate, project, work):
    see(teammate, RELEASES).send("run-cases")
    assert "run-cases" not in see(teammate, RELEASES).forms
    work()
    see(teammate, RELEASES).send("publish-ready")
    see(teammate, RELEASES).send("make-release", note="<b>First</b>")
    page = see(teammate, RELEASES)
    assert list(page.forms) == ["promote-1-1"]
    assert "&lt;b&gt;First" in page.source
    page.send("promote-1-1")
    see(teammate, RELEASES).send("promote-2-1")

    assert released_in(project, "prod").number == 1
    assert "Nothing is waiting" in see(teammate, RELEASES).text


def test_a_red_run_blocks_and_is_linked(see, owner, project, automation, prove):
    rewrite(owner, project, RULES, b"0.1", b"0.2")
    prove()
    page = see(owner, GATE)
    assert "publish" not in page.forms
    assert f'href="{gate(owner, automation).run.run.path}">See the run' in page.source


def test_a_check_that_was_not_made_is_never_shown_as_met(see, owner, project, prove):
    prove()
    assert see(owner, GATE).source.count('aria-label="Met"') == 3
    rewrite(owner, project, RULES, b"equals: gold", b"equalz: gold")
    assert 'aria-label="Met"' not in see(owner, GATE).source


def test_with_the_gate_off_an_unproven_version_says_so(see, owner, project):
    set_gate(owner, project, require_tests=False)
    for url in RELEASES, "/p/shop/":
        assert see(owner, url).text.count("Unproven") == 2 and "Ready" not in see(owner, url).text
    assert "No green run proves 2 of them" in see(owner, RELEASES).text
    page = see(owner, GATE)
    assert "No green run proves this content" in page.text
    page.send("publish")
    assert "Published without a green run" in see(owner, GATE).text


def test_a_page_publishes_only_what_it_showed(see, owner, teammate, project, automation, prove):
    prove()
    one, every, seal = see(owner, GATE), see(owner, RELEASES), gate(owner, automation).seal
    rewrite(teammate, project, RULES, b"total * 0.1", b"total / 10")
    rewrite(teammate, project, SHIPPING_RULES, b"weight * 2", b"weight + weight")
    prove()
    assert "changed after you looked" in one.send("publish", 409).text
    refreshed = see(owner, f"{GATE}&seen={seal}")
    assert "changed after you opened this page" in refreshed.text and not refreshed.forms

    rewrite(teammate, project, RULES, b"total / 10", b"total * 0.1")
    prove()
    every.send("publish-ready", 409)
    assert not automation.versions.exists()


def test_a_reviewer_sees_the_change_and_the_case_that_went_with_it(
    see, owner, teammate, reviewer, project, automation, prove
):
    prove()
    release_all(owner, project)
    set_gate(owner, project, require_approval=True)
    rewrite(teammate, project, RULES, b"total * 0.1", b"total / 10")
    rewrite(teammate, project, CASES, b"caseId: wrong", b"caseId: large")
    see(teammate, GATE).send("ask-review", note="Simpler")
    review = gate(owner, automation).review
    form = f"decide-{review.pk}"
    early = see(reviewer, review.path)
    assert "the tests prove nothing" in early.text and "cannot be approved yet" in early.text
    early.send(form, 409, decision="approve")
    prove()

    page = see(reviewer, review.path)
    for shown in "Simpler", "since version 1", "total / 10", "removed: 1 wrong", "added: 1 large":
        assert shown in page.text
    assert "light" not in page.text.split("What the tests prove")[1]
    assert "This content has no back-test against release 1" in page.text
    page.send(form, 400, decision="maybe")
    page.send(form, decision="reject", note="Keep the product")
    assert "rita rejected just now Keep the product" in see(teammate, GATE).text
    see(reviewer, GATE).send(form, decision="approve")
    see(teammate, review.path).send("publish")
    assert automation.versions.count() == 2
    assert form not in see(reviewer, review.path).forms


def test_an_outdated_review_says_so_and_leads_on(see, teammate, reviewer, project, automation):
    old = ask_for_review(teammate, automation)
    before = see(reviewer, old.path)
    rewrite(teammate, project, RULES, b"total * 0.1", b"total / 10")
    new = ask_for_review(teammate, automation)
    before.send(f"decide-{old.pk}", 409, decision="reject")
    page = see(reviewer, old.path)
    assert "This review is outdated" in page.text and new.path in page.source
    assert f"decide-{old.pk}" not in page.forms and "total / 10" not in page.text

    edit_files(teammate, project, lambda draft: {RULES: None, CASES: None})
    assert "discount was deleted" in see(reviewer, old.path).text


def test_an_author_is_told_why_they_cannot_decide(see, owner, automation):
    review = ask_for_review(owner, automation)
    page = see(owner, review.path)
    assert "another reviewer has to decide" in page.text
    assert f"decide-{review.pk}" not in page.forms


def test_a_guarded_environment_asks_for_a_run_and_then_an_approval(
    see, owner, teammate, reviewer, project, two_releases, work
):
    # A comment needs no new run to be published, so this release has had none of its own.
    rewrite(owner, project, RULES, b"# Gold", b"# All gold")
    release = release_all(owner, project)
    promote(owner, release, "dev")
    set_environment_rule(owner, project, "prod", require_approval=True, require_green_before=True)
    see(teammate, RELEASES).send("run-release-2")
    work()
    see(teammate, RELEASES).send("ask-promotion-2")
    review = release.reviews.get()
    page = see(reviewer, review.path)
    assert "Release 3 to prod" in page.text and "3 passed in dev" in page.text
    page.send(f"decide-{review.pk}", decision="approve")
    see(teammate, review.path).send("promote-0-3")
    assert released_in(project, "prod") == release


def test_rolling_back_offers_what_was_served_before(see, owner, project, two_releases):
    for release in two_releases:
        promote(owner, release, "dev")
    see(owner, RELEASES).send("promote-1-1")
    assert released_in(project, "dev").number == 1
    assert "Rolled back by olga" in see(owner, RELEASES).text


def test_an_environment_that_a_release_never_had_is_not_offered_it(
    see, owner, project, two_releases
):
    rewrite(owner, project, "project.yaml", b"  prod:", b"  stage: {}\n  prod:")
    page = see(owner, f"{RELEASES}?release=1")
    assert "stage No release" in page.text and list(page.forms) == ["promote-1-1"]
    assert "Release 1 has not been in dev" in page.text


def test_the_project_page_and_the_palette_lead_to_the_gate(see, owner, project, prove):
    assert see(owner, "/p/shop/").text.count("Blocked") == 2
    prove()
    see(owner, GATE).send("publish")
    overview = see(owner, "/p/shop/").text
    assert (overview.count("Published Passed"), overview.count("Ready Passed")) == (1, 1)
    assert f'href="{RELEASES}"' in see(owner, "/jump?project=shop&q=promo").source
    assert 'href="/p/shop/history"' in see(owner, "/jump?project=shop&q=hist").source


def test_a_viewer_is_offered_nothing(see, owner, viewer, project, automation, two_releases):
    review = ask_for_review(owner, automation)
    for url in RELEASES, GATE, f"{RELEASES}?release=1", review.path:
        assert not see(viewer, url).forms


@pytest.mark.parametrize(
    ("query", "status"),
    [("release=x", 400), ("release=²", 400), ("release=9", 404), ("automation=no", 404)],
)
def test_a_wrong_address_is_explained(client, owner, project, query, status):
    client.force_login(owner.user)
    assert client.get(f"{RELEASES}?{query}").status_code == status


def test_more_automations_and_releases_cost_no_more_queries(
    client, owner, project, automation, two_releases, prove
):
    client.force_login(owner.user)
    counts = []
    for number in 1, 5:
        for name in (f"more-{number}-{each}" for each in range(number)):
            copied = {p.replace("shipping", name): d for p, d in SHOP.items() if "shipping" in p}
            edit_files(owner, project, lambda draft, copied=copied: copied)
        prove()
        promote(owner, release_all(owner, project), "dev")
        promote(owner, two_releases[0], "dev")
        counts.append([count_queries(client, url) for url in (RELEASES, GATE, "/p/shop/")])
    assert counts[0] == counts[1]


def test_a_huge_change_is_cut_but_every_file_can_be_read():
    rows = "".join(f"row {n}\n" for n in range(6000)).encode()
    files = [FileChange(f"{name}.csv", None, rows) for name in "abcd"]
    assert [diff.lines is None for diff in file_diffs(files)] == [False, False, True, True]
    assert file_diffs(files, only="d.csv")[3].lines.hidden == 3001
    (one,) = file_diffs([FileChange("a.csv", rows, rows.replace(b"row 77\n", b"r\xe2\x80\xae\n"))])
    assert one.lines.shown == [("gap", "Line 78"), ("removed", "-row 77"), ("added", "+r\\u202e")]
