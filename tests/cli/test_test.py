import json
import signal
import subprocess
import sys
import zipfile
from xml.etree import ElementTree

import pytest

REFUNDS = "rulesets/refund-policy"
FAILING = "day-30-is-still-in-time"


def fix(desk):
    file = desk / REFUNDS / "ruleset.yaml"
    file.write_text(file.read_text().replace("greaterOrEqual: 30", "greaterThan: 30"))


def test_a_failure_shows_its_place_both_values_and_a_command_that_runs_it_again(cli, desk):
    done = cli("test")
    assert done.code == 1
    for words in (
        "return-window.yaml:1",
        "refund was 0, expected 80",
        "expected  80",
        "actual    0",
    ):
        assert words in done.out
    (again,) = (line.split() for line in done.out.splitlines() if "casewright test" in line)
    assert cli(*again[1:], "--json").json["counts"]["total"] == 1
    fix(desk)
    assert cli("test")[:2] == (
        0,
        "Green: 25 passed\n4 scripted, which prove the guards and not the model.\n"
        "1 replayed from recordings, so no model was asked.\n"
        "1 as a dry run, without the action's real effect.\n728 tokens in, 83 out\n",
    )


def test_the_run_as_json(cli, desk):
    run = cli("test", "--case", FAILING, "--env", "tst", "--json").json
    assert (run["format"], run["status"], run["green"], run["environment"]) == (
        1,
        "finished",
        False,
        "tst",
    )
    (result,) = run["results"]
    assert (result["automation"], result["suite"], result["line"]) == (
        "refund-policy",
        "return-window",
        1,
    )
    assert (
        result["rows"][0].items()
        >= {"expectation": "assertions[0]", "expected": 80, "actual": 0}.items()
    )
    assert result["observed"]["rules"] == ["too-late"]


@pytest.mark.parametrize(
    ("words", "total"),
    [
        ([], 25),
        (["rulesets"], 17),
        ([REFUNDS], 11),
        ([f"{REFUNDS}/ruleset.yaml"], 11),
        ([f"{REFUNDS}/tests/fees.csv"], 4),
        (["--suite", "fees", "--suite", "routing"], 7),
        (["--tag", "money", "--case", "nothing-is-paid-without-a-yes"], 1),
    ],
)
def test_a_path_and_filters_choose_the_cases(cli, desk, words, total):
    assert len(cli("test", *words, "--list-cases", "--json").json["cases"]) == total
    assert cli("test", *words, "--json").json["counts"]["total"] == total


@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["--tag", "mony"], 2, 'Did you mean "money"'),
        (["actions/page-on-call"], 2, "no cases"),
        (["--suite", "fees", "--suite", "routng"], 3, 'Did you mean "routing"'),
        (["--env", "prod"], 3, 'Did you mean "pro"'),
        (["--repeat", "0"], 3, "--repeat"),
        (["--nonsense"], 3, "--nonsense"),
        (["nowhere"], 3, "no file or folder"),
        ([".."], 3, "casewright init"),
        (["--junit", "project.yaml/x.xml"], 3, "Cannot use"),
        (["--remote", "--watch"], 3, "--watch"),
    ],
)
def test_what_proves_nothing_or_cannot_start_is_never_0(cli, desk, words, code, said):
    done = cli("test", *words)
    assert (done.code, said in done.out + done.err) == (code, True), done
    assert cli("test", *words, "--json").json


def test_problems_stop_everything_and_leave_no_old_report(cli, desk):
    fix(desk)
    assert cli("test", "--junit", "out/junit.xml").code == 0
    assert ElementTree.parse(desk / "out/junit.xml").getroot().get("tests") == "25"
    (desk / REFUNDS / "tests/typo.yaml").write_text("caseId: t\nexpcted: {}\n")
    done = cli("test", "--junit", "out/junit.xml", "--json")
    assert (done.code, done.json) == (3, cli("validate", "--json").json)
    assert (
        done.json["problems"][0].items()
        >= {"file": f"{REFUNDS}/tests/typo.yaml", "line": 2}.items()
    )
    assert not (desk / "out/junit.xml").exists()
    assert cli("test", "rulesets/goodwill").code == 0


