import csv
import json
import signal
import subprocess
import sys
import time
from decimal import Decimal

import openpyxl
import pytest

RULESET = """
inputs:
  amount: {type: Number, required: true, min: -10}
  name: {type: String}
  pin: {type: String, secret: true}
rules:
  - {name: share, then: [{set: {decision: approve, third: {expr: amount / 3}, echo: {expr: name}}}]}
  - {name: old, when: {expr: 'today() < date("2020-01-01")'}, then: [{set: {decision: decline}}]}
  - {name: odd, when: {key: amount, equals: 13}, then: [{fail: Unlucky}]}
  - name: large
    when: {key: amount, greaterThan: 1000}
    then: [{human: manager, prompt: Agreed, outputs: {agreed: {type: Boolean}}}]
"""


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rulesets/loan").mkdir(parents=True)
    (tmp_path / "project.yaml").write_text("name: p")

    def run(rows, *words, ruleset=RULESET):
        (tmp_path / "rulesets/loan/ruleset.yaml").write_text(ruleset)
        (tmp_path / "rows.csv").write_text(rows)
        return cli("run", "rulesets/loan", "--rows", "rows.csv", *words)

    return run


def written(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_each_row_is_followed_by_what_was_decided(run, tmp_path):
    rows = "id,amount,asOf,decision\na,3,,refer\nb,-1,2019-05-01,\n"
    done = run(rows, "--out", "decided.csv")
    assert (done.code, done.out.splitlines()[-1]) == (
        0,
        "2 rows: 2 completed, 0 failed, 0 cannot tell.",
    )
    assert (tmp_path / "decided.csv").read_text().splitlines() == [
        "id,amount,asOf,decision (given),lifecycleState,decision,third,echo,agreed,rules,errors,warnings",
        "a,3,,refer,completed,approve,1,,,share,,",
        f'b,-1,2019-05-01,,completed,decline,-0.{"3" * 34},,,"share, old",,',
    ]


def test_declared_outputs_are_all_that_is_written_and_the_clock_can_be_set(run, tmp_path):
    ruleset = RULESET + "outputs: {decision: {type: String}}"
    assert run("amount\n1", "--out", "o.jsonl", "--as-of", "2019-01-01", ruleset=ruleset).code == 0
    assert json.loads((tmp_path / "o.jsonl").read_text()) == {
        "amount": 1,
        "lifecycleState": "completed",
        "decision": "decline",
        "rules": "share, old",
        "errors": "",
        "warnings": "",
    }


def test_rows_that_are_bad_or_need_an_answer_are_named_and_the_rest_go_on(run, tmp_path):
    rows = "amount\n5 kg\n-99\n2000\n13\n1\n"
    done = run(rows, "--json", "--out", "o.csv")
    counts = [done.json[key] for key in ("total", "completed", "failed", "cannotTell")]
    assert (done.code, counts) == (2, [5, 1, 1, 3])
    causes = {each["line"]: each["cause"] for each in done.json["cannotTellRows"]}
    assert "not a number" in causes[2] and "minimum" in causes[3] and "--mock" in causes[4]
    assert [each["line"] for each in done.json["failedRows"]] == [5]
    assert [
        (row["amount"], row["lifecycleState"], row["decision"])
        for row in written(tmp_path / "o.csv")
    ] == [
        ("5 kg", "cannot-tell", ""),
        ("-99", "cannot-tell", ""),
        ("2000", "cannot-tell", ""),
        ("13", "failed", ""),
        ("1", "completed", "approve"),
    ]
    assert "line 3: The input amount: -99 is below" in run(rows).out


def test_a_failed_row_gives_the_exit_code_of_a_failed_run(run, cli):
    assert run("amount\n13").code == cli("run", "--input", '{"amount": 13}').code == 1


def test_workers_keep_the_order_and_each_row_has_the_mocks(run, tmp_path):
    rows = "amount\n" + "".join(f"{n}\n" for n in range(900, 5400))
    mock = "{human: manager, outputs: {agreed: true}, times: 1}"
    for workers in 1, 2:
        assert run(rows, "--mock", mock, "--workers", workers, "--out", f"{workers}.csv").code == 0
    found = written(tmp_path / "2.csv")
    assert found == written(tmp_path / "1.csv")
    assert [(row["amount"], row["agreed"]) for row in found] == [
        (str(n), "true" * (n > 1000)) for n in range(900, 5400)
    ]


def test_text_that_looks_like_a_formula_stays_text_and_reads_back(run, tmp_path):
    rows = "amount,name,=note\n1,=1+1,@SUM(A1)\n1234567890123456789,-x,-5\n"
    mock = ("--mock", "{human: manager, outputs: {}}")
    for out in "o.csv", "o.xlsx":
        assert run(rows, *mock, "--out", out).code == 0
    assert [(row["name"], row["'=note"], row["echo"]) for row in written(tmp_path / "o.csv")] == [
        ("'=1+1", "'@SUM(A1)", "'=1+1"),
        ("'-x", "-5", "'-x"),
    ]
    cells = list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.iter_rows())
    assert not any(cell.data_type == "f" for row in cells for cell in row)
    assert [[cell.value for cell in row[:3]] for row in cells] == [
        ["amount", "name", "=note"],
        [1, "=1+1", "@SUM(A1)"],
        ["1234567890123456789", "-x", "-5"],
    ]
    for out in "o.csv", "o.xlsx":
        assert run("", *mock, "--rows", out, "--out", "again.jsonl").code == 0
        again = json.loads(
            (tmp_path / "again.jsonl").read_text().splitlines()[0], parse_float=Decimal
        )
        assert (again["echo"], again["third"]) == ("=1+1", Decimal("0." + "3" * 34))


