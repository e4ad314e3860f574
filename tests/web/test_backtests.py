"""The pages of datasets and back-tests, over back-tests that really ran."""

import csv
import io

import pytest
from asgiref.sync import async_to_sync
from bs4 import BeautifulSoup
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.fixtures import claims
from tests.fixtures.lender import LOANS, RULES, history_csv, stricter_draft, upload
from tests.fixtures.shipping import release_all, rewrite
from workbench.apps.backtests.models import Backtest, Dataset
from workbench.apps.backtests.services.start_backtest import start_backtest
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.promote import promote
from workbench.apps.runs import models as runs

BENCH, GATE = "/p/lender/loan", "/p/lender/releases?automation=loan"


@pytest.fixture
def project(make_project, owner, client):
    client.force_login(owner.user)
    return make_project("lender", LOANS)


@pytest.fixture
def loan(owner, project):
    return stricter_draft(owner, project)


@pytest.fixture
def finished(owner, project, loan, work):
    def run(data=None, **asked):
        dataset = upload(owner, project, data or history_csv(40))
        started = start_backtest(owner, loan, dataset, **asked)
        work()
        return started

    return run


def soup(response, status=200):
    assert response.status_code == status, response.text
    return BeautifulSoup(response.text, "html.parser")


def chosen(page):
    """What the panel's form would send, untouched."""
    sent = {"rows": [each["value"] for each in page.select("[name=rows][checked]")]}
    for select in page.select("#backtest-form select"):
        option = select.select_one("[selected]") or select.option
        sent.setdefault(select["name"], []).append(option["value"])
    return sent


def downloaded(response):
    async def read():
        return b"".join([block async for block in response.streaming_content])

    return list(csv.DictReader(io.StringIO(async_to_sync(read)().decode())))


def test_an_upload_needs_one_more_click(client, loan, work):
    file = SimpleUploadedFile("history.csv", history_csv(40))
    first = chosen(soup(client.get(f"{BENCH}/backtest-form")))
    form = chosen(soup(client.post(f"{BENCH}/upload-dataset", first | {"file": file})))
    assert (form["against"], form["by"], form["sum"]) == ([""], ["decision"], ["lent", ""])
    assert soup(client.post(f"{BENCH}/backtest", form)).select_one("progress")["max"] == "40"
    work()
    page = soup(client.get(f"{BENCH}/regions?over=dataset"))
    assert page.select_one(".headline").text == "4 of 40 rows (10%) are treated differently."
    assert "against release 1" in page.select_one("#latest-backtest").text


def test_with_nothing_released_it_compares_with_the_time_before_the_last_edit(
    client, owner, project
):
    rewrite(owner, project, RULES, b"600", b"610")
    rewrite(owner, project, RULES, b"610", b"620")
    assert chosen(soup(client.get(f"{BENCH}/backtest-form")))["against"] == ["revision:2"]


def test_a_new_rule_set_is_not_compared_with_a_time_before_it_was_made(client, owner, project):
    edit_files(owner, project, lambda _: {"rulesets/new/ruleset.yaml": LOANS[RULES]})
    page = soup(client.get("/p/lender/new/backtest-form"))
    assert [each["value"] for each in page.select("[name=against] option")] == ["revision:2"]


@pytest.mark.parametrize("fault", [b"lesser", b"{{"])
def test_a_draft_with_problems_makes_the_result_stale_and_names_them(
    client, owner, project, finished, fault
):
    backtest = finished()
    rewrite(owner, project, RULES, b"lessThan", fault)
    page = soup(client.get(f"{BENCH}/backtest-form"))
    assert page.select("#stale-backtest") and "Stale" in client.get(backtest.path).text
    refused = soup(client.post(f"{BENCH}/backtest", chosen(page)), 422)
    assert f"{RULES}, line " in refused.select_one("#backtest-fault").text
    assert not soup(client.get(GATE)).select("#backtests")


def test_a_new_case_leaves_the_result_fresh_but_not_with_a_changed_rule(
    client, owner, project, finished
):
    backtest = finished()
    case = b"caseId: a\ninput: {context: {amount: 1, score: 1}}\nexpected: {errors: false}\n"
    edit_files(owner, project, lambda _: {"rulesets/loan/tests/saved.yaml": case})
    assert not soup(client.get(backtest.path)).select("#stale-backtest")
    rewrite(owner, project, RULES, b"650", b"700")
    assert soup(client.get(backtest.path)).select("#stale-backtest")