def test_fail_fast_repeat_verbose_and_debug(cli, desk):
    counts = cli("test", REFUNDS, "--fail-fast", "--json").json["counts"]
    assert (counts["failed"], counts["skipped"]) == (1, 2)
    assert "(0 of 3 repeats passed)" in cli("test", "--repeat", "3").out
    assert "✓ refund was 56.91" in cli("test", "--verbose").out
    assert (
        "✓ daysSinceDelivery is at least 30  (daysSinceDelivery = 30)" in cli("test", "--debug").out
    )


def test_coverage_names_what_no_case_reaches(cli, desk):
    (coverage,) = cli(
        "test", "rulesets/goodwill", "--case", "first-minute-of-february", "--coverage", "--json"
    ).json["coverage"]
    assert (coverage["rules"], coverage["rulesMatched"], coverage["clausesCovered"]) == (2, 1, 0)
    assert [gap["rule"] for gap in coverage["gaps"]] == ["january-backlog", "apology"]
    assert "goodwill: 2 of 2 rules matched, 2 of 2 clauses" in cli("test", "--coverage").out


def test_cases_root_adds_cases_and_misses_none(cli, desk, tmp_path):
    more = tmp_path / "more"
    (more / "goodwill").mkdir(parents=True)
    (more / "goodwill/vouchers.csv").write_text("reason,expected.voucher\ndamaged,99\n")
    last = cli("test", "rulesets/goodwill", "--cases-root", more, "--json").json["results"][-1]
    assert (last["file"], last["verdict"]) == ("../more/goodwill/vouchers.csv", "failed")
    (more / "goodwill").rename(more / "godwill")
    assert 'Did you mean "goodwill"' in cli("test", "--cases-root", more).out


def test_a_bundle_unpacks_and_runs_again(cli, desk, tmp_path):
    run = cli("test", "--bundle", tmp_path / "run.zip", "--json").json
    zipfile.ZipFile(tmp_path / "run.zip").extractall(tmp_path / "again")
    assert json.loads((tmp_path / "again/run.json").read_text()) == run
    traces = (tmp_path / "again/traces.jsonl").read_text().splitlines()
    assert [bool(json.loads(line)["trace"]) for line in traces] == [True] * 17 + [False] * 8
    assert cli("test", tmp_path / "again", "--json").json["counts"] == run["counts"]


def test_users_text_cannot_control_the_terminal(cli, desk):
    (desk / REFUNDS / "tests/e.yaml").write_text('caseId: e\nskip: "\\e[2J\\rGreen"')
    assert "\\x1b[2J\\rGreen" in cli("test").out


def test_watch_runs_again_after_a_change_and_survives_problems(desk):
    command = [sys.executable, "-m", "workbench.cli", "test", "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert json.loads(process.stdout.readline())["green"] is False
            (desk / REFUNDS / "tests/typo.yaml").write_text("caseId: [")
            assert any("problems" in json.loads(line) for line in process.stdout)
            fix(desk)
            (desk / REFUNDS / "tests/typo.yaml").unlink()
            assert any(json.loads(line).get("green") for line in process.stdout)
        finally:
            process.send_signal(signal.SIGINT)


def test_watch_runs_again_after_a_change_in_an_agents_code(tmp_path):
    from tests.fixtures.code_agent import SOURCE, agent_files, write

    src = write(tmp_path / "src", {"agent.py": SOURCE})
    evals = write(tmp_path / "evals", agent_files("../src"))
    command = [sys.executable, "-m", "workbench.cli", "test", evals, "--watch", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert json.loads(process.stdout.readline())["green"] is True
            write(src, {"agent.py": SOURCE.replace("Hello", "Bye")})
            assert json.loads(process.stdout.readline())["green"] is False
        finally:
            process.send_signal(signal.SIGINT)


def test_testing_a_folder_imports_no_django_solver_or_http_client(desk):
    script = (
        "import sys; from workbench.cli.main import main; code = main(['test', 'rulesets', '--json']);"
        "print(code, *sorted({name.partition('.')[0] for name in sys.modules}), file=sys.stderr)"
    )
    code, *modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    ).stderr.split()
    assert (code, "yaml" in modules) == ("1", True)
    assert not {"django", "celery", "channels", "z3", "hypothesis", "urllib3", "http"} & set(
        modules
    )
