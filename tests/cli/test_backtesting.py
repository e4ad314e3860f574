"""`what-if --rows` on a folder."""

import csv
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.core.projects import PAY, files_of

RULES = """\
inputs:
  amount: {type: Number, required: true}
  note: {type: String}
rules:
  - {name: start, then: [{set: {decision: decline, lent: 0}}]}
  - name: small
    when: {key: amount, lessThan: 100}
    then: [{set: {decision: approve, lent: {key: amount}}}]
"""
STRICTER = RULES.replace("lessThan: 100", "lessThan: 50")
OUTPUTS = "outputs: {decision: {type: String}}\n"
ROWS = "id,amount,region\na,10.5,N\nb,60,N\nc,70.25,S\nd,500,S\n"


def put(folder, rules, more=None):
    for path, data in files_of(rules, more=more).items():
        (file := Path(folder, path)).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)


@pytest.fixture
def backtest(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, old=RULES, new=STRICTER, rows=ROWS, more=None, against="old", as_json=True):
        put("old", old, more)
        put("new", new, more)
        Path("rows.csv").write_text(rows)
        words += ("--against", against) * bool(against) + ("--json",) * as_json
        return cli("what-if", "new/rulesets/r", "--rows", "rows.csv", *words)

    return run


def counts(done):
    return [done.code, *(done.json[key] for key in ("same", "different", "cannotTell"))]


def refusal(done):
    assert done.code == 3
    return " ".join(f"{each['file']} {each['message']}" for each in done.json["problems"])


def rule(step, when="{key: amount, greaterThan: 0}"):
    return f"  - {{name: more, when: {when}, then: [{step}]}}\n"


def test_the_figures(backtest):
    done = backtest("--sum", "lent", "--split", "region")
    found = done.json
    assert (counts(done), found["total"], found["by"]) == ([0, 2, 2, 0], 4, "decision")
    assert found["transitions"] == [
        {"before": "approve", "after": "approve", "count": 1},
        {"before": "approve", "after": "decline", "count": 2},
        {"before": "decline", "after": "decline", "count": 1},
    ]
    assert found["sums"] == {"lent": {"before": 140.75, "after": 10.5}}
    assert found["rules"][0] == {"name": "small", "before": 3, "after": 1}
    assert [(each["value"], each["sums"]["lent"]["before"]) for each in found["splits"]] == [
        ("N", 70.5),
        ("S", 70.25),
    ]
    assert [(each["line"], each["id"]) for each in found["differentRows"]] == [(3, "b"), (4, "c")]


def test_the_report_for_people(backtest):
    done = backtest("--sum", "lent", "--split", "region", rows=f"{ROWS}e,much,S\n", as_json=False)
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.code == 2
    assert {"approve 1 2", "lent 140.75 10.5 -130.25", "small 3 1 0 2", "N 2 1 50.0% 0 -60"} < {
        *lines
    }
    assert 'line 3 (b): decision: "approve" → "decline"; lent: 60 → 0' in lines
    assert any(line.startswith("line 6:") and "much" in line for line in lines)
    assert lines[-1] == "5 rows: 2 same, 2 different (40.0%), 1 cannot tell."


def test_sums_are_exact_past_the_digits_of_one_number(backtest):
    done = backtest("--sum", "amount", rows=f"amount\n1{'0' * 33}\n0.{'0' * 9}1\n")
    assert f'"before":1{"0" * 33}.{"0" * 9}1,' in done.out


def test_a_carried_column_is_added_up_and_what_is_no_number_is_counted(backtest):
    found = backtest("--sum", "owed", rows="amount,OWED\n1,2.5\n1,\n1,lots\n1,4\n").json
    assert found["sums"]["owed"] == {"before": 6.5, "after": 6.5}
    assert found["notSummed"]["owed"] == {"before": 2, "after": 2}


def test_last_years_decision_in_the_file_does_not_stand_in_for_the_rules(backtest):
    rows = "amount,decision\n60,refer\n"
    assert 'Did you mean "decision"?' in refusal(backtest("--by", "Decision", rows=rows))
    done = backtest("--by", "decision", rows=rows)
    assert done.json["transitions"] == [{"before": "approve", "after": "decline", "count": 1}]


@pytest.mark.parametrize(
    ("old", "new", "different"),
    [("1", "1.0", 0), ("1", "true", 4), ("[1]", "[true]", 4), ("{a: 0}", "{a: false}", 4)],
)
def test_true_is_not_one(backtest, old, new, different):
    old, new = (RULES + rule(f"{{set: {{x: {each}}}}}") for each in (old, new))
    assert backtest(old=old, new=new).json["different"] == different