def test_a_mock_is_offered_for_a_call_that_the_draft_has_dropped(client, owner, make_project):
    client.force_login(owner.user)
    project = make_project("claims", claims.claims_files())
    call = b"{call: standing, with: {customer: {key: customer}}}"
    rewrite(owner, project, claims.RULES, call, b"{set: {standing: good}}")
    offered = soup(client.get("/p/claims/claims/backtest-form")).select(
        "[data-add-part][data-mock]"
    )
    assert [each["data-mock"] for each in offered] == ["human:manager", "action:standing"]


def test_a_refusal_is_shown_in_place_and_the_choices_stay(client, owner, project, loan):
    dataset = upload(owner, project, history_csv(5))
    sent = {"rows": str(dataset.pk), "sum": "decision", "split": "region"}
    page = soup(client.post(f"{BENCH}/backtest", sent), 422)
    assert 'cannot add up "decision"' in page.select_one("#backtest-fault").text
    assert chosen(page)["split"] == ["region"]
    file = SimpleUploadedFile("<b>.csv", b"")
    page = soup(client.post(f"{BENCH}/upload-dataset", {"file": file}), 422)
    assert "<b>.csv" in page.select_one("#backtest-fault").text
    assert Dataset.objects.count() == 1 and not Backtest.objects.exists()


def test_each_figure_leads_to_as_many_rows_as_it_counts(client, finished):
    backtest = finished(history_csv(40) + b"B,x,1,north,,\n", sums=["lent"], split="region")
    page = soup(client.get(backtest.path))
    counts = page.select(".legend a, .numbers:not(.sums) td:not(.moved) a")
    assert len(counts) == 17
    for link in counts:
        listed = client.get(link["href"]).context["page"].paginator.count
        assert str(listed) == link.text.split()[0], link["href"]
    for link in page.select(".sums")[0].select("a") + page.select(".moved-rules a"):
        assert client.get(link["href"]).context["page"].paginator.count == 4


@pytest.mark.parametrize(
    "query", ["ending=odd", "before={", "after=", "sum=lent&side=after&low=NaN&high=1", "side=up"]
)
def test_an_address_that_names_no_figure_is_refused(client, finished, query):
    assert client.get(f"{finished().path}/rows?{query}").status_code == 400


def test_only_a_whole_and_current_result_with_no_change_is_green(
    client, owner, project, finished, loan
):
    def tone(backtest):
        return soup(client.get(backtest.path)).select_one(".headline")["class"][1]

    unmoved = b"amount,score\n5,900\n"
    clean = finished(unmoved)
    assert tone(clean) == "good"
    assert tone(finished(unmoved + b"lots,900\n")) == "warn"
    assert tone(finished(unmoved, against=f"revision:{project.revision}")) == "warn"
    rewrite(owner, project, RULES, b"650", b"660")
    assert tone(clean) == "warn" and "Run again" in client.get(clean.path).text


def test_a_cancelled_back_test_shows_no_figure(client, owner, project, loan, work):
    backtest = start_backtest(owner, loan, upload(owner, project, history_csv(5)))
    assert "0 of 5" in client.get(backtest.path).text
    client.post(f"{backtest.path}/cancel")
    work()
    page = soup(client.get(backtest.path))
    assert "Cancelled" in page.main.text and not page.select("[data-figures]")
    assert client.get(f"{backtest.path}/changed.csv").status_code == 409


def test_cells_stay_text_and_secrets_stay_masked(client, finished):
    backtest = finished(b"id,amount,score,region,pin\n=1+1,5,600,<i>x</i>,s3cret\nb,5,900,,\n")
    [row] = downloaded(client.get(f"{backtest.path}/changed.csv"))
    assert row["id"] == "'=1+1" and "s3cret" not in str(row)
    assert (row["line"], row["before.decision"], row["after.decision"]) == (
        "2",
        "approve",
        "decline",
    )
    page = client.get(f"{backtest.path}/rows/0-0").text
    assert "&lt;i&gt;x" in page and "<i>" not in page and "s3cret" not in page


@pytest.mark.parametrize(("side", "passed"), [("after", 1), ("before", 0)])
def test_a_row_becomes_a_test_of_either_side(client, finished, work, side, passed):
    saving = {"name": "edge", "expects": side}
    path = finished().path
    assert "case=edge" in client.post(f"{path}/rows/0-2/save-test", saving).url
    work()
    counts = runs.TestRun.objects.latest("created_at").counts
    assert (counts.passed, counts.total) == (passed, 1)


