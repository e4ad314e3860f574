"""A back-test on a folder against a release, and the same one on the server's worker."""

import pytest

from tests.fixtures.lender import RULES, ServedLender, history_csv

pytestmark = pytest.mark.scaled


@pytest.fixture
def lender(server, signed_in, tmp_path):
    served = ServedLender(server)
    for path, text in (served.files | {"history.csv": history_csv(2500).decode()}).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    return served


def what_if(against):
    return "what-if", "rulesets/loan", "--rows", "history.csv", "--against", against


def test_a_folder_and_the_server_give_the_same_figures(lender, command):
    local = command(*what_if("release:1"), "--sum", "lent", "--split", "region", "--json")
    assert lender.ask("GET", f"{lender.home}/datasets")["results"] == []
    backtest = lender.start(lender.upload(2500), split="region")
    lender.assert_finishes_whole(backtest, 2500)
    report = lender.ask("GET", backtest)["report"]
    del report["asOf"]
    assert report == {key: local[key] for key in report}


def test_a_review_has_its_back_test_without_anybody_starting_it(lender):
    lender.start(lender.upload(100))
    files = lender.files | {RULES: lender.files[RULES].replace("650", "649")}
    lender.ask("PUT", f"{lender.home}/files", {"revision": 2, "files": files})
    review = lender.ask("POST", f"{lender.loan}/reviews")
    (found,) = lender.ask("GET", f"reviews/{review['id']}/backtests")["results"]
    lender.assert_finishes_whole(f"backtests/{found['backtests'][0]['id']}", 100)


def test_a_release_that_is_not_there_is_named(lender, command):
    assert "no release 7" in command(*what_if("release:7"), expect=3)
    assert "as in release:3" in command(*what_if("release:latest"), expect=3)