def test_outputs_narrow_what_is_compared_but_never_hide_a_sum(backtest):
    versions = {"old": RULES, "new": OUTPUTS + RULES + rule("{set: {lent: 1}}")}
    assert counts(backtest(**versions)) == [0, 4, 0, 0]
    assert counts(backtest("--sum", "lent", **versions)) == [0, 0, 4, 0]


def test_a_row_that_only_one_version_refuses_is_different(backtest):
    capped = RULES.replace("required: true", "required: true, max: 100")
    done = backtest(new=capped)
    assert (counts(done), done.json["failed"]) == ([0, 3, 1, 0], {"before": 0, "after": 1})
    assert {"before": "decline", "after": None, "count": 1} in done.json["transitions"]
    assert counts(backtest(old=capped, new=RULES)) == [0, 3, 1, 0]
    done = backtest(old=capped, new=capped)
    assert counts(done) == [2, 3, 0, 1]
    assert [each["line"] for each in done.json["cannotTellRows"]] == [5]


def test_an_input_that_is_new_is_no_difference_by_itself(backtest):
    new = RULES.replace("  note:", "  region: {type: String}\n  note:")
    assert counts(backtest("--by", "region", new=new)) == [0, 4, 0, 0]


def test_a_file_with_no_rows_is_not_green(backtest):
    assert "has no rows" in refusal(backtest(rows="amount\n"))


def test_rows_without_a_time_share_the_clock(backtest):
    new = RULES.replace("name: small", "name: small\n    effective: 2030-01-01")
    rows = "amount,asOf\n1,2031-01-01\n1,2029-01-01\n1,\n"
    assert counts(backtest("--as-of", "2031-01-01", new=new, rows=rows)) == [0, 2, 1, 0]
    assert counts(backtest("--as-of", "2029-01-01", new=new, rows=rows)) == [0, 1, 2, 0]


PAYS = "{call: pay, with: {amount: {key: amount}}}"


def test_an_answer_is_never_made_up(backtest):
    paying = {"old": RULES + rule(PAYS), "new": RULES + rule(PAYS), "more": PAY}
    done = backtest(**paying)
    assert counts(done) == [2, 0, 0, 4]
    assert "pay has no mock" in done.json["cannotTellRows"][0]["cause"]
    mock = "{action: pay, outputs: {receipt: r}, times: 1}"
    assert counts(backtest("--mock", mock, **paying)) == [0, 4, 0, 0]


@pytest.mark.parametrize(
    ("action", "then", "expected"),
    [
        ("tier: hard", "", [0, 4, 0, 0]),
        ("tier: hard\noutputs: {receipt: {type: String}}", "", [0, 4, 0, 0]),
        ("tier: hard\noutputs: {decision: {type: String}}", "", [2, 0, 0, 4]),
        ("tier: hard", ", {set: {x: {key: receipt}}}", [2, 0, 0, 4]),
    ],
)
def test_a_call_needs_no_mock_if_nothing_rests_on_its_answer(backtest, action, then, expected):
    rules = OUTPUTS + RULES + rule(PAYS + then)
    more = {"actions/pay/action.yaml": action}
    assert counts(backtest(old=rules, new=rules, more=more)) == expected


@pytest.mark.parametrize("step", [PAYS, "{human: boss}"])
def test_a_call_that_the_original_never_made_is_a_difference(backtest, step):
    new = RULES + rule(step, "{key: amount, greaterThan: 100}")
    done = backtest("--sum", "amount", new=new, more=PAY)
    assert (counts(done), done.json["unfinished"]) == ([0, 3, 1, 0], 1)
    assert done.json["sums"]["amount"] == {"before": 140.75, "after": 140.75}


def test_a_mock_may_be_for_what_only_one_version_has(backtest):
    asking, mock = RULES + rule("{human: boss}"), ("--mock", "{human: boss}")
    for old, new in (asking, RULES), (RULES, asking):
        done = backtest(*mock, old=old, new=new)
        assert (counts(done), done.json["unfinished"]) == ([0, 0, 4, 0], 0)


def test_nothing_acts(backtest, tmp_path):
    script = f"tier: hard\nscript: {{command: [touch, {tmp_path / 'acted'}]}}"
    done = backtest(new=RULES + rule(PAYS), more={"actions/pay/action.yaml": script})
    assert counts(done) == [0, 0, 4, 0]
    assert not (tmp_path / "acted").exists()