def test_more_rows_take_no_more_queries(client, finished):
    def queries(backtest):
        client.get(f"{backtest.path}/rows")
        with CaptureQueriesContext(connection) as made:
            assert client.get(f"{backtest.path}/rows").status_code == 200
        return len(made)

    assert queries(finished(history_csv(3))) == queries(finished(history_csv(300)))


def test_a_review_and_the_gate_show_only_a_back_test_of_their_content(
    client, owner, reviewer, project, loan, finished, work
):
    assert "has no back-test against release 1" in client.get(GATE).text
    first = finished()
    assert "4 of 40 rows" in client.get(GATE).text
    earlier = ask_for_review(owner, loan)
    rewrite(owner, project, RULES, b"650", b"700")
    assert "4 of 40 rows" not in client.get(GATE).text
    assert client.post(f"{BENCH}/backtest-again").status_code == 204
    work()
    assert "8 of 40 rows" in client.get(GATE).text

    client.force_login(reviewer.user)
    for path in earlier.path, first.path:
        page = soup(client.get(path))
        assert "4 of 40 rows" in page.main.text
        assert "/rows" not in str(page) and "changed.csv" not in str(page)


def test_a_promotion_has_its_back_test_and_an_overtaken_one_is_not_green(
    client, owner, project, finished, work
):
    finished(b"amount,score\n5,900\n")
    second = release_all(owner, project)
    review = ask_to_promote(owner, second, "dev")
    work()
    assert soup(client.get(review.path)).select("#backtests .headline.good")
    rewrite(owner, project, RULES, b"650", b"700")
    promote(owner, release_all(owner, project), "dev")
    page = soup(client.get(review.path))
    assert "no back-test against release 3" in page.select_one("#backtests").text
    assert page.select("#backtests .headline.warn")


def test_a_reviewer_starts_what_is_missing_and_may_read_live_executions(
    client, owner, reviewer, make_project, work
):
    project = make_project("claims", claims.claims_files())
    claims.go_live(owner, project)
    rewrite(owner, project, claims.RULES, b"lessThan: 100", b"lessThan: 40")
    review = ask_for_review(owner, project.automations.get(name="claims"))
    client.force_login(reviewer.user)
    assert "Back-test it" not in client.get(review.path).text
    _, crossed, _ = (claims.claim(owner, project, amount) for amount in (10, 50, 900))
    assert "Back-test it" in client.get(review.path).text
    client.post(f"{review.path}/backtest")
    work()
    page = soup(client.get(review.path))
    said = "1 of 3 live executions (33.3%) is treated differently, and 1 cannot be told."
    assert page.select_one(".headline").text == said
    different, unknown, _ = (client.get(each["href"]) for each in page.select(".legend a"))
    assert "waiting for a person" in unknown.text
    row = client.get(soup(different).select_one(".backtest-line")["href"]).text
    assert crossed.path in row and "Save as test" not in row
    rows = downloaded(client.get(f"{Backtest.objects.get().path}/changed.csv"))
    assert [each["ending"] for each in rows] == ["cannot-tell", "different"]
    assert rows[1]["execution"] == str(crossed.pk)


def test_the_form_takes_mocks_for_a_dataset(client, owner, make_project, work):
    project = make_project("claims", claims.claims_files())
    client.force_login(owner.user)
    rewrite(owner, project, claims.RULES, b"lessThan: 100", b"lessThan: 40")
    dataset = upload(owner, project, b"amount,customer\n50,c\n")
    mocks = [{"action": "standing", "outputs": {"standing": "good"}}]
    automation = project.automations.get(name="claims")
    first = start_backtest(owner, automation, dataset, against="revision:1", mocks=mocks)
    work()
    page = soup(client.get("/p/claims/claims/backtest-form"))
    fields = page.select("#backtest-form [data-mocks] > [data-list] input")
    typed = [each for each in fields if each.get("type") != "radio" or each.has_attr("checked")]
    sent = chosen(page)
    for each in (each for each in typed if not each.find_parent("template")):
        sent.setdefault(each["name"], []).append(each.get("value", ""))
    for each in page.select("#backtest-form [data-mocks] > [data-list] textarea"):
        sent.setdefault(each["name"], []).append(each.text.strip())
    assert "1 of 1 row is treated" in soup(client.post("/p/claims/claims/backtest", sent)).text
    assert Backtest.objects.get() == first