def test_carried_numbers_are_numbers_and_codes_stay_text(run, tmp_path):
    assert run("id,amount,balance,zip\n1,1,12.50,1234\n2,1,-3,0123", "--out", "o.xlsx").code == 0
    rows = list(openpyxl.load_workbook(tmp_path / "o.xlsx").active.values)
    assert [row[:4] for row in rows[1:]] == [("1", 1, 12.5, "1234"), ("2", 1, -3, "0123")]


def test_a_secret_input_is_masked_in_all_that_is_shown_or_written(run, tmp_path):
    done = run("amount,pin\n1,hunter2-x\n1,#REF!\n", "--out", "o.csv")
    assert "hunter2" not in done.out + (tmp_path / "o.csv").read_text()
    assert len(written(tmp_path / "o.csv")) == 2


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--out", "./rows.csv"], "would replace rows.csv"),
        (["--out", "o.txt"], "takes a .csv, .xlsx or .jsonl file"),
        (["--input", "{}"], "--input is for one input"),
        (["--allow-live-ai"], "--allow-live-ai is for one input"),
        (["--rows", "none.csv"], "Cannot use none.csv"),
    ],
)
def test_what_cannot_be_done_is_refused_and_writes_nothing(run, tmp_path, words, said):
    done = run("amount\n1", *words)
    assert done.code == 3 and said in done.out + done.err
    assert {path.name for path in tmp_path.iterdir()} == {"project.yaml", "rulesets", "rows.csv"}
    assert (tmp_path / "rows.csv").read_text() == "amount\n1"


def test_only_a_rule_set_takes_rows(cli, desk):
    done = cli("run", next(desk.glob("assistants/*/")), "--rows", "rows.csv")
    assert done.code == 3 and "--rows is for a rule set" in done.out


@pytest.mark.parametrize("command", ["run --workers 1", "what-if --set amount=2 --workers 2"])
def test_a_terminated_command_leaves_no_unfinished_file(run, tmp_path, command):
    run("amount\n1", ruleset="rules: [{name: echo, then: [{set: {echo: {expr: amount}}}]}]")
    (tmp_path / "rows.csv").write_text("amount\n" + "1\n" * 200_000)
    program = "import sys; from workbench.cli.main import main; sys.exit(main())"
    words = [*command.split(), "--rows", "rows.csv", "--out", "o.csv"]
    with subprocess.Popen([sys.executable, "-c", program, *words]) as child:
        while child.poll() is None and not any(p.stat().st_size for p in tmp_path.glob(".*.part")):
            time.sleep(0.01)
        child.terminate()
    assert child.returncode == 128 + signal.SIGTERM
    assert {path.name for path in tmp_path.iterdir()} == {"project.yaml", "rulesets", "rows.csv"}


def test_out_needs_rows(run, cli):
    run("amount\n1")
    assert "it needs --rows FILE" in cli("run", "--out", "o.csv").out