@pytest.mark.parametrize("as_json", [True, False])
def test_a_secret_of_either_version_is_masked_everywhere(backtest, as_json):
    plain = RULES.replace("  note:", "  id: {type: Number}\n  note:") + rule(
        "{set: {x: {key: id}}}"
    )
    secret = plain.replace("id: {type: Number", "id: {secret: true, type: Number")
    rows = "id,amount\n4111222233,60\n4111x222233,1\n4111222244,oops\n"
    for old, new in (secret, plain), (plain, secret):
        new = new.replace("x: {key", "y: {key")
        words = "--by", "x", "--split", "y", "--out", "out.csv"
        done = backtest(*words, old=old, new=new, rows=rows, as_json=as_json)
        assert done.code == 2
        assert "4111" not in done.out + Path("out.csv").read_text()
        assert "is secret" in refusal(backtest("--split", "id", old=old, new=new, rows=rows))


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (("--by", "desicion"), 'Did you mean "decision"?'),
        (("--sum", "lend"), 'Did you mean "lent"?'),
        (("--split", "regio"), 'Did you mean "region"?'),
        (("--by", "a..b"), "is not a key"),
        (("--sum", "note"), "not a number"),
        (("--set", "colour=red"), "Nothing declares or reads"),
        (("--case", "x"), "cannot go with --rows"),
        (("--out", "rows.csv"), "would replace"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(backtest, words, said):
    assert said in refusal(backtest(*words))


def test_too_many_values_are_refused_and_leave_no_file(backtest):
    rows = "amount\n" + "".join(f"{n}\n" for n in range(300))
    assert "more than 100" in refusal(backtest("--by", "amount", "--out", "out.csv", rows=rows))
    assert "more than 250" in refusal(backtest("--split", "amount", rows=rows))
    assert not Path("out.csv").exists()


def test_the_old_version_must_be_one(backtest, cli):
    assert "Say what to compare with" in refusal(backtest(against=None))
    assert "write git:main" in refusal(backtest(against="main"))
    Path("new/backup").mkdir()
    assert "no copy of the project" in refusal(backtest(against="new/backup"))
    assert counts(backtest(against="new")) == [0, 4, 0, 0]
    assert "old/rulesets/r/ruleset.yaml" in refusal(backtest(old="rules: [{nme: x}]"))
    assert "needs --rows" in refusal(cli("what-if", "new", "--against", "old", "--json"))


def test_inputs_can_change_in_place_of_the_rules(backtest):
    assert counts(backtest("--set", "amount=900", new=RULES, against=None)) == [0, 1, 3, 0]
    new = RULES.replace("note: {", "note: {required: true, ")
    assert "No column gives note" in refusal(backtest(new=new))
    assert counts(backtest("--set", "note=x", new=new)) == [0, 4, 0, 0]


def test_workers_give_the_same_figures_and_the_same_file(backtest):
    rows = "amount,note\n" + "".join(f"{n % 200 or 'x'},=cmd{n}\n" for n in range(5000))
    found = []
    for workers in 1, 2:
        words = "--sum", "lent", "--as-of", "2026-01-01", "--out", "out.csv"
        done = backtest(*words, "--workers", workers, rows=rows)
        found.append((done.out, Path("out.csv").read_text()))
    assert found[0] == found[1]
    assert counts(done) == [2, 3725, 1250, 25]
    written = list(csv.DictReader(found[0][1].splitlines()))
    lines = [int(each["line"]) for each in written]
    assert (len(lines), lines) == (1275, sorted(lines))
    assert written[0]["ending"] == "cannot-tell" and '"x"' in written[0]["cause"]
    wanted = {"note": "'=cmd50", "before.lent": "50", "after.lent": "0", "rulesLost": "small"}
    assert written[1].items() >= wanted.items()


@pytest.mark.skipif(not shutil.which("git"), reason="it needs git")
def test_against_a_commit_of_a_project_in_a_folder_of_its_repository(backtest, tmp_path):
    def git(*words):
        who = "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"
        return subprocess.run(["git", *who, *words], check=True, capture_output=True).stdout

    git("init", "-q")
    git("commit", "--allow-empty", "-m", "Start")
    put("new", RULES)
    Path("new/project.yaml").rename("shared.yaml")
    Path("new/project.yaml").symlink_to("../shared.yaml")
    git("add", ".")
    git("commit", "-m", "Lend")
    assert counts(backtest(against="git:HEAD")) == [0, 2, 2, 0]
    assert b"M new/rulesets/r/ruleset.yaml" in git("status", "--short")
    assert "was not there yet" in refusal(backtest(against="git:HEAD~1"))
    for ref in "nowhere", "--all", "", "HEAD\nHEAD":
        assert "there is no commit" in refusal(backtest(against=f"git:{ref}"))
