"""Datasets and back-tests, over REST."""

import jsonschema
import pytest

from tests.fixtures.lender import LOANS, history_csv, stricter_draft

UPLOAD = "projects/lender/datasets?name=history.csv"


@pytest.fixture
def project(make_project):
    return make_project("lender", LOANS)


@pytest.fixture
def loan(owner, project):
    return f"automations/{stricter_draft(owner, project).pk}"


@pytest.fixture
def dataset(api, project):
    return api("POST", UPLOAD, history_csv(40) + b"A-40,much,700,north,,\n", expect=201)


@pytest.fixture
def backtest(api, loan, dataset, work):
    asked = {"dataset": dataset["id"], "sums": ["lent"], "split": "region"}
    started = api("POST", f"{loan}/backtests", asked, expect=202)
    assert (started["status"], started["report"], started["total"]) == ("queued", None, 41)
    work()
    return f"backtests/{started['id']}"


def test_a_dataset_is_listed_without_its_rows_and_deleted(api, api_as, viewer, dataset, backtest):
    assert (dataset["rows"], dataset["columns"][:2]) == (41, ["id", "amount"])
    listed = api_as(viewer)("GET", "projects/lender/datasets")["results"]
    assert listed == [dataset | {"columns": []}]
    api("DELETE", f"datasets/{dataset['id']}")
    for gone in f"datasets/{dataset['id']}", backtest:
        api("GET", gone, expect=404)


def test_an_upload_that_cannot_be_taken_says_why(api, client, project, settings):
    assert api("POST", UPLOAD, b"", expect=422)["problems"][0]["file"] == "history.csv"
    assert "name" in api("POST", UPLOAD.partition("?")[0], history_csv(1), expect=400)["message"]
    form = client.post(f"/api/v1/{UPLOAD}", {"file": "a"}, headers={"X-API-KEY": api.secret})
    assert "--data-binary" in form.json()["message"]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    assert api("POST", UPLOAD, bytes(2**20 + 1), expect=413)["code"] == "too-large"


def test_a_finished_one_has_the_commands_json(api, api_as, reviewer, loan, backtest):
    found = api("GET", backtest)
    report = found["report"]
    assert (found["against"], found["stale"], found["done"]) == ("release:1", False, 41)
    assert [report[key] for key in ("total", "same", "different", "cannotTell")] == [41, 36, 4, 1]
    assert {"before": "approve", "after": "decline", "count": 4} in report["transitions"]
    assert report["sums"]["lent"]["before"] - report["sums"]["lent"]["after"] == 4068
    assert {"name": "low-score", "before": 8, "after": 12} in report["rules"]
    assert api_as(reviewer)("GET", backtest) == found
    assert [each["id"] for each in api("GET", f"{loan}/backtests")["results"]] == [found["id"]]


def test_a_cell_leads_to_its_rows_and_a_row_to_a_test(api, backtest):
    first = api("GET", f"{backtest}/rows?before=approve&after=%22decline%22&limit=3")
    last = api("GET", first["next"])
    assert (first["total"], last["next"]) == (4, None)
    assert [row["line"] for row in first["results"] + last["results"]] == [4, 14, 24, 34]
    row = api("GET", f"{backtest}/rows/{last['results'][0]['key']}")
    assert {"path": "context.decision", "before": "approve", "after": "decline"} in row["changes"]
    assert row["before"]["trace"] != row["after"]["trace"] and "pin-0" not in str(row)
    saved = api("POST", f"{backtest}/cases", {"row": row["key"], "caseId": "A-32"}, expect=201)
    assert saved["path"] == "rulesets/loan/tests/saved.yaml"
    (bad,) = api("GET", f"{backtest}/rows?ending=cannot-tell")["results"]
    assert "much" in bad["reason"]
    api("POST", f"{backtest}/cases", {"row": bad["key"], "caseId": "bad"}, expect=422)


def test_a_wrong_filter_is_refused_and_never_ignored(api, backtest):
    bar = "sum=lent&side=after"
    for query in (
        *("befor=approve", "ending=changed", "failed=1", "unfinished=maybe", "side=after"),
        *("low=1", f"{bar}&low=1", f"{bar}&low=NaN&high=1", f"{bar}&low=0&high=1e999999999"),
    ):
        api("GET", f"{backtest}/rows?{query}", expect=400)
    assert api("GET", f"{backtest}/rows?{bar}&low=0&high=0.5")["total"] == 12


@pytest.mark.parametrize("odd", ["a\0b", "x" * 9000, "[" * 3000, "a..b"], ids=range(4))
def test_odd_text_is_never_a_fault(api, loan, dataset, backtest, odd):
    in_url = odd.replace("\0", "%00")
    for name in "before", "split", "rule", "sum":
        assert api("GET", f"{backtest}/rows?{name}={in_url}")["total"] == 0
    api("GET", f"{backtest}/rows/{in_url}", expect=404)
    bodies = [{name: odd} for name in ("dataset", "environment", "against", "by", "split")]
    for body in *bodies, {"sums": [odd]}, {"mocks": [odd]}:
        for rows in {}, {"dataset": dataset["id"]}:
            assert 400 <= api.send("POST", f"{loan}/backtests", rows | body).status_code < 500
    for name in "row", "caseId", "suite":
        body = {"row": "0-0", "caseId": "odd"} | {name: odd}
        assert api.send("POST", f"{backtest}/cases", body).status_code < 500


def test_a_reviewer_starts_the_missing_one(api, api_as, reviewer, loan, dataset, backtest, work):
    review = f"reviews/{api('POST', f'{loan}/reviews', expect=201)['id']}/backtests"
    (found,) = api_as(reviewer)("POST", review, expect=202)["results"]
    assert (found["released"], found["backtests"]) == (1, [api("GET", backtest)])


def test_answers_are_as_the_document_says(api, client, dataset, backtest):
    document = client.get("/api/v1/schema").json()
    for route, path in {
        "datasets/{id}": f"datasets/{dataset['id']}",
        "backtests/{id}": backtest,
        "backtests/{id}/rows": f"{backtest}/rows",
        "backtests/{id}/rows/{row}": f"{backtest}/rows/0-2",
    }.items():
        described = document["paths"][f"/api/v1/{route}"]["get"]["responses"]["200"]["content"]
        schema = {**described["application/json"]["schema"], "components": document["components"]}
        jsonschema.validate(api.send("GET", path).json(), schema)
