from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.fixtures.rated import MOSTLY, TESTS, cases, rated
from tests.test_pytest_plugin import put
from tests.test_pytest_plugin import run as run_pytest
from workbench import load
from workbench.core.model.results import Verdict
from workbench.core.testing.selection import Selection
from workbench.core.testing.suite_rates import Counted, SuiteTally


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def is_green(cli, *words):
    """By the exit code, the JSON and JUnit, which must agree."""
    done = cli("test", *words, "--json", "--junit", "out.xml")
    report = ElementTree.parse("out.xml").getroot()
    faults = len(report.findall(".//failure") + report.findall(".//error"))
    assert faults == int(report.get("failures")) + int(report.get("errors"))
    assert done.json["green"] == (done.code == 0) == (not faults)
    return done.json["green"]


def test_a_suite_is_green_when_its_interval_reaches_the_rate(cli):
    put(".", rated())
    assert is_green(cli) and load().test().green
    assert 'message="Failed, and accepted by minPassRate: ' in Path("out.xml").read_text()
    run = cli("test", "--json").json
    assert (run["counts"]["failed"], run["results"][0]["verdict"]) == (1, "failed")
    (rate,) = run["rates"]
    assert (rate["passRate"], rate["interval"], rate["accepted"]) == (0.95, [0.751, 0.999], True)
    out = cli("test").out
    assert "✗ failed r / main0" in out and "Green by a pass rate: 19 passed · 1 failed" in out


def test_a_rate_that_only_the_mean_reaches_is_not_met(cli):
    put(".", rated(rate=0.9))
    assert not is_green(cli) and not load().test().green
    out = cli("test").out
    assert "75.1% to 99.9%" in out and "more cases would narrow it" in out


def test_when_every_case_passes_it_is_green_however_few_they_are(cli):
    put(".", rated("++", rate=1))
    assert is_green(cli) and "rates" not in cli("test", "--json").json


def test_no_rate_makes_a_suite_green_in_which_nothing_passed(cli):
    put(".", rated("---", rate=0))
    assert not is_green(cli) and "no case passed" in cli("test").out


@pytest.mark.parametrize("other", "!~?s")
def test_only_failed_cases_are_ever_accepted(cli, other):
    put(".", rated(MOSTLY + other, rate=0))
    assert not is_green(cli)
    assert "a rate accepts only failed cases" in cli("test").out


def test_one_suites_rate_covers_no_other(cli):
    put(".", rated(rate=0, other="+-"))
    assert not is_green(cli)
    assert is_green(cli, "--suite", "main")


def test_a_rate_for_all_suites_holds_for_each_by_itself(cli):
    put(".", rated(other="-") | {f"{TESTS}_defaults.yaml": b"minPassRate: 0.5"})
    found = {each["suite"]: each["accepted"] for each in cli("test", "--json").json["rates"]}
    assert found == {"main": True, "other": False}


def test_a_part_of_a_suite_is_never_green_by_a_rate(cli):
    put(".", rated(rate=0))
    assert is_green(cli, f"{TESTS}main")
    for part in ["--case", "main0"], ["--tag", "t"], ["--fail-fast"], [f"{TESTS}main/all.yaml"]:
        assert not is_green(cli, *part)


def test_a_stop_at_a_suites_last_case_does_not_hide_the_suites_after_it(cli):
    put(".", rated("+++-", rate=0, other="-"))
    assert not is_green(cli, "--fail-fast")


def test_cases_from_another_root_have_their_own_rate(cli):
    put("qa", rated("+"))
    put("more", {"r/extra.yaml": cases("extra", MOSTLY).encode()})
    assert not is_green(cli, "qa", "--cases-root", "more")
    put("more", {"r/_defaults.yaml": b"minPassRate: 0.7"})
    assert is_green(cli, "qa", "--cases-root", "more")


def test_scripted_cases_do_not_make_up_for_a_model_that_fails():
    tally = SuiteTally({"t/": {"": 0.9}})
    for counted in [Counted(Verdict.PASSED, 1, False)] * 200 + [Counted(Verdict.FAILED, 0, True)]:
        tally.note("a", "s", "t/s.yaml", counted)
    (rate,) = tally.judge(Selection(), None)
    assert not rate.accepted and "0% over 1 live case" in rate.message


@pytest.mark.parametrize("rate", ["95", "101%", "-0.1", "high", "true", "[1]", "", "0,95"])
def test_what_is_no_rate_is_a_problem(cli, rate):
    put(".", rated(rate=rate))
    done = cli("test")
    assert done.code == 3 and "minPassRate must be a number from 0 to 1" in done.out


def test_it_belongs_to_a_whole_suite(cli):
    put(".", rated() | {f"{TESTS}main/deep/_defaults.yaml": b"minPassRate: 0"})
    assert "minPassRate is for a whole suite" in cli("test").out


def test_under_pytest_an_accepted_failure_is_expected():
    put(".", rated())
    code, _, text = run_pytest("-x")
    assert code == 0 and "19 passed, 1 xfailed" in text
    code, _, text = run_pytest("-k", "not main7")
    assert code == 1 and "only a run of the whole suite" in text
